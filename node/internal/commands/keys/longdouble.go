package keys

import (
	"math/big"
	"strings"
)

// INCRBYFLOAT computes in x86's 80-bit long double, and users see the result
// of that: 0.1 plus 0.2 is 0.3. The exponents are those of big.Float.MantExp.
const (
	longDoubleBits        = 64
	longDoubleMaxExponent = 16384
	longDoubleMinExponent = -16444
	longDoubleMaxText     = 5119
)

func parseLongDouble(arg []byte) (*big.Float, bool) {
	if len(arg) > longDoubleMaxText {
		return nil, false
	}
	double, representable, ok := parseDouble(arg)
	if !ok {
		return nil, false
	}
	if f := big.NewFloat(double); representable && (f.IsInf() || double == 0) {
		return f, true
	}
	text, _, _ := spellFloat(arg)
	f, _, err := big.ParseFloat(text, 0, longDoubleBits, big.ToNearestEven)
	if err != nil || f.IsInf() || f.Sign() == 0 {
		return nil, false
	}
	exponent := f.MantExp(nil)
	return f, exponent >= longDoubleMinExponent && exponent <= longDoubleMaxExponent
}

// addLongDoubles prints a sum to 17 decimals at most, if it is finite.
func addLongDoubles(a, b *big.Float) (text []byte, finite bool) {
	if a.IsInf() || b.IsInf() {
		return nil, false
	}
	sum := new(big.Float).SetPrec(longDoubleBits).Add(a, b)
	if sum.MantExp(nil) > longDoubleMaxExponent {
		return nil, false
	}
	printed := strings.TrimSuffix(strings.TrimRight(sum.Text('f', 17), "0"), ".")
	if printed == "-0" {
		printed = "0"
	}
	return []byte(printed), true
}

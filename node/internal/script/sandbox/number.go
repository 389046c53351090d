package sandbox

import (
	"errors"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// spaces are those of C's isspace.
const spaces = " \t\n\v\f\r"

// AppendNumber spells a number as Lua does, with C's %.14g.
func AppendNumber(b []byte, f float64) []byte {
	switch {
	case f != 0 && math.Abs(f) < 1e14 && f == math.Trunc(f):
		return strconv.AppendInt(b, int64(f), 10)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(b, nonFinite(f)...)
	}
	return strconv.AppendFloat(b, f, 'g', 14, 64)
}

func nonFinite(f float64) string {
	text := "-inf"
	if math.IsNaN(f) {
		text = "-nan"
	}
	if !math.Signbit(f) {
		return text[1:]
	}
	return text
}

// ParseNumber reads a decimal or hexadecimal number, with any spaces around it.
func ParseNumber(s string) (float64, bool) {
	s = strings.Trim(s, spaces)
	if strings.ContainsAny(s, "xX") && !strings.ContainsAny(s, "pP") {
		s += "p0"
	}
	if strings.EqualFold(s, "-nan") {
		return math.Copysign(math.NaN(), -1), true
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.Contains(s, "_")
}

// Truncate drops a number's fraction. One that does not fit gives the lowest integer,
// as in Redis on x86, on every processor.
func Truncate(f float64) int64 {
	if f >= math.MinInt64 && f < math.MaxInt64 {
		return int64(f)
	}
	return math.MinInt64
}

// ToString converts a string or a number.
func ToString(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return string(AppendNumber(make([]byte, 0, 24), float64(v))), true
	}
	return "", false
}

// ToNumber converts a number or a string that spells one.
func ToNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return ParseNumber(string(v))
	}
	return 0, false
}

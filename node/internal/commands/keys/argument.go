package keys

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const errFloat = "ERR value is not a valid float"

func integerBetween(c *command.Context, arg []byte, low, high int64) (int64, bool) {
	n, ok := c.Integer(arg)
	if ok && (n < low || n > high) {
		return 0, c.Failf("ERR value is out of range, value must between %d and %d", low, high)
	}
	return n, ok
}

// integerFrom reads an integer that is at least low, and has one complaint for all else.
func integerFrom(c *command.Context, arg []byte, low int64, complaint string) (int64, bool) {
	n, ok := resp.ParseInt(arg)
	return n, ok && n >= low || c.Fail(complaint)
}

// either reads one of two words, and reports whether it is the second.
func either(c *command.Context, arg []byte, first, second string) (isSecond, ok bool) {
	isSecond = command.Is(arg, second)
	return isSecond, isSecond || command.Is(arg, first) || c.Fail(command.ErrSyntax)
}

// parsePopCount reads the count that may follow the key, which is 1 if none does.
func parsePopCount(c *command.Context) (n int64, given, ok bool) {
	switch len(c.Args) {
	case 2:
		return 1, false, true
	case 3:
		n, ok = integerFrom(c, c.Args[2], 0, "ERR value is out of range, must be positive")
		return n, true, ok
	}
	return 0, true, c.Fail(command.ErrSyntax)
}

// indexRange is a first and a last position; negative ones count from the end.
type indexRange struct{ first, last int64 }

// parseIndexRange reads the two arguments after the key.
func parseIndexRange(c *command.Context) (indexRange, bool) {
	return parseIndexes(c, c.Args[2], c.Args[3])
}

func parseIndexes(c *command.Context, first, last []byte) (r indexRange, ok bool) {
	if r.first, ok = c.Integer(first); ok {
		r.last, ok = c.Integer(last)
	}
	return r, ok
}

// within returns the positions, from start up to end, that a sequence has.
func (r indexRange) within(length int) (start, end int) {
	n := int64(length)
	first, last := max(fromEnd(r.first, n), 0), min(fromEnd(r.last, n), n-1)
	if first > last {
		return 0, 0
	}
	return int(first), int(last) + 1
}

func fromEnd(index, length int64) int64 {
	if index < 0 {
		return index + length
	}
	return index
}

// spellFloat rewrites a number from the syntax of C's strtod to that of Go,
// which allows underscores and demands an exponent in hexadecimal.
func spellFloat(arg []byte) (text string, nonzero, ok bool) {
	text = strings.ToLower(string(arg))
	exponentMark := "e"
	if strings.Contains(text, "x") {
		exponentMark = "p"
		if !strings.Contains(text, "p") {
			text += "p0"
		}
	}
	mantissa, _, _ := strings.Cut(text, exponentMark)
	// ToLower would also make an ASCII letter of a dotted capital I.
	return text, strings.ContainsAny(mantissa, "123456789abcdef"), !strings.ContainsAny(string(arg), "_İ")
}

// parseDouble reads a number other than NaN. One that is too large or too
// small for a float64 becomes infinity or zero, and is not representable.
func parseDouble(arg []byte) (f float64, representable, ok bool) {
	if n, isInteger := resp.ParseInt(arg); isInteger {
		return float64(n), true, true
	}
	if isPlainDecimal(arg) {
		f, err := strconv.ParseFloat(string(arg), 64)
		return f, err == nil, err == nil
	}
	text, nonzero, ok := spellFloat(arg)
	f, err := strconv.ParseFloat(text, 64)
	if !ok || errors.Is(err, strconv.ErrSyntax) || math.IsNaN(f) {
		return 0, false, false
	}
	return f, err == nil && (f != 0 || !nonzero), true
}

// isPlainDecimal reports whether a text is short and has only digits and points, as
// a time does. Go reads that as C does, and it cannot be out of range.
func isPlainDecimal(arg []byte) bool {
	return len(arg) <= 32 && !slices.ContainsFunc(arg, func(b byte) bool { return b != '.' && (b < '0' || b > '9') })
}

package resp

import (
	"bytes"
	"math"
)

// maxLengthLine is how far Redis looks for the end of a length line.
const maxLengthLine = 64 << 10

// lengthLine is a kind of line that announces a length, and how it is refused.
type lengthLine struct {
	marker           byte
	tooLong, invalid error
}

var (
	countLine = lengthLine{'*', errArgCountLine, errArgCount}
	bulkLine  = lengthLine{'$', errArgLengthLine, errArgLength}
)

// plainLength reads a whole line such as "$128\r\n", as nearly all are, and
// returns its number and size. The size is zero for anything else.
func plainLength(b []byte, marker byte) (n int64, size int) {
	const maxDigits = 10
	if len(b) < 4 || b[0] != marker || b[1]-'1' > 8 {
		return 0, 0
	}
	for i := 1; i <= maxDigits && i+1 < len(b); i++ {
		if digit := b[i] - '0'; digit <= 9 {
			n = n*10 + int64(digit)
		} else if b[i] == '\r' && b[i+1] == '\n' {
			return n, i + 2
		} else {
			break
		}
	}
	return 0, 0
}

// anyLength reads the length line at the start of b, and returns its number
// and size. The size is zero if the line is incomplete or refused.
func (p *Parser) anyLength(b []byte, kind *lengthLine) (n int64, size int, err error) {
	end := p.findLineEnd(b, '\r')
	switch {
	case end > maxLengthLine:
		return 0, 0, kind.tooLong
	case end+2 > len(b):
		return 0, 0, nil
	case b[0] != kind.marker:
		return 0, 0, &ProtocolError{"expected '" + string(kind.marker) + "', got '" + string(b[:1]) + "'"}
	}
	n, ok := ParseInt(b[1:end])
	if !ok {
		return 0, 0, kind.invalid
	}
	if b[end+1] != '\n' {
		// Redis skips this byte unread; redcon insists on it.
		b[end+1] = '\n'
	}
	return n, end + 2, nil
}

// findLineEnd returns the index of the first terminator in line, or len(line).
// It starts where its last search of the same line stopped.
func (p *Parser) findLineEnd(line []byte, terminator byte) int {
	if i := bytes.IndexByte(line[p.searched:], terminator); i >= 0 {
		p.searched += i
	} else {
		p.searched = len(line)
	}
	return p.searched
}

// ParseInt reads a 64-bit integer in the only form that Redis accepts, the one
// that it would print: no spaces, no plus sign, no leading zeros and no "-0".
func ParseInt(b []byte) (int64, bool) {
	const maxDigits = 19 // too few to overflow a uint64
	if len(b) == 1 && b[0] == '0' {
		return 0, true
	}
	negative := len(b) > 0 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > maxDigits || b[0] == '0' {
		return 0, false
	}
	var n uint64
	for _, c := range b {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	switch {
	case negative && n <= -math.MinInt64:
		return -int64(n), true
	case n <= math.MaxInt64:
		return int64(n), true
	}
	return 0, false
}

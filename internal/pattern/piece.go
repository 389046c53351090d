package pattern

import "strings"

// maxSlidingWidth is the widest run with wildcards that is found by trying it
// at each place in turn. That costs its width for every byte of the name; a
// scanner costs a few nanoseconds, but takes at least 2 KB.
const maxSlidingWidth = 16

// piece is a compiled run.
type piece struct {
	width int
	// prefix is the literal text that the run starts with.
	prefix string
	// A piece has a matcher or a scanner, or neither if it is empty.
	matcher matcher
	scanner *scanner
}

// newPiece compiles a run. A floating one lies between two stars and is used
// through find; the others are used through matches.
func newPiece(r run, floating bool) piece {
	p := piece{width: len(r), prefix: r.prefix()}
	if floating && p.width > maxSlidingWidth && len(p.prefix) < p.width {
		p.scanner = newScanner(r)
	} else if p.width > 0 {
		p.matcher = newMatcher(r)
	}
	return p
}

// matches reports whether text, which must be as wide as the piece, matches it.
func (p *piece) matches(text string) bool {
	return p.width == 0 || p.matcher.match(text)
}

// find returns the end of the piece's leftmost match in text, or -1.
func (p *piece) find(text string) int {
	if p.scanner != nil {
		return p.scanner.find(text)
	}
	for start := 0; ; start++ {
		skip := strings.Index(text[start:], p.prefix)
		start += skip
		end := start + p.width
		if skip < 0 || end > len(text) {
			return -1
		}
		if p.matches(text[start:end]) {
			return end
		}
	}
}

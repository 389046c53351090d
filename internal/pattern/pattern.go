// Package pattern matches names against Redis's glob-style patterns, one
// pattern at a time or many through an [Index].
//
// Patterns and names are bytes, not text. A star matches any run of bytes, "?"
// any one, and "[a-c_]" or "[^a-c_]" one in or outside a class; a backslash
// makes the next byte literal. Every string is a valid pattern, and the empty
// name matches only the empty pattern, not even "*".
//
// A pattern is cut at its stars, and gobwas/glob matches the pieces. Left to
// place the stars itself it backtracks, in time quadratic in the name.
package pattern

import "unsafe"

// Pattern is a compiled pattern. It is not safe for concurrent use.
type Pattern struct {
	// pieces are the runs between stars, so one more than there are stars. The
	// first and the last may be empty.
	pieces []piece
	// width is the length of the shortest name that could match.
	width int
}

// Compile prepares a pattern for matching. The result takes memory in
// proportion to the pattern, so callers should bound its length.
func Compile(pattern string) *Pattern {
	return compile(parse(pattern))
}

func compile(runs []run) *Pattern {
	p := &Pattern{pieces: make([]piece, len(runs))}
	for i, r := range runs {
		p.pieces[i] = newPiece(r, i > 0 && i < len(runs)-1)
		p.width += len(r)
	}
	return p
}

// Match reports whether the whole name matches. It allocates nothing, keeps no
// reference to the name, and takes time linear in its length.
func (p *Pattern) Match(name []byte) bool {
	return p.MatchString(view(name))
}

// MatchString is [Pattern.Match] for a string.
func (p *Pattern) MatchString(name string) bool {
	last := len(p.pieces) - 1
	head, tail := &p.pieces[0], &p.pieces[last]
	if last == 0 {
		return len(name) == p.width && head.matches(name)
	}
	if name == "" || len(name) < p.width {
		return false
	}
	tailStart := len(name) - tail.width
	if !head.matches(name[:head.width]) || !tail.matches(name[tailStart:]) {
		return false
	}
	// Pieces have fixed widths, so the leftmost place for one leaves the most
	// room for the others and never has to be reconsidered.
	name = name[head.width:tailStart]
	for i := 1; i < last; i++ {
		end := p.pieces[i].find(name)
		if end < 0 {
			return false
		}
		name = name[end:]
	}
	return true
}

// view returns b as a string without copying it. The string must not be kept.
func view(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Package pattern matches names against Redis's glob-style patterns, one
// pattern at a time or many through an [Index].
//
// Patterns and names are bytes, not text. A star matches any run of bytes, "?"
// any one, and "[a-c_]" or "[^a-c_]" one in or outside a class; a backslash
// makes the next byte literal. Every string is a valid pattern, and the empty
// name matches only the empty pattern, not even "*".
//
// The package has its own matcher because clients choose the patterns. A general
// library such as gobwas/glob matches runes, backtracks over stars in time
// quadratic in the name, and can take kilobytes for one class. Here a compiled
// pattern is about the size of its source, and matching is linear in the name.
package pattern

import "unsafe"

// Pattern is a compiled pattern. It never changes, so it is safe for concurrent use.
type Pattern struct {
	code program
	// The head is the code before the first star and the tail that after the
	// last. Without a star the head is all of it.
	headEnd, tailStart   int
	headWidth, tailWidth int
	// width is the length of the shortest name that could match.
	width int
}

// Compile prepares a pattern for matching, in time and memory in proportion to its length.
func Compile(pattern string) *Pattern {
	p := compile(pattern)
	return &p
}

func compile(pattern string) Pattern {
	p := Pattern{code: translate(pattern)}
	for unread := p.code; unread != ""; {
		op, width, _, rest := unread.next()
		unread, p.width = rest, p.width+width
		switch end := len(p.code) - len(rest); {
		case op == opStar:
			p.tailStart, p.tailWidth = end, 0
		case p.hasStar():
			p.tailWidth += width
		default:
			p.headEnd, p.headWidth = end, p.width
		}
	}
	return p
}

func (p *Pattern) hasStar() bool { return p.tailStart > 0 }

// Match reports whether the whole name matches. It allocates nothing, keeps no
// reference to the name, and takes time linear in its length.
func (p *Pattern) Match(name []byte) bool {
	return p.MatchString(view(name))
}

// MatchString is [Pattern.Match] for a string.
func (p *Pattern) MatchString(name string) bool {
	matched, _ := p.match(name)
	return matched
}

func (p *Pattern) match(name string) (matched bool, work int) {
	if len(name) < p.width || p.hasStar() && name == "" || !p.hasStar() && len(name) > p.width {
		return false, 0
	}
	failed, _, work := p.code[:p.headEnd].matchStart(name)
	if failed != "" || !p.hasStar() {
		return failed == "", work
	}
	tailAt := len(name) - p.tailWidth
	failed, _, tailWork := p.code[p.tailStart:].matchStart(name[tailAt:])
	if work += tailWork; failed != "" {
		return false, work
	}
	// Runs have fixed widths, so the leftmost place for one leaves the most room
	// for the others and never has to be reconsidered.
	name = name[p.headWidth:tailAt]
	for middle := p.code[p.headEnd+starSize : p.tailStart]; middle != ""; {
		var r run
		r, middle = middle.cutRun()
		end, findWork := r.find(name)
		if work += len(r.code) + findWork; end < 0 {
			return false, work
		}
		name = name[end:]
	}
	return true, work
}

// view returns b as a string without copying it. The string must not be kept.
func view(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

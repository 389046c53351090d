package pattern

import "strings"

// Work is estimated in the units of package budget: a byte compared counts 1.
const (
	instructionWork = 4
	searchWork      = 8 // of starting a search for a literal or a class
)

// matchStart matches a program without stars against the start of text, which must be
// long enough. It returns the program from the first instruction that fails, which is
// empty if none does, and the width of those before it.
func (p program) matchStart(text string) (failed program, offset, work int) {
	for p != "" {
		op, width, operand, rest := p.next()
		work += instructionWork + len(operand)
		if op == opLiteral && !startsWith(text[offset:], operand) || op == opClass && !inRanges(operand, text[offset]) {
			break
		}
		p, offset = rest, offset+width
	}
	return p, offset, work
}

// startsWith is strings.HasPrefix for a literal that is neither empty nor longer than
// text. It saves a call if the first byte decides.
func startsWith(text, literal string) bool {
	return text[0] == literal[0] && (len(literal) == 1 || text[:len(literal)] == literal)
}

// searchFirst returns the first of so many places in text at which the program's first
// instruction, a literal or a class, matches. If there is none it returns their number.
func (p program) searchFirst(text string, places int) (at, work int) {
	op, width, operand, _ := p.next()
	if op == opLiteral {
		if at = strings.Index(text[:places+width-1], operand); at < 0 {
			at = places
		}
		return at, searchWork + at + width
	}
	for at < places && !inRanges(operand, text[at]) {
		at++
	}
	return at, searchWork + at*(1+len(operand)/2)
}

// run is the part of a program between two stars.
type run struct {
	code  program
	width int
}

// cutRun returns the instructions before the first star, and those after it.
func (p program) cutRun() (r run, after program) {
	for unread := p; ; {
		op, width, _, rest := unread.next()
		if op == opStar {
			r.code = p[:len(p)-len(unread)]
			return r, rest
		}
		r.width, unread = r.width+width, rest
	}
}

// find returns the end of the run's leftmost match in text, or -1. After a failure it
// skips the places at which the same instruction would fail. Once that has cost more
// than a scanner would have, the scanner takes over, in time linear in the text.
func (r run) find(text string) (end, work int) {
	lastStart := len(text) - r.width
	for start := 0; start <= lastStart; {
		if work > tableWork+start*scanWork && lastStart-start > minPlacesToScan {
			end, restWork := scan(r, text, start)
			return end, work + restWork
		}
		failed, offset, matchWork := r.code.matchStart(text[start:])
		if work += matchWork; failed == "" {
			return start + r.width, work
		}
		skipped, skipWork := failed.searchFirst(text[start+1+offset:], lastStart-start)
		start, work = start+1+skipped, work+skipWork
	}
	return -1, work
}

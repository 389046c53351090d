package pattern

import "strings"

// Work is estimated in the units of package budget: a byte compared counts 1.
const (
	instructionWork = 4
	searchWork      = 8 // of starting a search for a literal
)

// failuresBeforeScan is the work, for each byte of a run's width, that find may
// spend on places where the run does not match. It is about what it costs to
// start a scanner, which then takes time linear in the name.
const failuresBeforeScan = 256

// matchStart reports whether a program without stars matches the start of text,
// which must be long enough.
func (p program) matchStart(text string) (matched bool, work int) {
	for p != "" {
		op, width, operand, rest := p.next()
		work += instructionWork + len(operand)
		if op == opLiteral && text[:width] != operand || op == opClass && !inRanges(operand, text[0]) {
			return false, work
		}
		p, text = rest, text[width:]
	}
	return true, work
}

// run is the part of a program between two stars.
type run struct {
	code  program
	width int
	// literal is its longest literal, if any, and lies offset bytes into a match.
	literal string
	offset  int
}

// cutRun reads into r the instructions before the first star, and returns those after it.
func (p program) cutRun(r *run) program {
	for unread := p; ; {
		op, width, operand, rest := unread.next()
		if op == opStar {
			r.code = p[:len(p)-len(unread)]
			return rest
		}
		if op == opLiteral && width > len(r.literal) {
			r.literal, r.offset = operand, r.width
		}
		r.width, unread = r.width+width, rest
	}
}

// find returns the end of the run's leftmost match in text, or -1.
func (r *run) find(text string) (end, work int) {
	lastStart := len(text) - r.width
	for start, failures := 0, 0; start <= lastStart; start++ {
		if failures > failuresBeforeScan*r.width {
			end, scanWork := scan(r, text, start)
			return end, work + scanWork
		}
		if r.literal != "" {
			places := text[start+r.offset : lastStart+r.offset+len(r.literal)]
			skip := strings.Index(places, r.literal)
			if skip < 0 {
				return -1, work + searchWork + len(places)
			}
			if start, work = start+skip, work+searchWork+skip; len(r.literal) == r.width {
				return start + r.width, work
			}
		}
		matched, matchWork := r.code.matchStart(text[start:])
		if work, failures = work+matchWork, failures+matchWork; matched {
			return start + r.width, work
		}
	}
	return -1, work
}

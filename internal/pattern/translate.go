package pattern

import (
	"unicode/utf8"

	"github.com/gobwas/glob"
)

// gobwas/glob matches runes and Redis bytes, so both the pattern and the name
// are widened: each byte becomes the rune of the same number.

// translate writes a run in the syntax of gobwas/glob.
func translate(r run) string {
	out := make([]byte, 0, 2*len(r))
	for _, set := range r {
		switch size := set.size(); {
		case size == 0:
			// There is no empty class, but no widened name holds this rune.
			out = utf8.AppendRune(out, 256)
		case size == 256:
			out = append(out, '?')
		case size == 1:
			out = appendEscaped(out, set.appendMembers(make([]byte, 0, 1))[0])
		case size > 128:
			out = appendClass(append(out, "[!"...), set.complement())
		default:
			out = appendClass(append(out, '['), set)
		}
	}
	return string(out)
}

// appendClass writes a class's members and closes it.
func appendClass(out []byte, set byteSet) []byte {
	members := set.appendMembers(make([]byte, 0, 128))
	low, high := members[0], members[len(members)-1]
	// A range compiles to two comparisons instead of a map, but it cannot be
	// escaped, and a leading "!" would negate it.
	if int(high-low) == len(members)-1 && low != '!' {
		out = append(utf8.AppendRune(out, rune(low)), '-')
		return append(utf8.AppendRune(out, rune(high)), ']')
	}
	// A class that starts with `\-` is read as a range, so that "-" goes last.
	if low == '-' {
		members = append(members[1:], low)
	}
	for _, c := range members {
		out = appendEscaped(out, c)
	}
	return append(out, ']')
}

func appendEscaped(out []byte, c byte) []byte {
	return utf8.AppendRune(append(out, '\\'), rune(c))
}

// matcher is a run compiled by gobwas/glob. It is not safe for concurrent use.
type matcher struct {
	glob *glob.Pattern
	// widened has room for any text that the run could match. It is nil for a
	// run of ASCII literals, which no other byte matches, widened or not.
	widened []byte
}

func newMatcher(r run) matcher {
	m := matcher{glob: glob.MustCompile(translate(r))}
	if literal := r.prefix(); len(literal) < len(r) || !isASCII(literal) {
		m.widened = make([]byte, 0, 2*len(r))
	}
	return m
}

// match reports whether text, which must be as wide as the run, matches it.
func (m *matcher) match(text string) bool {
	if m.widened == nil || isASCII(text) {
		return m.glob.Match(text)
	}
	widened := m.widened
	for i := range len(text) {
		widened = utf8.AppendRune(widened, rune(text[i]))
	}
	return m.glob.Match(view(widened))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

package sandbox

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures = 32
	// maxMatchDepth bounds the matcher's recursion, which is one call for each repetition or capture in a pattern.
	maxMatchDepth = 5000
	noMatch       = -1
	// The ends of a capture that is not a piece of the subject.
	stillOpen, positionOnly = -1, -2
)

// matcher matches one of Lua's patterns by backtracking, under the guard.
type matcher struct {
	machine          *Machine
	L                *lua.LState
	subject, pattern string
	captures         []capture
	depth            int
}

type capture struct{ start, end int }

// matchAt returns the end of a match that starts at a place in the subject, or noMatch.
func (m *matcher) matchAt(s int) int {
	m.captures = m.captures[:0]
	return m.match(s, 0)
}

// match matches the subject from s with the pattern from p.
func (m *matcher) match(s, p int) int {
	m.machine.Step()
	if m.depth++; m.depth > maxMatchDepth {
		Raisef(m.L, "pattern too complex")
	}
	s = m.matchItems(s, p)
	m.depth--
	return s
}

func (m *matcher) matchItems(s, p int) int {
	for s != noMatch && p < len(m.pattern) {
		switch rest := m.pattern[p:]; {
		case rest[0] == '(':
			return m.open(s, p+1)
		case rest[0] == ')':
			return m.close(s, p+1)
		case rest == "$":
			if s < len(m.subject) {
				return noMatch
			}
			return s
		case strings.HasPrefix(rest, "%b"):
			s, p = m.balanced(s, rest[2:]), p+4
		case strings.HasPrefix(rest, "%f"):
			set := m.frontierSet(p + 2)
			if p += 2 + len(set); inClass(set, m.byteAt(s-1)) || !inClass(set, m.byteAt(s)) {
				return noMatch
			}
		case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
			s, p = m.repeated(s, int(rest[1])-'1'), p+2
		default:
			class := m.classAt(p)
			if p += len(class); p < len(m.pattern) && strings.IndexByte("?*+-", m.pattern[p]) >= 0 {
				return m.repetition(s, class, m.pattern[p], p+1)
			}
			if !m.accepts(class, s) {
				return noMatch
			}
			s++
		}
	}
	return s
}

// repetition tries each count of a class that the quantifier allows, and then the pattern from p.
func (m *matcher) repetition(s int, class string, quantifier byte, p int) int {
	if quantifier == '-' {
		for ; ; s++ {
			if end := m.match(s, p); end != noMatch || !m.accepts(class, s) {
				return end
			}
		}
	}
	longest := s
	for m.accepts(class, longest) && (quantifier != '?' || longest == s) {
		m.machine.Step()
		longest++
	}
	if quantifier == '+' {
		s++
	}
	for ; longest >= s; longest-- {
		if end := m.match(longest, p); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) open(s, p int) int {
	if len(m.captures) == maxCaptures {
		Raisef(m.L, "too many captures")
	}
	c := capture{s, stillOpen}
	if strings.HasPrefix(m.pattern[p:], ")") {
		c.end, p = positionOnly, p+1
	}
	m.captures = append(m.captures, c)
	if s = m.match(s, p); s == noMatch {
		m.captures = m.captures[:len(m.captures)-1]
	}
	return s
}

func (m *matcher) close(s, p int) int {
	for i := len(m.captures) - 1; i >= 0; i-- {
		if m.captures[i].end == stillOpen {
			m.captures[i].end = s
			if s = m.match(s, p); s == noMatch {
				m.captures[i].end = stillOpen
			}
			return s
		}
	}
	return Raisef(m.L, "invalid pattern capture")
}

func (m *matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		Raisef(m.L, "unbalanced pattern")
	}
	if !strings.HasPrefix(m.subject[s:], pair[:1]) {
		return noMatch
	}
	for unclosed, i := 1, s+1; i < len(m.subject); i++ {
		switch m.subject[i] {
		case pair[1]:
			if unclosed--; unclosed == 0 {
				return i + 1
			}
		case pair[0]:
			unclosed++
		}
	}
	return noMatch
}

// repeated matches the text of an earlier capture.
func (m *matcher) repeated(s, i int) int {
	if i < 0 || i >= len(m.captures) || m.captures[i].end == stillOpen {
		Raisef(m.L, "invalid capture index")
	}
	if c := m.captures[i]; c.end != positionOnly && strings.HasPrefix(m.subject[s:], m.subject[c.start:c.end]) {
		return s + c.end - c.start
	}
	return noMatch
}

func (m *matcher) frontierSet(p int) string {
	if !strings.HasPrefix(m.pattern[p:], "[") {
		Raisef(m.L, "missing '[' after '%%f' in pattern")
	}
	return m.classAt(p)
}

// byteAt gives 0 beyond either end of the subject.
func (m *matcher) byteAt(s int) byte {
	if s < 0 || s >= len(m.subject) {
		return 0
	}
	return m.subject[s]
}

func (m *matcher) accepts(class string, s int) bool {
	return s < len(m.subject) && inClass(class, m.subject[s])
}

// classAt returns the part of the pattern that stands for one byte: a literal, ".", "%x" or "[set]".
func (m *matcher) classAt(p int) string {
	rest := m.pattern[p:]
	switch rest[0] {
	case '%':
		if len(rest) < 2 {
			Raisef(m.L, "malformed pattern (ends with '%%')")
		}
		return rest[:2]
	case '[':
		first := 1
		if strings.HasPrefix(rest, "[^") {
			first++
		}
		for i := first; i < len(rest); i++ {
			if rest[i] == '%' {
				i++
			} else if rest[i] == ']' && i > first {
				return rest[:i+1]
			}
		}
		Raisef(m.L, "malformed pattern (missing ']')")
	}
	return rest[:1]
}

func inClass(class string, b byte) bool {
	switch class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], b)
	case '[':
		set, negated := strings.CutPrefix(class[1:len(class)-1], "^")
		return inSet(set, b) != negated
	}
	return class[0] == b
}

func inSet(set string, b byte) (in bool) {
	for set != "" && !in {
		switch {
		case set[0] == '%' && len(set) > 1:
			in, set = inNamedClass(set[1], b), set[2:]
		case len(set) > 2 && set[1] == '-':
			in, set = set[0] <= b && b <= set[2], set[3:]
		default:
			in, set = set[0] == b, set[1:]
		}
	}
	return in
}

func isDigit(b byte) bool  { return b-'0' < 10 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }

// inNamedClass reports whether b matches % and the name. A capital letter names the complement.
func inNamedClass(name, b byte) bool {
	var in bool
	switch name | 0x20 {
	case 'a':
		in = isLetter(b)
	case 'c':
		in = b < ' ' || b == 0x7f
	case 'd':
		in = isDigit(b)
	case 'l':
		in = b-'a' < 26
	case 'p':
		in = ' ' < b && b < 0x7f && !isLetter(b) && !isDigit(b)
	case 's':
		in = strings.IndexByte(spaces, b) >= 0
	case 'u':
		in = b-'A' < 26
	case 'w':
		in = isLetter(b) || isDigit(b)
	case 'x':
		in = isDigit(b) || b|0x20-'a' < 6
	case 'z':
		in = b == 0
	default:
		return name == b
	}
	return in == (name >= 'a')
}

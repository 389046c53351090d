package sandbox

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// newMatcher takes the subject and pattern from the first two arguments.
func (m *Machine) newMatcher(L *lua.LState) *matcher {
	return &matcher{machine: m, L: L, subject: String(L, 1), pattern: String(L, 2)}
}

// cutAnchor removes a leading ^ from the pattern, and reports whether there was one.
func (m *matcher) cutAnchor() (anchored bool) {
	m.pattern, anchored = strings.CutPrefix(m.pattern, "^")
	return anchored
}

// search returns the first match at or after a place. Its end is noMatch if there is none.
func (m *matcher) search(from int, anchored bool) capture {
	for start := from; start <= len(m.subject); start++ {
		if end := m.matchAt(start); end != noMatch || anchored {
			return capture{start, end}
		}
	}
	return capture{end: noMatch}
}

// value returns a capture. A pattern without any has the whole match as its first.
func (m *matcher) value(i int, whole capture) lua.LValue {
	c := whole
	if i < len(m.captures) {
		c = m.captures[i]
	} else if i > 0 {
		Raisef(m.L, "invalid capture index")
	}
	switch c.end {
	case stillOpen:
		Raisef(m.L, "unfinished capture")
	case positionOnly:
		return lua.LNumber(c.start + 1)
	}
	return lua.LString(m.subject[c.start:c.end])
}

func (m *matcher) pushValues(whole capture) int {
	n := max(len(m.captures), 1)
	for i := range n {
		m.L.Push(m.value(i, whole))
	}
	return n
}

// startOf returns the offset that the third argument gives.
func startOf(L *lua.LState, s string) int {
	return int(min(max(fromEnd(OptionalInt(L, 3, 1), s)-1, 0), int64(len(s))))
}

func (m *Machine) find(L *lua.LState) int {
	mt := m.newMatcher(L)
	from := startOf(L, mt.subject)
	if lua.LVAsBool(L.Get(4)) || !strings.ContainsAny(mt.pattern, "^$*+?.([%-") {
		if i := strings.Index(mt.subject[from:], mt.pattern); i >= 0 {
			return Return(L, lua.LNumber(from+i+1), lua.LNumber(from+i+len(mt.pattern)))
		}
		return Return(L, lua.LNil)
	}
	found := mt.search(from, mt.cutAnchor())
	if found.end == noMatch {
		return Return(L, lua.LNil)
	}
	n := Return(L, lua.LNumber(found.start+1), lua.LNumber(found.end))
	if len(mt.captures) > 0 {
		n += mt.pushValues(found)
	}
	return n
}

func (m *Machine) match(L *lua.LState) int {
	mt := m.newMatcher(L)
	if found := mt.search(startOf(L, mt.subject), mt.cutAnchor()); found.end != noMatch {
		return mt.pushValues(found)
	}
	return Return(L, lua.LNil)
}

func (m *Machine) gmatch(L *lua.LState) int {
	mt, from := m.newMatcher(L), 0
	return Return(L, L.NewFunction(func(L *lua.LState) int {
		mt.L, mt.depth = L, 0
		found := mt.search(from, false)
		if found.end == noMatch {
			return 0
		}
		from = max(found.end, found.start+1)
		return mt.pushValues(found)
	}))
}

func (m *Machine) gsub(L *lua.LState) int {
	mt, text := m.newMatcher(L), m.NewText()
	replacement, most := L.Get(3), index(L, 4, len(mt.subject)+1)
	if t := replacement.Type(); t != lua.LTTable && t != lua.LTFunction && !lua.LVCanConvToString(replacement) {
		ArgError(L, 3, "string/function/table expected")
	}
	anchored := mt.cutAnchor()
	if anchored {
		most = min(most, 1)
	}
	count, copied := 0, 0
	for from := 0; count < most; count++ {
		found := mt.search(from, anchored)
		if found.end == noMatch {
			break
		}
		text.Add(mt.subject[copied:found.start])
		mt.replace(&text, found, replacement)
		copied, from = found.end, max(found.end, found.start+1)
	}
	text.Add(mt.subject[copied:])
	return Return(L, lua.LString(text.Bytes), lua.LNumber(count))
}

func (m *matcher) replace(text *Text, found capture, replacement lua.LValue) {
	var result lua.LValue
	switch replacement.Type() {
	case lua.LTTable:
		result = m.L.GetTable(replacement, m.value(0, found))
	case lua.LTFunction:
		m.L.Push(replacement)
		m.L.Call(m.pushValues(found), 1)
		result = m.L.Get(-1)
		m.L.Pop(1)
	default:
		template, _ := ToString(replacement)
		m.expand(text, found, template)
		return
	}
	s, ok := ToString(result)
	if lua.LVIsFalse(result) {
		s = m.subject[found.start:found.end]
	} else if !ok {
		Raisef(m.L, "invalid replacement value (a %s)", result.Type())
	}
	text.Add(s)
}

// expand adds a template in which %0 is the match and %1 to %9 are its captures.
func (m *matcher) expand(text *Text, found capture, template string) {
	for {
		literal, rest, escaped := strings.Cut(template, "%")
		switch text.Add(literal); {
		case !escaped:
			return
		case rest == "":
			text.AddByte(0) // Lua 5.1 copies the C string's end
			return
		case rest[0] == '0':
			text.Add(m.subject[found.start:found.end])
		case isDigit(rest[0]):
			s, _ := ToString(m.value(int(rest[0]-'1'), found))
			text.Add(s)
		default:
			text.AddByte(rest[0])
		}
		template = rest[1:]
	}
}

package sandbox

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *Machine) openStrings() {
	library := m.Table(Functions{
		"sub": sub, "byte": bytesOf, "char": char, "rep": m.rep, "format": m.format,
		"find": m.find, "match": m.match, "gmatch": m.gmatch, "gfind": m.gmatch, "gsub": m.gsub,
		"lower": m.edit(shiftCase('A', 'a')), "upper": m.edit(shiftCase('a', 'A')), "reverse": m.edit(slices.Reverse[[]byte]),
		"len": func(L *lua.LState) int { return Return(L, lua.LNumber(len(String(L, 1)))) },
	})
	m.SetLibrary("string", library)

	shown := NewRecord(1)
	shown.RawSetString("__index", m.globals.RawGetString("string"))
	meta := m.Table(stringArithmetic())
	meta.RawSetString("__index", library)
	meta.RawSetString("__metatable", m.ReadOnly(shown))
	m.root.SetMetatable(lua.LString(""), meta)
}

// fromEnd makes a position that counts from a string's end count from its start.
func fromEnd(position int64, s string) int64 {
	if position < 0 {
		return max(position+int64(len(s))+1, 0)
	}
	return position
}

// between returns the bytes from one position to another, both included.
func between(s string, first, last int64) string {
	first, last = max(fromEnd(first, s), 1), min(fromEnd(last, s), int64(len(s)))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func sub(L *lua.LState) int {
	return Return(L, lua.LString(between(String(L, 1), Int(L, 2), OptionalInt(L, 3, -1))))
}

func bytesOf(L *lua.LState) int {
	s := String(L, 1)
	first := fromEnd(OptionalInt(L, 2, 1), s)
	s = between(s, first, OptionalInt(L, 3, first))
	if len(s)+L.GetTop() > maxResults {
		Raisef(L, "stack overflow (string slice too long)")
	}
	for i := range len(s) {
		L.Push(lua.LNumber(s[i]))
	}
	return len(s)
}

func char(L *lua.LState) int {
	text := make([]byte, L.GetTop())
	for i := range text {
		code := Int(L, i+1)
		if code < 0 || code > math.MaxUint8 {
			ArgError(L, i+1, "invalid value")
		}
		text[i] = byte(code)
	}
	return Return(L, lua.LString(text))
}

func (m *Machine) rep(L *lua.LState) int {
	s, times := String(L, 1), min(max(Int(L, 2), 0), math.MaxInt32)
	m.Reserve(int64(len(s)) * times)
	return Return(L, lua.LString(strings.Repeat(s, int(times))))
}

// edit makes a function that returns a changed copy of its argument.
func (m *Machine) edit(change func([]byte)) lua.LGFunction {
	return func(L *lua.LState) int {
		text := m.NewText()
		text.Add(String(L, 1))
		change(text.Bytes)
		return Return(L, lua.LString(text.Bytes))
	}
}

// shiftCase changes ASCII letters only, as C does.
func shiftCase(from, to byte) func([]byte) {
	return func(text []byte) {
		for i, b := range text {
			if b-from < 26 {
				text[i] = b - from + to
			}
		}
	}
}

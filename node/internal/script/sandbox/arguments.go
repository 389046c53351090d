package sandbox

import (
	lua "github.com/yuin/gopher-lua"
)

// The functions here read a Go function's arguments with Lua's coercions and error texts.

// Return pushes results, and returns their number.
func Return(L *lua.LState, values ...lua.LValue) int {
	for _, v := range values {
		L.Push(v)
	}
	return len(values)
}

// ArgError raises an error about an argument.
func ArgError(L *lua.LState, n int, problem string) int {
	name := "?"
	if frame, ok := L.GetStack(0); ok {
		if _, line := position(L, 1); line > 0 {
			_, _ = L.GetInfo("n", frame, nil) // it fails only for an unknown letter
			name = frame.Name
		}
	}
	return Raisef(L, "bad argument #%d to '%s' (%s)", n, name, problem)
}

func typeError(L *lua.LState, n int, expected string) {
	got := "no value"
	if n <= L.GetTop() {
		got = L.Get(n).Type().String()
	}
	ArgError(L, n, expected+" expected, got "+got)
}

// Any returns an argument that must be there.
func Any(L *lua.LState, n int) lua.LValue {
	if n > L.GetTop() {
		ArgError(L, n, "value expected")
	}
	return L.Get(n)
}

// String returns an argument that is a string or a number.
func String(L *lua.LState, n int) string {
	s, ok := ToString(L.Get(n))
	if !ok {
		typeError(L, n, "string")
	}
	return s
}

// Number returns an argument that is a number or spells one.
func Number(L *lua.LState, n int) float64 {
	f, ok := ToNumber(L.Get(n))
	if !ok {
		typeError(L, n, "number")
	}
	return f
}

// Int is Number without the fraction.
func Int(L *lua.LState, n int) int64 { return Truncate(Number(L, n)) }

// OptionalInt is Int for an argument that may be nil or missing.
func OptionalInt(L *lua.LState, n int, otherwise int64) int64 {
	if L.Get(n) == lua.LNil {
		return otherwise
	}
	return Int(L, n)
}

func optionalString(L *lua.LState, n int, otherwise string) string {
	if L.Get(n) == lua.LNil {
		return otherwise
	}
	return String(L, n)
}

// Table returns an argument that is a table.
func Table(L *lua.LState, n int) *lua.LTable {
	t, ok := L.Get(n).(*lua.LTable)
	if !ok {
		typeError(L, n, "table")
	}
	return t
}

func function(L *lua.LState, n int) *lua.LFunction {
	f, ok := L.Get(n).(*lua.LFunction)
	if !ok {
		typeError(L, n, "function")
	}
	return f
}

package sandbox

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// concatOperator is a chain of "..", which joins from the right.
func (m *Machine) concatOperator(L *lua.LState) int {
	for top := L.GetTop(); top > 1; top = L.GetTop() {
		first := top + 1
		for first > 1 && lua.LVCanConvToString(L.Get(first-1)) {
			first--
		}
		var joined lua.LValue
		if first < top {
			joined = m.join(L, first, top)
		} else {
			first, joined = top-1, concatByMetamethod(L, L.Get(top-1), L.Get(top))
		}
		L.SetTop(first - 1)
		L.Push(joined)
	}
	return 1
}

func (m *Machine) join(L *lua.LState, first, last int) lua.LString {
	parts, size := make([]string, 0, 8), int64(0)
	for i := first; i <= last; i++ {
		part, _ := ToString(L.Get(i))
		parts, size = append(parts, part), size+int64(len(part))
	}
	m.Reserve(size)
	return lua.LString(strings.Join(parts, ""))
}

func concatByMetamethod(L *lua.LState, left, right lua.LValue) lua.LValue {
	for _, operand := range [...]lua.LValue{left, right} {
		if method := L.GetMetaField(operand, "__concat"); method != lua.LNil {
			return call(L, method, left, right)
		}
	}
	if lua.LVCanConvToString(left) {
		left = right
	}
	Raisef(L, "attempt to concatenate a %s value", left.Type())
	return nil
}

// call returns the first result of a function.
func call(L *lua.LState, f lua.LValue, args ...lua.LValue) lua.LValue {
	L.Push(f)
	L.Call(Return(L, args...), 1)
	result := L.Get(-1)
	L.Pop(1)
	return result
}

func lengthOperator(L *lua.LState) int {
	switch v := L.Get(1).(type) {
	case lua.LString:
		return Return(L, lua.LNumber(len(v)))
	case *lua.LTable:
		return Return(L, lua.LNumber(Length(v)))
	default:
		return Raisef(L, "attempt to get length of a %s value", v.Type())
	}
}

// modulo is Lua 5.1's formula. gopher-lua takes the exact remainder, which makes 1 % 0.1 almost 0.1.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

func moduloOperator(L *lua.LState) int {
	left, right := L.Get(1), L.Get(2)
	for _, v := range [...]lua.LValue{left, right} {
		if v.Type() != lua.LTTable {
			continue
		}
		if method := L.GetMetaField(v, "__mod"); method != lua.LNil {
			return Return(L, call(L, method, left, right))
		}
	}
	return Return(L, lua.LNumber(modulo(operand(L, 1), operand(L, 2))))
}

// stringArithmetic is the metamethods that make numbers of strings. Left to
// itself, gopher-lua takes "010" for 8.
func stringArithmetic() Functions {
	functions := Functions{}
	for event, apply := range map[string]func(a, b float64) float64{
		"__add": func(a, b float64) float64 { return a + b },
		"__sub": func(a, b float64) float64 { return a - b },
		"__mul": func(a, b float64) float64 { return a * b },
		"__div": func(a, b float64) float64 { return a / b },
		"__mod": modulo,
		"__pow": math.Pow,
	} {
		functions[event] = func(L *lua.LState) int {
			if right, ok := L.Get(2).(*lua.LTable); ok && L.GetMetaField(right, event) != lua.LNil {
				return Return(L, call(L, L.GetMetaField(right, event), L.Get(1), right))
			}
			return Return(L, lua.LNumber(apply(operand(L, 1), operand(L, 2))))
		}
	}
	functions["__unm"] = func(L *lua.LState) int { return Return(L, lua.LNumber(-operand(L, 1))) }
	return functions
}

func operand(L *lua.LState, n int) float64 {
	f, ok := ToNumber(L.Get(n))
	if !ok {
		Raisef(L, "attempt to perform arithmetic on a %s value", L.Get(n).Type())
	}
	return f
}

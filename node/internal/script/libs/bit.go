// Package libs is the libraries that Redis adds to Lua: bit, struct, cjson and cmsgpack.
package libs

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
)

// Open adds the libraries to a machine. Reset must precede each run, to undo the last one's settings.
func Open(m *sandbox.Machine) (reset func()) {
	m.SetLibrary("bit", m.Table(bitFunctions()))
	m.SetLibrary("struct", m.Table(structLibrary{m}.functions()))
	m.SetLibrary("cmsgpack", m.Table(msgpackLibrary{m}.functions()))
	json := newJSONLibrary(m, m.NewUserData())
	m.SetLibrary("cjson", json.table())
	return func() { json.settings = defaultJSONSettings }
}

// word returns an argument rounded to the nearest integer, modulo 2³². Adding 2⁵² + 2⁵¹ leaves
// that in the low bits, which is how Lua BitOp defines it for numbers of any size.
func word(L *lua.LState, n int) uint32 {
	return uint32(math.Float64bits(sandbox.Number(L, n) + (1<<52 + 1<<51)))
}

func returnWord(L *lua.LState, w uint32) int { return sandbox.Return(L, lua.LNumber(int32(w))) }

func bitFunctions() sandbox.Functions {
	unary := func(f func(uint32) uint32) lua.LGFunction {
		return func(L *lua.LState) int { return returnWord(L, f(word(L, 1))) }
	}
	fold := func(f func(a, b uint32) uint32) lua.LGFunction {
		return func(L *lua.LState) int {
			w := word(L, 1)
			for i := 2; i <= L.GetTop(); i++ {
				w = f(w, word(L, i))
			}
			return returnWord(L, w)
		}
	}
	shift := func(f func(w uint32, by int) uint32) lua.LGFunction {
		return func(L *lua.LState) int { return returnWord(L, f(word(L, 1), int(word(L, 2)%32))) }
	}
	return sandbox.Functions{
		"tobit":   unary(func(w uint32) uint32 { return w }),
		"bnot":    unary(func(w uint32) uint32 { return ^w }),
		"bswap":   unary(bits.ReverseBytes32),
		"band":    fold(func(a, b uint32) uint32 { return a & b }),
		"bor":     fold(func(a, b uint32) uint32 { return a | b }),
		"bxor":    fold(func(a, b uint32) uint32 { return a ^ b }),
		"lshift":  shift(func(w uint32, by int) uint32 { return w << by }),
		"rshift":  shift(func(w uint32, by int) uint32 { return w >> by }),
		"arshift": shift(func(w uint32, by int) uint32 { return uint32(int32(w) >> by) }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(w uint32, by int) uint32 { return bits.RotateLeft32(w, -by) }),
		"tohex":   tohex,
	}
}

// tohex takes a negative number of digits for capitals.
func tohex(L *lua.LState) int {
	text, digits := fmt.Sprintf("%08x", word(L, 1)), int64(8)
	if L.GetTop() > 1 {
		digits = int64(int32(word(L, 2)))
	}
	if digits < 0 {
		text, digits = strings.ToUpper(text), -digits
	}
	return sandbox.Return(L, lua.LString(text[8-min(digits, 8):]))
}

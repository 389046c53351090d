package sandbox

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *Machine) openBase() {
	next, nextIndex := m.root.NewFunction(m.next), m.root.NewFunction(nextIndex)
	m.Table(Functions{
		"assert": assert, "select": selectArgs, "unpack": unpack, "tonumber": tonumber, "tostring": tostring,
		"pcall": m.pcall, "xpcall": m.xpcall, "loadstring": m.loadstring, "load": m.load,
		"getmetatable": m.getmetatable, "setmetatable": m.setmetatable,
		"collectgarbage": m.collectgarbage, "rawset": m.rawset,
		"gcinfo":   func(L *lua.LState) int { return Return(L, lua.LNumber(m.heap()>>10)) },
		"error":    func(L *lua.LState) int { return raiseAt(L, index(L, 2, 1), L.Get(1)) },
		"type":     func(L *lua.LState) int { return Return(L, typeNames[Any(L, 1).Type()]) },
		"pairs":    func(L *lua.LState) int { return Return(L, next, Table(L, 1), lua.LNil) },
		"ipairs":   func(L *lua.LState) int { return Return(L, nextIndex, Table(L, 1), lua.LNumber(0)) },
		"rawequal": func(L *lua.LState) int { return Return(L, lua.LBool(Any(L, 1) == Any(L, 2))) },
		"rawget":   func(L *lua.LState) int { return Return(L, m.Contents(Table(L, 1)).RawGet(Any(L, 2))) },
	}).ForEach(m.globals.RawSet)
	m.SetGlobal("next", next)
	m.SetGlobal("_G", m.env)
	m.SetGlobal("_VERSION", lua.LString("Lua 5.1"))
}

var typeNames = func() (names [lua.LTChannel]lua.LValue) {
	for t := range lua.LTChannel {
		names[t] = lua.LString(t.String())
	}
	return names
}()

func assert(L *lua.LState) int {
	if lua.LVIsFalse(Any(L, 1)) {
		Raisef(L, "%s", optionalString(L, 2, "assertion failed!"))
	}
	return L.GetTop()
}

func selectArgs(L *lua.LState) int {
	count := L.GetTop() - 1
	if s, ok := L.Get(1).(lua.LString); ok && strings.HasPrefix(string(s), "#") {
		return Return(L, lua.LNumber(count))
	}
	first := int(int32(Int(L, 1)))
	if first < 0 {
		first += count + 1
	}
	if first < 1 {
		ArgError(L, 1, "index out of range")
	}
	return max(count-first+1, 0)
}

func (m *Machine) next(L *lua.LState) int {
	key, value := fieldAfter(m.Contents(Table(L, 1)), L.Get(2))
	if key == lua.LNil {
		return Return(L, key)
	}
	return Return(L, key, value)
}

func nextIndex(L *lua.LState) int {
	i := index(L, 2, 0) + 1
	if value := At(Table(L, 1), i); value != lua.LNil {
		return Return(L, lua.LNumber(i), value)
	}
	return 0
}

func tonumber(L *lua.LState) int {
	base := index(L, 2, 10)
	if base == 10 {
		if f, ok := ToNumber(Any(L, 1)); ok {
			return Return(L, lua.LNumber(f))
		}
		return Return(L, lua.LNil)
	}
	digits := strings.ToLower(strings.Trim(String(L, 1), spaces))
	if base < 2 || base > 36 {
		ArgError(L, 2, "base out of range")
	}
	digits, negative := strings.CutPrefix(digits, "-")
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(digits, "+"), base, 64)
	if err != nil && n == 0 {
		return Return(L, lua.LNil)
	}
	if negative {
		n = -n // as C's strtoul has it
	}
	return Return(L, lua.LNumber(n))
}

func tostring(L *lua.LState) int {
	v := Any(L, 1)
	if s, ok := ToString(v); ok {
		return Return(L, lua.LString(s))
	}
	if method := L.GetMetaField(v, "__tostring"); method != lua.LNil {
		return Return(L, call(L, method, v))
	}
	return Return(L, lua.LString(v.String()))
}

func (m *Machine) rawset(L *lua.LState) int {
	t := m.writable(L, 1)
	L.RawSet(t, Any(L, 2), Any(L, 3))
	return Return(L, t)
}

func (m *Machine) getmetatable(L *lua.LState) int {
	if t, ok := Any(L, 1).(*lua.LTable); ok && m.Contents(t) != t {
		return Return(L, lua.LNil)
	}
	return Return(L, L.GetMetatable(L.Get(1)))
}

func (m *Machine) setmetatable(L *lua.LState) int {
	t, meta := m.writable(L, 1), L.Get(2)
	if L.GetTop() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		ArgError(L, 2, "nil or table expected")
	}
	if L.GetMetaField(t, "__metatable") != lua.LNil {
		Raisef(L, "cannot change a protected metatable")
	}
	t.Metatable = meta
	return Return(L, t)
}

// collectgarbage collects nothing, since Go's collector serves the whole process.
func (m *Machine) collectgarbage(L *lua.LState) int {
	switch option := optionalString(L, 1, "collect"); option {
	case "count":
		return Return(L, lua.LNumber(m.heap())/1024)
	case "step":
		return Return(L, lua.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
		return Return(L, lua.LNumber(0))
	default:
		return ArgError(L, 1, "invalid option '"+option+"'")
	}
}

func (m *Machine) loadstring(L *lua.LState) int {
	source := String(L, 1)
	return m.loadChunk(L, source, optionalString(L, 2, source))
}

func (m *Machine) load(L *lua.LState) int {
	reader, source := function(L, 1), m.NewText()
	for {
		m.Step()
		piece := call(L, reader)
		text, ok := ToString(piece)
		if !ok && piece != lua.LNil {
			return Return(L, lua.LNil, lua.LString("reader function must return a string"))
		}
		if source.Add(text); text == "" {
			return m.loadChunk(L, string(source.Bytes), optionalString(L, 2, "=(load)"))
		}
	}
}

// maxChunkName is how much of a chunk's text stands for its name in messages.
const maxChunkName = 43

func (m *Machine) loadChunk(L *lua.LState, source, name string) int {
	line, _, _ := strings.Cut(name[:min(len(name), maxChunkName)], "\n")
	switch {
	case strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@"):
		name = line[1:]
	case line == name:
		name = `[string "` + line + `"]`
	default:
		name = `[string "` + line + `..."]`
	}
	f, err := m.compile(source, name)
	if err != nil {
		return Return(L, lua.LNil, lua.LString(err.Error()))
	}
	return Return(L, f)
}

package script

import (
	"bytes"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// decode makes a Lua value of the first reply in b, which the node itself has encoded.
func (r *Runtime) decode(b []byte) (value lua.LValue, rest []byte) {
	r.machine.Step()
	end := bytes.IndexByte(b, '\r')
	kind, line, rest := b[0], b[1:end], b[end+2:]
	switch kind {
	case '+':
		return tagged("ok", lua.LString(line)), rest
	case '-':
		return errorTable(string(line)), rest
	case '_':
		return lua.LNil, rest
	case '#':
		return lua.LBool(line[0] == 't'), rest
	case ',':
		f, _ := sandbox.ParseNumber(string(line))
		return tagged("double", lua.LNumber(f)), rest
	}
	n, _ := resp.ParseInt(line)
	switch {
	case kind == ':':
		return lua.LNumber(n), rest
	case n < 0:
		return lua.LFalse, rest
	case kind == '$':
		r.machine.Reserve(n)
		return lua.LString(rest[:n]), rest[n+2:]
	case kind == '=':
		t := sandbox.NewRecord(2)
		t.RawSetString("string", lua.LString(rest[len("txt:"):n]))
		t.RawSetString("format", lua.LString(rest[:len("txt")]))
		return tagged("verbatim_string", t), rest[n+2:]
	case kind == '%' || kind == '~':
		return r.decodeFields(kind == '%', int(n), rest)
	}
	t := sandbox.NewTable(int(n))
	for i := range int(n) {
		value, rest = r.decode(rest)
		t.RawSetInt(i+1, value)
	}
	return t, rest
}

// decodeFields reads a map, or a set, whose members become keys with the value true.
func (r *Runtime) decodeFields(isMap bool, n int, rest []byte) (lua.LValue, []byte) {
	t, tag := sandbox.NewRecord(n), "set"
	if isMap {
		tag = "map"
	}
	for range n {
		var key lua.LValue
		value := lua.LValue(lua.LTrue)
		if key, rest = r.decode(rest); isMap {
			value, rest = r.decode(rest)
		}
		t.RawSet(key, value)
	}
	return tagged(tag, t), rest
}

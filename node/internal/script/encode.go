package script

import (
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	maxReplyDepth = 1000
	// valueBytes is what measure counts for a value beyond its text.
	valueBytes = 16
)

var errReplyDepth = errors.New("ERR reached lua stack limit")

// shape is the kind of reply that a table stands for.
type shape uint8

const (
	array shape = iota
	failure
	status
	double
	bigNumber
	verbatim
	fields
	members
)

// tags are the fields that make a table something other than a list, in the order in which they count.
var tags = [...]struct {
	name  string
	holds lua.LValueType
}{
	failure: {"err", lua.LTString}, status: {"ok", lua.LTString}, double: {"double", lua.LTNumber},
	bigNumber: {"big_number", lua.LTString}, verbatim: {"verbatim_string", lua.LTTable},
	fields: {"map", lua.LTTable}, members: {"set", lua.LTTable},
}

// shapeOf returns a table's shape and content. That of a verbatim string is "format:text".
func shapeOf(t *lua.LTable) (shape, lua.LValue) {
	for s := failure; s <= members; s++ {
		content := t.RawGetString(tags[s].name)
		if content.Type() != tags[s].holds {
			continue
		}
		if s != verbatim {
			return s, content
		}
		format, hasFormat := content.(*lua.LTable).RawGetString("format").(lua.LString)
		if text, hasText := content.(*lua.LTable).RawGetString("string").(lua.LString); hasFormat && hasText {
			return s, (format[:min(len(format), 3)] + "   ")[:3] + ":" + text
		}
	}
	return array, t
}

// listLength counts up to the first nil.
func listLength(t *lua.LTable) (n int) {
	for sandbox.At(t, n+1) != lua.LNil {
		n++
	}
	return n
}

// measure adds the size of a value's reply to a total, and stops the script if that is too large
// or deep. A table may hold itself, or another many times, and a reply cannot be taken back.
func (r *Runtime) measure(v lua.LValue, depth int, total int64) int64 {
	m := r.machine
	m.Step()
	switch total += valueBytes; {
	case total > r.memory:
		m.Stop(sandbox.ErrMemory)
	case depth > maxReplyDepth:
		m.Stop(errReplyDepth)
	}
	switch v := v.(type) {
	case lua.LString:
		return total + int64(len(v))
	case *lua.LTable:
		switch shape, content := shapeOf(v); shape {
		case array:
			for i := range listLength(v) {
				total = r.measure(sandbox.At(v, i+1), depth+1, total)
			}
		case fields, members:
			for key, value := range m.Pairs(content.(*lua.LTable)) {
				if total = r.measure(key, depth+1, total); shape == fields {
					total = r.measure(value, depth+1, total)
				}
			}
		default:
			return r.measure(content, depth, total)
		}
	}
	return total
}

// write writes a value that measure has passed.
func (r *Runtime) write(w *reply.Writer, v lua.LValue) {
	switch v := v.(type) {
	case lua.LString:
		w.BulkString(string(v))
	case lua.LNumber:
		w.Int(sandbox.Truncate(float64(v)))
	case lua.LBool:
		r.writeBool(w, bool(v))
	case *lua.LTable:
		r.writeTable(w, v)
	default:
		w.Null()
	}
}

func (r *Runtime) writeBool(w *reply.Writer, b bool) {
	switch {
	case r.version == resp.RESP2 && !b:
		w.Null()
	case r.version == resp.RESP2 || w.Version() == resp.RESP2:
		w.Flag(b)
	case b:
		w.Encoded("#t\r\n")
	default:
		w.Encoded("#f\r\n")
	}
}

var withoutLineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func (r *Runtime) writeTable(w *reply.Writer, t *lua.LTable) {
	switch shape, content := shapeOf(t); shape {
	case failure:
		w.Error(upToNull(content.String()))
	case status:
		w.Status(upToNull(content.String()))
	case double:
		w.Double(float64(content.(lua.LNumber)))
	case bigNumber:
		if digits := withoutLineBreaks.Replace(content.String()); w.Version() == resp.RESP2 {
			w.BulkString(digits)
		} else {
			w.Encoded("(" + digits + "\r\n")
		}
	case verbatim:
		if text := content.String(); w.Version() == resp.RESP2 {
			w.BulkString(text[len("txt:"):])
		} else {
			w.Encoded("=" + string(resp.AppendBulkString(nil, text)[1:]))
		}
	case fields, members:
		r.writeFields(w, r.machine.Contents(content.(*lua.LTable)), shape == fields)
	case array:
		n := listLength(t)
		w.Array(n)
		for i := range n {
			r.write(w, sandbox.At(t, i+1))
		}
	}
}

func (r *Runtime) writeFields(w *reply.Writer, t *lua.LTable, isMap bool) {
	n := 0
	t.ForEach(func(_, _ lua.LValue) { n++ })
	if isMap {
		w.Map(n)
	} else {
		w.Set(n)
	}
	for key, value := t.Next(lua.LNil); key != lua.LNil; key, value = t.Next(key) {
		if r.write(w, key); isMap {
			r.write(w, value)
		}
	}
}

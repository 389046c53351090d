package libs

import (
	"fmt"
	"math"
	"strconv"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
)

// maxJSONDepth bounds the recursion whatever a script's settings are.
const maxJSONDepth = 8000

// jsonSettings are cjson's. A switch is "on" or "off", and encodeInvalid may also be "null".
type jsonSettings struct {
	convertSparse, keepBuffer, encodeInvalid, decodeInvalid      string
	sparseRatio, sparseSafe, encodeDepth, decodeDepth, precision int64
}

var defaultJSONSettings = jsonSettings{
	convertSparse: "off", keepBuffer: "on", encodeInvalid: "off", decodeInvalid: "on",
	sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000, precision: 14,
}

// jsonLibrary is Lua CJSON. encoding/json cannot serve: it replaces bytes that are not UTF-8.
type jsonLibrary struct {
	machine  *sandbox.Machine
	null     lua.LValue
	settings jsonSettings
}

func newJSONLibrary(m *sandbox.Machine, null lua.LValue) *jsonLibrary {
	return &jsonLibrary{m, null, defaultJSONSettings}
}

func (j *jsonLibrary) table() *lua.LTable {
	s := &j.settings
	t := j.machine.Table(sandbox.Functions{
		"encode": j.encode, "decode": j.decode,
		"new": func(L *lua.LState) int { return sandbox.Return(L, newJSONLibrary(j.machine, j.null).table()) },

		"encode_sparse_array":     configure(choice(&s.convertSparse), bounded(&s.sparseRatio, 0, math.MaxInt32), bounded(&s.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":        configure(bounded(&s.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":        configure(bounded(&s.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision": configure(bounded(&s.precision, 1, 14)),
		"encode_keep_buffer":      configure(choice(&s.keepBuffer)),
		"encode_invalid_numbers":  configure(choice(&s.encodeInvalid, "null")),
		"decode_invalid_numbers":  configure(choice(&s.decodeInvalid)),
	})
	t.RawSetString("null", j.null)
	t.RawSetString("_NAME", lua.LString("cjson"))
	t.RawSetString("_VERSION", lua.LString("2.1.0"))
	return t
}

// option sets a setting from the nth argument unless that is nil, and returns its value.
type option func(L *lua.LState, n int) lua.LValue

func configure(options ...option) lua.LGFunction {
	return func(L *lua.LState) int {
		if L.GetTop() > len(options) {
			sandbox.ArgError(L, len(options)+1, "found too many arguments")
		}
		L.SetTop(len(options))
		for i, apply := range options {
			L.Push(apply(L, i+1))
		}
		return len(options)
	}
}

func bounded(setting *int64, low, high int64) option {
	return func(L *lua.LState, n int) lua.LValue {
		value := sandbox.OptionalInt(L, n, *setting)
		if value < low || value > high {
			sandbox.ArgError(L, 1, fmt.Sprintf("expected integer between %d and %d", low, high))
		}
		*setting = value
		return lua.LNumber(value)
	}
}

func choice(setting *string, third ...string) option {
	return func(L *lua.LState, n int) lua.LValue {
		switch L.Get(n) {
		case lua.LNil:
		case lua.LTrue, lua.LString("on"):
			*setting = "on"
		case lua.LFalse, lua.LString("off"):
			*setting = "off"
		default:
			word := sandbox.String(L, n)
			if len(third) == 0 || word != third[0] {
				sandbox.ArgError(L, n, "invalid option '"+word+"'")
			}
			*setting = word
		}
		if *setting == "on" || *setting == "off" {
			return lua.LBool(*setting == "on")
		}
		return lua.LString(*setting)
	}
}

func (j *jsonLibrary) encode(L *lua.LState) int {
	if L.GetTop() != 1 {
		sandbox.ArgError(L, 1, "expected 1 argument")
	}
	e := jsonEncoder{j, L, j.machine.NewText()}
	e.value(L.Get(1), 1)
	return sandbox.Return(L, lua.LString(e.out.Bytes))
}

type jsonEncoder struct {
	*jsonLibrary
	L   *lua.LState
	out sandbox.Text
}

func (e *jsonEncoder) refuse(v lua.LValue, reason string) {
	sandbox.Raisef(e.L, "Cannot serialise %s: %s", v.Type(), reason)
}

func (e *jsonEncoder) value(v lua.LValue, depth int64) {
	e.machine.Step()
	switch typed := v.(type) {
	case lua.LString:
		e.text(string(typed))
	case lua.LNumber:
		e.number(typed)
	case lua.LBool:
		e.out.Add(typed.String())
	case *lua.LTable:
		if depth > min(e.settings.encodeDepth, maxJSONDepth) {
			sandbox.Raisef(e.L, "Cannot serialise, excessive nesting (%d)", depth)
		}
		e.table(typed, depth)
	default:
		if v != lua.LNil && v != e.null {
			e.refuse(v, "type not supported")
		}
		e.out.Add("null")
	}
}

func (e *jsonEncoder) number(n lua.LNumber) {
	f := float64(n)
	e.out.Room(32)
	switch {
	case !math.IsNaN(f) && !math.IsInf(f, 0):
		e.out.Bytes = strconv.AppendFloat(e.out.Bytes, f, 'g', int(e.settings.precision), 64)
	case e.settings.encodeInvalid == "off":
		e.refuse(n, "must not be NaN or Inf")
	case e.settings.encodeInvalid == "null":
		e.out.Add("null")
	case math.IsNaN(f):
		e.out.Add("nan")
	default:
		e.out.Bytes = sandbox.AppendNumber(e.out.Bytes, f)
	}
}

// jsonEscapes has the escape of each byte that needs one.
var jsonEscapes = func() [256]string {
	escapes := [256]string{'"': `\"`, '\\': `\\`, '/': `\/`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`, 0x7f: `\u007f`}
	for b := range ' ' {
		if escapes[b] == "" {
			escapes[b] = fmt.Sprintf(`\u%04x`, b)
		}
	}
	return escapes
}()

func (e *jsonEncoder) text(s string) {
	e.out.AddByte('"')
	copied := 0
	for i := range len(s) {
		if escape := jsonEscapes[s[i]]; escape != "" {
			e.out.Add(s[copied:i])
			e.out.Add(escape)
			copied = i + 1
		}
	}
	e.out.Add(s[copied:])
	e.out.AddByte('"')
}

func (e *jsonEncoder) table(t *lua.LTable, depth int64) {
	s := &e.settings
	count, highest := survey(e.machine, t)
	sparse := s.sparseRatio > 0 && highest > float64(int64(count)*s.sparseRatio) && highest > float64(s.sparseSafe)
	if sparse && s.convertSparse == "off" {
		e.refuse(t, "excessively sparse array")
	}
	if highest > 0 && !sparse {
		for i, separator := 1, "["; float64(i) <= highest; i, separator = i+1, "," {
			e.out.Add(separator)
			e.value(sandbox.At(t, i), depth+1)
		}
		e.out.AddByte(']')
		return
	}
	e.out.AddByte('{')
	separator := ""
	for key, value := range e.machine.Pairs(t) {
		e.out.Add(separator)
		e.key(key)
		e.value(value, depth+1)
		separator = ","
	}
	e.out.AddByte('}')
}

func (e *jsonEncoder) key(key lua.LValue) {
	switch key := key.(type) {
	case lua.LString:
		e.text(string(key))
	case lua.LNumber:
		e.out.AddByte('"')
		e.number(key)
		e.out.AddByte('"')
	default:
		e.refuse(key, "table key must be a number or string")
	}
	e.out.AddByte(':')
}

package libs

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
)

func (j *jsonLibrary) decode(L *lua.LState) int {
	if L.GetTop() != 1 {
		sandbox.ArgError(L, 1, "expected 1 argument")
	}
	d := jsonDecoder{jsonLibrary: j, L: L, input: sandbox.String(L, 1)}
	if len(d.input) >= 2 && (d.input[0] == 0 || d.input[1] == 0) {
		sandbox.Raisef(L, "JSON parser does not support UTF-16 or UTF-32")
	}
	value := d.value(d.next(), 1)
	d.expect(d.next(), endToken, "the end")
	return sandbox.Return(L, value)
}

type jsonDecoder struct {
	*jsonLibrary
	L      *lua.LState
	input  string
	offset int
}

// tokenKind is what cjson's errors call a token, or else what is wrong with it.
type tokenKind string

const (
	objectBegin, objectEnd tokenKind = "T_OBJ_BEGIN", "T_OBJ_END"
	arrayBegin, arrayEnd   tokenKind = "T_ARR_BEGIN", "T_ARR_END"
	colon, comma           tokenKind = "T_COLON", "T_COMMA"
	stringToken, endToken  tokenKind = "T_STRING", "T_END"
)

var punctuation = [256]tokenKind{'{': objectBegin, '}': objectEnd, '[': arrayBegin, ']': arrayEnd, ':': colon, ',': comma, 0: endToken}

type token struct {
	kind   tokenKind
	offset int
	value  lua.LValue // nil unless the token is a whole value
}

func (d *jsonDecoder) expect(t token, kind tokenKind, expected string) {
	if t.kind != kind {
		d.fail(t, expected)
	}
}

func (d *jsonDecoder) fail(t token, expected string) {
	sandbox.Raisef(d.L, "Expected %s but found %s at character %d", expected, t.kind, t.offset+1)
}

func (d *jsonDecoder) value(t token, depth int64) lua.LValue {
	switch {
	case t.value != nil:
		return t.value
	case t.kind != objectBegin && t.kind != arrayBegin:
		d.fail(t, "value")
	case depth > min(d.settings.decodeDepth, maxJSONDepth):
		sandbox.Raisef(d.L, "Found too many nested data structures (%d) at character %d", depth, d.offset)
	case t.kind == objectBegin:
		return d.object(depth)
	}
	return d.array(depth)
}

func (d *jsonDecoder) object(depth int64) *lua.LTable {
	object, t := sandbox.NewRecord(0), d.next()
	for more := t.kind != objectEnd; more; t, more = d.nextElement(objectEnd, "comma or object end") {
		d.expect(t, stringToken, "object key string")
		d.expect(d.next(), colon, "colon")
		object.RawSet(t.value, d.value(d.next(), depth+1))
	}
	return object
}

func (d *jsonDecoder) array(depth int64) *lua.LTable {
	array, n, t := sandbox.NewTable(1), 0, d.next()
	for more := t.kind != arrayEnd; more; t, more = d.nextElement(arrayEnd, "comma or array end") {
		n++
		array.RawSetInt(n, d.value(t, depth+1))
	}
	return array
}

// nextElement returns the token after a comma, or reports false at the end.
func (d *jsonDecoder) nextElement(end tokenKind, expected string) (token, bool) {
	t := d.next()
	if t.kind == end {
		return t, false
	}
	d.expect(t, comma, expected)
	return d.next(), true
}

func (d *jsonDecoder) next() token {
	d.machine.Step()
	rest := strings.TrimLeft(d.input[d.offset:], " \t\r\n")
	t, size := token{offset: len(d.input) - len(rest)}, 0
	switch {
	case rest == "":
		t.kind = endToken
	case punctuation[rest[0]] != "":
		t.kind, size = punctuation[rest[0]], 1
	case rest[0] == '"':
		return d.text(t.offset)
	case strings.HasPrefix(rest, "true"):
		t.kind, t.value, size = "T_BOOLEAN", lua.LTrue, len("true")
	case strings.HasPrefix(rest, "false"):
		t.kind, t.value, size = "T_BOOLEAN", lua.LFalse, len("false")
	case strings.HasPrefix(rest, "null"):
		t.kind, t.value, size = "T_NULL", d.null, len("null")
	default:
		t.kind, t.value, size = d.number(rest)
	}
	d.offset = t.offset + size
	return t
}

var (
	// cNumber is what C's strtod reads, and cjson with it.
	cNumber = regexp.MustCompile(`(?i)^[-+]?(0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d+)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)`)
	// notJSON starts those of them that decode_invalid_numbers is about.
	notJSON = regexp.MustCompile(`(?i)^(\+|-?(0[x\d]|inf|nan))`)
)

func (d *jsonDecoder) number(rest string) (kind tokenKind, value lua.LValue, size int) {
	text := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	if text == "" || len(text) < len(rest) && strings.IndexByte(".eExX", rest[len(text)]) >= 0 {
		text = cNumber.FindString(rest)
	}
	f, ok := sandbox.ParseNumber(text)
	switch {
	case ok && rest[0] != '.' && (d.settings.decodeInvalid == "on" || !notJSON.MatchString(text)):
		return "T_NUMBER", lua.LNumber(f), len(text)
	case strings.IndexByte("-0123456789", rest[0]) >= 0 || rest[0] == '+' && d.settings.decodeInvalid == "on":
		return "invalid number", nil, 0
	}
	return "invalid token", nil, 0
}

var jsonUnescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// text reads the string whose quote is at an offset.
func (d *jsonDecoder) text(start int) token {
	var unescaped []byte
	for rest := d.input[start+1:]; ; {
		plain := strings.IndexAny(rest, "\"\\\x00")
		if plain < 0 {
			plain = len(rest)
		}
		text, offset := rest[:plain], len(d.input)-len(rest)+plain
		switch rest = rest[plain:]; {
		case rest == "" || rest[0] == 0:
			return token{kind: "unexpected end of string", offset: offset}
		case rest[0] == '"':
			if d.offset = offset + 1; unescaped != nil {
				text = string(append(unescaped, text...))
			}
			return token{stringToken, start, lua.LString(text)}
		case strings.HasPrefix(rest, `\u`):
			r, size := unicodeEscape(rest)
			if size == 0 {
				return token{kind: "invalid unicode escape code", offset: offset}
			}
			unescaped, rest = utf8.AppendRune(append(unescaped, text...), r), rest[size:]
		case len(rest) < 2 || jsonUnescapes[rest[1]] == 0:
			return token{kind: "invalid escape code", offset: offset}
		default:
			unescaped, rest = append(append(unescaped, text...), jsonUnescapes[rest[1]]), rest[2:]
		}
	}
}

// unicodeEscape reads \uXXXX, or a surrogate pair of them. The size is 0 if there is neither.
func unicodeEscape(s string) (r rune, size int) {
	const one = len(`\uXXXX`)
	unit := func(s string) rune {
		if len(s) >= one && strings.HasPrefix(s, `\u`) {
			if n, err := strconv.ParseUint(s[2:one], 16, 16); err == nil {
				return rune(n)
			}
		}
		return -1
	}
	switch r = unit(s); {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, one
	}
	if r = utf16.DecodeRune(r, unit(s[one:])); r == unicode.ReplacementChar {
		return 0, 0
	}
	return r, 2 * one
}

package sandbox

import (
	"fmt"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// directive is one conversion of string.format, as in C's printf.
type directive struct {
	flags     string
	width     int
	precision int // -1 if none is given
	verb      byte
}

func (m *Machine) format(L *lua.LState) int {
	rest, text := String(L, 1), m.NewText()
	for arg := 1; ; {
		m.Step()
		literal, after, found := strings.Cut(rest, "%")
		if text.Add(literal); !found {
			return Return(L, lua.LString(text.Bytes))
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			text.AddByte('%')
			continue
		}
		if arg++; arg > L.GetTop() {
			ArgError(L, arg, "no value")
		}
		var d directive
		if d, rest = parseDirective(L, rest); d.verb == 'q' {
			quote(&text, String(L, arg))
		} else {
			text.Add(d.apply(L, arg))
		}
	}
}

func parseDirective(L *lua.LState, s string) (d directive, rest string) {
	rest = strings.TrimLeft(s, "-+ #0")
	if d.flags, d.precision = s[:len(s)-len(rest)], -1; len(d.flags) > 5 {
		Raisef(L, "invalid format (repeated flags)")
	}
	number := func() (n int) {
		for digits := 0; rest != "" && isDigit(rest[0]); digits++ {
			if digits == 2 {
				Raisef(L, "invalid format (width or precision too long)")
			}
			n, rest = 10*n+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	if d.width = number(); strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = number()
	}
	if rest == "" {
		Raisef(L, "invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (d directive) apply(L *lua.LState, arg int) string {
	switch d.verb {
	case 's':
		s := String(L, arg)
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		return d.pad(s)
	case 'c':
		return d.pad(string([]byte{byte(Int(L, arg))}))
	case 'd', 'i':
		return fmt.Sprintf(d.inGo('d'), Int(L, arg))
	case 'o', 'u', 'x', 'X':
		n := uint64(Int(L, arg))
		if f := Number(L, arg); f >= 1<<63 && f < 1<<64 {
			n = uint64(f)
		}
		if d.flags = strings.NewReplacer("+", "", " ", "").Replace(d.flags); d.verb == 'u' {
			d.verb = 'd'
		}
		return fmt.Sprintf(d.inGo(d.verb), n)
	case 'e', 'E', 'f', 'g', 'G':
		return d.float(Number(L, arg))
	}
	Raisef(L, "invalid option '%%%c' to 'format'", d.verb)
	return ""
}

func (d directive) float(f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		if d.verb == 'E' || d.verb == 'G' {
			return d.pad(strings.ToUpper(nonFinite(f)))
		}
		return d.pad(nonFinite(f))
	}
	if d.precision < 0 {
		d.precision = 6
	}
	return fmt.Sprintf(d.inGo(d.verb), f)
}

// inGo spells the directive for package fmt, which agrees with C on finite numbers.
func (d directive) inGo(verb byte) string {
	format := "%" + d.flags
	if d.width > 0 {
		format += fmt.Sprint(d.width)
	}
	if d.precision >= 0 {
		format += fmt.Sprint(".", d.precision)
	}
	return format + string(verb)
}

// pad counts bytes, where fmt would count runes.
func (d directive) pad(s string) string {
	padding := strings.Repeat(" ", max(d.width-len(s), 0))
	if strings.Contains(d.flags, "-") {
		return s + padding
	}
	return padding + s
}

func quote(text *Text, s string) {
	text.AddByte('"')
	for i := range len(s) {
		switch b := s[i]; b {
		case 0:
			text.Add(`\000`)
		case '\r':
			text.Add(`\r`)
		case '"', '\\', '\n':
			text.AddByte('\\')
			fallthrough
		default:
			text.AddByte(b)
		}
	}
	text.AddByte('"')
}

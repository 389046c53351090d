package libs

import (
	"iter"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
)

const maxIntegerSize = 32

// structLibrary packs values as C structs, with the sizes and default byte order of amd64.
type structLibrary struct{ *sandbox.Machine }

func (s structLibrary) functions() sandbox.Functions {
	return sandbox.Functions{"pack": s.pack, "unpack": s.unpack, "size": s.size}
}

// field is one value of a format.
type field struct {
	kind      byte
	size      int // 0 for s and c0, whose size is their value's
	alignment int
	bigEndian bool
}

// padding returns the bytes between an offset and the field.
func (f field) padding(offset int) int {
	if f.size == 0 || f.kind == 'c' {
		return 0
	}
	mask := min(f.size, f.alignment) - 1
	return (mask + 1 - offset&mask) & mask
}

// shift returns the place in a number of the field's ith byte, in bits.
func (f field) shift(i int) int {
	if f.bigEndian {
		return 8 * (f.size - 1 - i)
	}
	return 8 * i
}

var fixedSizes = map[byte]int{'b': 1, 'B': 1, 'x': 1, 'h': 2, 'H': 2, 'f': 4, 'l': 8, 'L': 8, 'T': 8, 'd': 8, 's': 0}

// fields yields the fields of the format that is the first argument.
func (s structLibrary) fields(L *lua.LState) iter.Seq[field] {
	format := sandbox.String(L, 1)
	number := func(otherwise int) int {
		rest, n := strings.TrimLeft(format, "0123456789"), int64(0)
		if rest == format {
			return otherwise
		}
		for _, digit := range format[:len(format)-len(rest)] {
			if n = 10*n + int64(digit-'0'); n > math.MaxInt32 {
				sandbox.Raisef(L, "integral size overflow")
			}
		}
		format = rest
		return int(n)
	}
	return func(yield func(field) bool) {
		for f := (field{alignment: 1}); format != ""; {
			s.Step()
			var known bool
			switch f.kind, format = format[0], format[1:]; f.kind {
			case ' ':
				continue
			case '<', '>':
				f.bigEndian = f.kind == '>'
				continue
			case '!':
				if f.alignment = number(8); f.alignment == 0 || f.alignment&(f.alignment-1) != 0 {
					sandbox.Raisef(L, "alignment %d is not a power of 2", f.alignment)
				}
				continue
			case 'c':
				f.size = number(1)
			case 'i', 'I':
				if f.size = number(4); f.size > maxIntegerSize {
					sandbox.Raisef(L, "integral size %d is larger than limit of %d", f.size, maxIntegerSize)
				}
			default:
				if f.size, known = fixedSizes[f.kind]; !known {
					sandbox.ArgError(L, 1, "invalid format option '"+string([]byte{f.kind})+"'")
				}
			}
			if !yield(f) {
				return
			}
		}
	}
}

func (s structLibrary) pack(L *lua.LState) int {
	out, arg := s.NewText(), 1
	L.Push(lua.LNil) // a missing value is called nil, as in Redis
	for f := range s.fields(L) {
		out.Add(strings.Repeat("\x00", f.padding(len(out.Bytes))))
		if f.kind == 'x' {
			out.AddByte(0)
			continue
		}
		if arg++; f.kind != 'c' && f.kind != 's' {
			bits := f.bitsOf(sandbox.Number(L, arg))
			for i := range f.size {
				out.AddByte(byte(bits >> f.shift(i)))
			}
			continue
		}
		text := sandbox.String(L, arg)
		if len(text) < f.size {
			sandbox.ArgError(L, arg+1, "string too short") // Redis names the next argument too
		} else if f.size > 0 {
			text = text[:f.size]
		}
		if out.Add(text); f.kind == 's' {
			out.AddByte(0)
		}
	}
	return sandbox.Return(L, lua.LString(out.Bytes))
}

func (f field) bitsOf(n float64) uint64 {
	switch {
	case f.kind == 'f':
		return uint64(math.Float32bits(float32(n)))
	case f.kind == 'd':
		return math.Float64bits(n)
	case n >= 1<<64:
		return 0
	case n >= 1<<63:
		return uint64(n)
	}
	return uint64(sandbox.Truncate(n))
}

func (f field) numberIn(data string) float64 {
	var bits uint64
	for i := range f.size {
		bits |= uint64(data[i]) << f.shift(i)
	}
	switch unused := 64 - 8*min(f.size, 8); f.kind {
	case 'f':
		return float64(math.Float32frombits(uint32(bits)))
	case 'd':
		return math.Float64frombits(bits)
	case 'b', 'h', 'i', 'l':
		return float64(int64(bits) << unused >> unused)
	}
	return float64(bits)
}

func (s structLibrary) unpack(L *lua.LState) int {
	fields, data, first := s.fields(L), sandbox.String(L, 2), sandbox.OptionalInt(L, 3, 1)
	if first == 0 {
		sandbox.ArgError(L, 3, "offset must be 1 or greater")
	}
	offset, arguments := int(min(uint64(first-1), uint64(len(data)+1))), L.GetTop()
	for f := range fields {
		if offset += f.padding(offset); f.kind == 'c' && f.size == 0 {
			size, ok := sandbox.ToNumber(L.Get(-1))
			if !ok || L.GetTop() == arguments {
				sandbox.Raisef(L, "format 'c0' needs a previous size")
			}
			L.Pop(1)
			f.size = int(min(uint64(sandbox.Truncate(size)), uint64(len(data)+1)))
		}
		if f.size > len(data)-offset {
			sandbox.ArgError(L, 2, "data string too short")
		}
		switch rest := data[offset:]; f.kind {
		case 'x':
		case 'c':
			L.Push(lua.LString(rest[:f.size]))
		case 's':
			text, _, ended := strings.Cut(rest, "\x00")
			if f.size = len(text) + 1; !ended {
				sandbox.Raisef(L, "unfinished string in data")
			}
			L.Push(lua.LString(text))
		default:
			L.Push(lua.LNumber(f.numberIn(rest)))
		}
		offset += f.size
	}
	L.Push(lua.LNumber(offset + 1))
	return L.GetTop() - arguments
}

func (s structLibrary) size(L *lua.LState) int {
	size := 0
	for f := range s.fields(L) {
		if f.kind == 's' {
			sandbox.ArgError(L, 1, "option 's' has no fixed size")
		} else if f.kind == 'c' && f.size == 0 {
			sandbox.ArgError(L, 1, "option 'c0' has no fixed size")
		}
		size += f.padding(size) + f.size
	}
	return sandbox.Return(L, lua.LNumber(size))
}

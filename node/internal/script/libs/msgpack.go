package libs

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
)

// MessagePack's first bytes. Each of the later groups is followed by its wider forms.
const (
	fixMap, fixArray, fixString            = 0x80, 0x90, 0xa0
	packedNil, packedFalse, packedTrue     = 0xc0, 0xc2, 0xc3
	packedFloat32, packedFloat64           = 0xca, 0xcb
	packedUint8, packedInt8, packedString8 = 0xcc, 0xd0, 0xd9
	packedArray16, packedMap16             = 0xdc, 0xde
	negativeFixInt                         = 0xe0
)

const (
	// maxPackDepth is the depth at which a table is packed as nil, as in Redis.
	maxPackDepth   = 16
	maxUnpackDepth = 1000
)

type msgpackLibrary struct{ *sandbox.Machine }

func (p msgpackLibrary) functions() sandbox.Functions {
	return sandbox.Functions{
		"pack":       p.pack,
		"unpack":     func(L *lua.LState) int { return p.unpack(L, 0, 0) },
		"unpack_one": func(L *lua.LState) int { return p.unpack(L, 1, sandbox.OptionalInt(L, 2, 0)) },
		"unpack_limit": func(L *lua.LState) int {
			return p.unpack(L, sandbox.Int(L, 2), sandbox.OptionalInt(L, 3, 0))
		},
	}
}

func (p msgpackLibrary) pack(L *lua.LState) int {
	if L.GetTop() == 0 {
		sandbox.ArgError(L, 0, "MessagePack pack needs input.")
	}
	out := packer{p.Machine, p.NewText()}
	for i := range L.GetTop() {
		out.value(L.Get(i+1), 0)
	}
	return sandbox.Return(L, lua.LString(out.Bytes))
}

type packer struct {
	machine *sandbox.Machine
	sandbox.Text
}

// put adds a first byte, and the low bytes of n with the highest first.
func (p *packer) put(first byte, n uint64, bytes int) {
	p.AddByte(first)
	for i := bytes - 1; i >= 0; i-- {
		p.AddByte(byte(n >> (8 * i)))
	}
}

// putNarrowest uses the first form of a group, starting at so many bytes, that holds n.
func (p *packer) putNarrowest(first byte, n uint64, bytes int) {
	for ; bytes < 8 && n>>(8*bytes) != 0; bytes *= 2 {
		first++
	}
	p.put(first, n, bytes)
}

func (p *packer) value(v lua.LValue, depth int) {
	p.machine.Step()
	switch v := v.(type) {
	case lua.LBool:
		if v {
			p.AddByte(packedTrue)
		} else {
			p.AddByte(packedFalse)
		}
	case lua.LNumber:
		p.number(float64(v))
	case lua.LString:
		if len(v) < 32 {
			p.AddByte(fixString | byte(len(v)))
		} else {
			p.putNarrowest(packedString8, uint64(len(v)), 1)
		}
		p.Add(string(v))
	case *lua.LTable:
		p.table(v, depth)
	default:
		p.AddByte(packedNil)
	}
}

func (p *packer) number(f float64) {
	switch n := sandbox.Truncate(f); {
	case float64(n) != f && float64(float32(f)) == f:
		p.put(packedFloat32, uint64(math.Float32bits(float32(f))), 4)
	case float64(n) != f:
		p.put(packedFloat64, math.Float64bits(f), 8)
	case -32 <= n && n < 128:
		p.AddByte(byte(n))
	case n > 0:
		p.putNarrowest(packedUint8, uint64(n), 1)
	default:
		first, bytes := byte(packedInt8), 1
		for ; n>>(8*bytes-1) != -1; bytes *= 2 {
			first++
		}
		p.put(first, uint64(n), bytes)
	}
}

func (p *packer) table(t *lua.LTable, depth int) {
	if depth == maxPackDepth {
		p.AddByte(packedNil)
		return
	}
	count, highest := survey(p.machine, t)
	isArray := highest == float64(count)
	fixed, wide := byte(fixMap), byte(packedMap16)
	if isArray {
		fixed, wide = fixArray, packedArray16
	}
	if count < 16 {
		p.AddByte(fixed | byte(count))
	} else {
		p.putNarrowest(wide, uint64(count), 2)
	}
	if isArray {
		for i := range count {
			p.value(sandbox.At(t, i+1), depth+1)
		}
		return
	}
	for key, value := range p.machine.Pairs(t) {
		p.value(key, depth+1)
		p.value(value, depth+1)
	}
}

// survey counts a table's fields. It gives the highest key if all are positive integers, and otherwise -1.
func survey(m *sandbox.Machine, t *lua.LTable) (count int, highest float64) {
	for key := range m.Pairs(t) {
		n, _ := key.(lua.LNumber)
		if count++; highest >= 0 && n >= 1 && float64(n) == math.Floor(float64(n)) {
			highest = max(highest, float64(n))
		} else {
			highest = -1
		}
	}
	return count, highest
}

// unpack returns the offset of what is left, or -1, and then up to limit values. With neither a
// limit nor an offset it returns all the values alone.
func (p msgpackLibrary) unpack(L *lua.LState, limit, offset int64) int {
	data, all := sandbox.String(L, 1), limit == 0 && offset == 0
	if offset < 0 || limit < 0 {
		sandbox.Raisef(L, "Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	} else if offset > int64(len(data)) {
		sandbox.Raisef(L, "Start offset %d greater than input length %d.", offset, len(data))
	}
	in := unpacker{p.Machine, L, data[offset:]}
	L.SetTop(1)
	for ; in.rest != "" && (all || limit > 0); limit-- {
		L.Push(in.value(0))
	}
	if all {
		return L.GetTop() - 1
	}
	if L.Replace(1, lua.LNumber(len(data)-len(in.rest))); in.rest == "" {
		L.Replace(1, lua.LNumber(-1))
	}
	return L.GetTop()
}

type unpacker struct {
	machine *sandbox.Machine
	L       *lua.LState
	rest    string
}

func (u *unpacker) take(n uint64) (taken string) {
	if n > uint64(len(u.rest)) {
		sandbox.Raisef(u.L, "Missing bytes in input.")
	}
	taken, u.rest = u.rest[:n], u.rest[n:]
	return taken
}

func (u *unpacker) integer(bytes uint64) (n uint64) {
	for _, b := range []byte(u.take(bytes)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (u *unpacker) value(depth int) lua.LValue {
	if u.machine.Step(); depth > maxUnpackDepth {
		sandbox.Raisef(u.L, "stack overflow (MessagePack data is nested too deeply)")
	}
	switch first := u.integer(1); {
	case first < fixMap || first >= negativeFixInt:
		return lua.LNumber(int8(first))
	case first < fixArray:
		return u.fields(first-fixMap, depth)
	case first < fixString:
		return u.array(first-fixArray, depth)
	case first < packedNil:
		return lua.LString(u.take(first - fixString))
	case first == packedNil:
		return lua.LNil
	case first == packedFalse || first == packedTrue:
		return lua.LBool(first == packedTrue)
	case first == packedFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.integer(4))))
	case first == packedFloat64:
		return lua.LNumber(math.Float64frombits(u.integer(8)))
	case first-packedUint8 < 4:
		return lua.LNumber(int64(u.integer(1 << (first - packedUint8)))) // past 2⁶³ it wraps, as in Redis
	case first-packedInt8 < 4:
		bytes := uint64(1) << (first - packedInt8)
		return lua.LNumber(int64(u.integer(bytes)) << (64 - 8*bytes) >> (64 - 8*bytes))
	case first-packedString8 < 3:
		return lua.LString(u.take(u.integer(1 << (first - packedString8))))
	case first-packedArray16 < 2:
		return u.array(u.integer(2<<(first-packedArray16)), depth)
	case first-packedMap16 < 2:
		return u.fields(u.integer(2<<(first-packedMap16)), depth)
	}
	sandbox.Raisef(u.L, "Bad data format in input.")
	return nil
}

// announcedRoom is the most room that is made on the word of the input.
const announcedRoom = 64

func (u *unpacker) array(n uint64, depth int) *lua.LTable {
	t := sandbox.NewTable(int(min(n, announcedRoom)))
	for i := range n {
		t.RawSetInt(int(i)+1, u.value(depth+1))
	}
	return t
}

func (u *unpacker) fields(n uint64, depth int) *lua.LTable {
	t := sandbox.NewRecord(int(min(n, announcedRoom)))
	for range n {
		u.L.RawSet(t, u.value(depth+1), u.value(depth+1))
	}
	return t
}

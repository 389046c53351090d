// Package listpack encodes and decodes the elements of Redis's listpack format. An element
// is a text or an integer, followed by its own size, so that a run can be read from either end.
package listpack

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// Framing is the size of a listpack's header and end mark.
const Framing = headerSize + 1

const (
	headerSize = 6 // the size in bytes and the number of elements
	endMark    = 0xff
)

// An element's first byte says how it is encoded. Those below text6 are integers themselves.
const (
	text6   = 0x80
	int13   = 0xc0
	text12  = 0xe0
	text32  = 0xf0
	int16LE = 0xf1
	int24LE = 0xf2
	int32LE = 0xf3
	int64LE = 0xf4
)

var integerSizes = [...]int{2, 3, 4, 8} // from int16LE on

// Item is an element's content. A text that spells an integer is kept as one.
type Item struct {
	// Text is nil for an integer.
	Text []byte
	Int  int64
}

// Is reports whether the item stands for a text.
func (i Item) Is(text []byte) bool {
	if i.Text != nil {
		return bytes.Equal(i.Text, text)
	}
	n, ok := resp.ParseInt(text)
	return ok && n == i.Int
}

// AppendInt appends an integer in its shortest form.
func AppendInt(b []byte, n int64) []byte {
	switch {
	case 0 <= n && n < text6:
		return append(b, byte(n), 1)
	case fits(n, 13):
		return append(b, int13|byte(n>>8)&0x1f, byte(n), 2)
	case fits(n, 16):
		return append(b, int16LE, byte(n), byte(n>>8), 3)
	case fits(n, 24):
		return append(b, int24LE, byte(n), byte(n>>8), byte(n>>16), 4)
	case fits(n, 32):
		return append(binary.LittleEndian.AppendUint32(append(b, int32LE), uint32(n)), 5)
	}
	return append(binary.LittleEndian.AppendUint64(append(b, int64LE), uint64(n)), 9)
}

func fits(n int64, bits int) bool { return signExtend(n, bits) == n }

func signExtend(n int64, bits int) int64 { return n << (64 - bits) >> (64 - bits) }

// AppendText appends a text of less than 4 GiB.
func AppendText(b, text []byte) []byte {
	if n, ok := resp.ParseInt(text); ok {
		return AppendInt(b, n)
	}
	start := len(b)
	switch n := len(text); {
	case n < 1<<6:
		b = append(b, text6|byte(n))
	case n < 1<<12:
		b = append(b, text12|byte(n>>8), byte(n))
	default:
		b = binary.LittleEndian.AppendUint32(append(b, text32), uint32(n))
	}
	b = append(b, text...)
	return appendBackLength(b, len(b)-start)
}

// appendBackLength appends a size at seven bits to a byte. All bytes but the first have the top bit set.
func appendBackLength(b []byte, size int) []byte {
	shift := 7 * (backLengthSize(size) - 1)
	b = append(b, byte(size>>shift))
	for shift -= 7; shift >= 0; shift -= 7 {
		b = append(b, byte(size>>shift)|0x80)
	}
	return b
}

// backLengthSize follows Redis, which widens the field one short of each power of 128 but the first.
func backLengthSize(size int) int {
	switch {
	case size < 1<<7:
		return 1
	case size < 1<<14-1:
		return 2
	case size < 1<<21-1:
		return 3
	case size < 1<<28-1:
		return 4
	}
	return 5
}

// measure returns the size of an element's encoding, and its size without the back
// length. It reads five bytes at most.
func measure(element []byte) (encoding, size int) {
	switch first := element[0]; {
	case first < text6:
		return 1, 1
	case first < int13:
		return 1, 1 + int(first&0x3f)
	case first < text12:
		return 1, 2
	case first < text32:
		return 2, 2 + int(first&0x0f)<<8 + int(element[1])
	case first == text32:
		return 5, 5 + int(binary.LittleEndian.Uint32(element[1:]))
	default:
		return 1, 1 + integerSizes[first-int16LE]
	}
}

// Next decodes the element at an offset of a sound run, and returns the offset after it.
func Next(run []byte, at int) (item Item, next int) {
	first := run[at]
	if first < text6 {
		return Item{Int: int64(first)}, at + 2
	}
	encoding, size := measure(run[at:])
	content := run[at+encoding : at+size]
	switch {
	case first >= int16LE:
		var wide [8]byte
		copy(wide[:], content)
		item.Int = signExtend(int64(binary.LittleEndian.Uint64(wide[:])), 8*len(content))
	case int13 <= first && first < text12:
		item.Int = signExtend(int64(first)<<8|int64(content[0]), 13)
	default:
		item.Text = content
	}
	return item, at + size + backLengthSize(size)
}

// Skip returns the offset that lies so many elements further on in a sound run.
func Skip(run []byte, at, elements int) int {
	for range elements {
		_, size := measure(run[at:])
		at += size + backLengthSize(size)
	}
	return at
}

// SkipBack is Skip towards the start.
func SkipBack(run []byte, at, elements int) int {
	for range elements {
		size := 0
		for shift, more := 0, true; more; shift += 7 {
			at--
			size, more = size|int(run[at]&0x7f)<<shift, run[at] >= 0x80
		}
		at -= size
	}
	return at
}

// AppendHeader starts a listpack whose elements have this size and number. AppendEnd must follow them.
func AppendHeader(b []byte, size, elements int) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(Framing+size))
	return binary.LittleEndian.AppendUint16(b, uint16(min(elements, math.MaxUint16)))
}

// AppendEnd ends a listpack.
func AppendEnd(b []byte) []byte { return append(b, endMark) }

// Open checks a whole listpack, and returns its run of elements and their number.
func Open(pack []byte) (run []byte, elements int, sound bool) {
	if len(pack) < Framing || int(binary.LittleEndian.Uint32(pack)) != len(pack) || pack[len(pack)-1] != endMark {
		return nil, 0, false
	}
	run = pack[headerSize : len(pack)-1]
	for rest := run; len(rest) > 0; elements++ {
		var padded [5]byte
		if copy(padded[:], rest); padded[0] > int64LE {
			return nil, 0, false
		}
		_, size := measure(padded[:])
		if size <= 0 || size > len(rest) {
			return nil, 0, false
		}
		if rest, sound = bytes.CutPrefix(rest[size:], appendBackLength(padded[:0], size)); !sound {
			return nil, 0, false
		}
	}
	stated := int(binary.LittleEndian.Uint16(pack[4:]))
	return run, elements, stated == elements || stated == math.MaxUint16
}

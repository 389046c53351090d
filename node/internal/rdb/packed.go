package rdb

import (
	"errors"
	"math"
	"strconv"
)

// maxPackedItems is thousands of times what Redis packs into one string. It bounds the
// memory that a small, well compressed one can claim.
const maxPackedItems = 1 << 22

// cursor walks bytes in memory. Past their end it is damaged and yields zeros.
type cursor struct {
	rest    []byte
	damaged bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.damaged = nil, true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() uint64 { return c.unsigned(1) }

// unsigned reads a little-endian integer of fewer than 8 bytes.
func (c *cursor) unsigned(size uint64) uint64 {
	return uint64(signed(c.take(size))) & (1<<(8*size) - 1)
}

// decimal reads a signed little-endian integer as text.
func (c *cursor) decimal(size uint64) string {
	return strconv.FormatInt(signed(c.take(size)), 10)
}

// entries reads the part that a listpack and a ziplist have in common: a count,
// which stays at its largest value if there are more, the entries, and an end mark.
func (c *cursor) entries(entry func(*cursor) string) (items []string) {
	const endMark = 0xff
	count := int(c.unsigned(2))
	for len(c.rest) > 0 && c.rest[0] != endMark && len(items) < maxPackedItems {
		items = append(items, entry(c))
	}
	if len(c.rest) != 1 || (count != len(items) && count != math.MaxUint16) {
		c.damaged = true
	}
	return items
}

// An unpacker lists the items of a string that holds several.
type unpacker func(blob []byte) ([]string, error)

func unpackIntset(blob []byte) ([]string, error) {
	c := cursor{rest: blob}
	width, count := c.unsigned(4), c.unsigned(4)
	if c.damaged || (width != 2 && width != 4 && width != 8) || width*count != uint64(len(c.rest)) || count > maxPackedItems {
		return nil, errors.New("damaged intset")
	}
	items := make([]string, count)
	for i := range items {
		items[i] = c.decimal(width)
	}
	return items, nil
}

func unpackListpack(blob []byte) ([]string, error) {
	c := cursor{rest: blob}
	size := c.unsigned(4)
	items := c.entries(listpackEntry)
	if c.damaged || size != uint64(len(blob)) {
		return nil, errors.New("damaged listpack")
	}
	return items, nil
}

func listpackEntry(c *cursor) (item string) {
	before := len(c.rest)
	switch first := c.byte(); {
	case first < 0x80:
		item = strconv.FormatUint(first, 10)
	case first < 0xc0:
		item = string(c.take(first & 0x3f))
	case first < 0xe0:
		thirteenBits := int64(first&0x1f<<8 | c.byte())
		item = strconv.FormatInt(thirteenBits<<51>>51, 10)
	case first < 0xf0:
		item = string(c.take(first&0x0f<<8 | c.byte()))
	case first == 0xf0:
		item = string(c.take(c.unsigned(4)))
	case first <= 0xf3:
		item = c.decimal(first - 0xf1 + 2)
	case first == 0xf4:
		item = c.decimal(8)
	default:
		c.damaged = true
	}
	c.take(backLengthSize(before - len(c.rest)))
	return item
}

// backLengthSize is the size of the field in which a listpack entry repeats its
// length, at seven bits to a byte. Redis widens it one short of each power of
// 128 but the first.
func backLengthSize(entry int) uint64 {
	size := uint64(1)
	for _, widerFrom := range [...]int{1 << 7, 1<<14 - 1, 1<<21 - 1, 1<<28 - 1} {
		if entry >= widerFrom {
			size++
		}
	}
	return size
}

func unpackZiplist(blob []byte) ([]string, error) {
	c := cursor{rest: blob}
	size := c.unsigned(4)
	c.take(4) // the offset of the last entry
	items := c.entries(ziplistEntry)
	if c.damaged || size != uint64(len(blob)) {
		return nil, errors.New("damaged ziplist")
	}
	return items, nil
}

var ziplistIntegerSizes = map[uint64]uint64{0xfe: 1, 0xc0: 2, 0xf0: 3, 0xd0: 4, 0xe0: 8}

func ziplistEntry(c *cursor) string {
	if previousLength := c.byte(); previousLength == 0xfe {
		c.take(4)
	}
	switch first := c.byte(); {
	case first < 0x40:
		return string(c.take(first))
	case first < 0x80:
		return string(c.take(first&0x3f<<8 | c.byte()))
	case first == 0x80:
		return string(c.take(c.byte()<<24 | c.byte()<<16 | c.byte()<<8 | c.byte()))
	case first >= 0xf1 && first <= 0xfd:
		return strconv.FormatUint(first-0xf1, 10)
	case ziplistIntegerSizes[first] != 0:
		return c.decimal(ziplistIntegerSizes[first])
	}
	c.damaged = true
	return ""
}

// unpackZipmap reads a hash of Redis 2.4.
func unpackZipmap(blob []byte) (items []string, err error) {
	const wide, endMark = 254, 255
	c := cursor{rest: blob}
	length := func() uint64 {
		n := c.byte()
		if n == wide {
			return c.unsigned(4)
		}
		c.damaged = c.damaged || n == endMark
		return n
	}
	count := c.byte() // which stays at wide if there are more
	for len(c.rest) > 0 && c.rest[0] != endMark && len(items) < maxPackedItems {
		field := c.take(length())
		size, unused := length(), c.byte()
		items = append(items, string(field), string(c.take(size)))
		c.take(unused)
	}
	if c.damaged || len(c.rest) != 1 || count < wide && 2*count != uint64(len(items)) {
		return nil, errors.New("damaged zipmap")
	}
	return items, nil
}

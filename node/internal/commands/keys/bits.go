package keys

import (
	"bytes"
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/bitmap"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var bitCommands = []command.Spec{
	command.Define("getbit", getBit, 3, reads|fast, command.OneKey, "key offset", "Reads one bit of a string."),
	command.Define("setbit", setBit, 4, grows, command.OneKey, "key offset 0|1", "Writes one bit of a string, and answers with the old one."),
	command.Define("bitcount", bitCount, -2, reads, command.OneKey, "key [start end [BYTE|BIT]]", "Counts the set bits of a string."),
	command.Define("bitpos", bitPos, -3, reads, command.OneKey, "key 0|1 [start [end [BYTE|BIT]]]", "Finds the first set or clear bit of a string."),
	command.Define("bitop", bitOp, -4, grows, command.Keys{First: 2, Last: -1, Step: 1}.For(command.Storing), "AND|OR|XOR|NOT destination key [key ...]", "Combines strings bit by bit, and stores the result."),
}

var eventSetBit = keyspace.Event{Class: keyspace.Strings, Name: "setbit"}

// parseBitOffset reads an offset that counts in units of some bits.
func parseBitOffset(c *command.Context, arg []byte, unit int64) (int64, bool) {
	n, ok := resp.ParseInt(arg)
	ok = ok && n >= 0 && n <= math.MaxInt64/2/unit && n*unit/8 < stringLimit(c)
	return n * unit, ok || c.Fail("ERR bit offset is not an integer or out of range")
}

func getBit(c *command.Context) {
	offset, ok := parseBitOffset(c, c.Args[2], 1)
	if !ok {
		return
	}
	if text, _, ok := readText(c, keyspace.ForReading); ok {
		c.Reply.Int(bitmap.Field{Offset: offset, Width: 1}.Get(text))
	}
}

func setBit(c *command.Context) {
	offset, ok := parseBitOffset(c, c.Args[2], 1)
	if !ok {
		return
	}
	bit, ok := resp.ParseInt(c.Args[3])
	if !ok || bit&^1 != 0 {
		c.Fail("ERR bit is not an integer or out of range")
		return
	}
	text, _, ok := readText(c, keyspace.ForWriting)
	if !ok {
		return
	}
	field := bitmap.Field{Offset: offset, Width: 1}
	old := field.Get(text)
	if size := int(bitmap.Bytes(field.End())); old != bit || size > len(text) {
		field.Put(c.DB().EditString(c.Key(), size), bit)
		c.DB().Announce(c.Key(), eventSetBit, c.Args)
	}
	c.Reply.Int(old)
}

// bitRange is a range of a string's bytes or bits.
type bitRange struct {
	indexRange
	ofBits bool
}

var wholeString = bitRange{indexRange: indexRange{0, -1}}

// parseUnit reads what may follow the range's two ends.
func (r *bitRange) parseUnit(c *command.Context, rest [][]byte) (ok bool) {
	if len(rest) == 0 {
		return true
	}
	r.ofBits, ok = either(c, rest[0], "byte", "bit")
	return ok
}

// bitsOf returns the bits, from start up to end, that a string has.
func (r bitRange) bitsOf(text []byte) (start, end int64) {
	if r.ofBits {
		return r.inString(8 * int64(len(text)))
	}
	start, end = r.inString(int64(len(text)))
	return 8 * start, 8 * end
}

func bitCount(c *command.Context) {
	text, found, ok := readText(c, keyspace.ForReading)
	r := wholeString
	switch {
	case !ok || !found || len(c.Args) == 2:
	case len(c.Args) == 4 || len(c.Args) == 5:
		r.indexRange, ok = parseIndexRange(c)
		ok = ok && (r.backwards() || r.parseUnit(c, c.Args[4:]))
	default:
		ok = c.Fail(command.ErrSyntax)
	}
	if r.backwards() {
		text = nil
	}
	if ok {
		start, end := r.bitsOf(text)
		c.Reply.Int(bitmap.Count(text, start, end))
	}
}

func parseBitPosRange(c *command.Context) (r bitRange, ok bool) {
	args := c.Args[3:]
	r, ok = wholeString, len(args) <= 3 || c.Fail(command.ErrSyntax)
	if ok && len(args) > 0 {
		r.first, ok = c.Integer(args[0])
	}
	if ok && len(args) > 1 {
		if ok = r.parseUnit(c, args[2:]); ok {
			r.last, ok = c.Integer(args[1])
		}
	}
	return r, ok
}

func bitPos(c *command.Context) {
	bit, ok := c.Integer(c.Args[2])
	if !ok || bit&^1 != 0 && !c.Fail("ERR The bit argument must be 1 or 0.") {
		return
	}
	text, found, ok := readText(c, keyspace.ForReading)
	if !found {
		c.Reply.Int(-bit) // a missing key is endless zeros
	}
	if !found || !ok {
		return
	}
	r, ok := parseBitPosRange(c)
	if !ok {
		return
	}
	start, end := r.bitsOf(text)
	if open := len(c.Args) < 5; open && start < end {
		end++ // the first of the zeros that follow the string
	}
	position, found := bitmap.Find(text, bit == 1, start, end)
	if !found {
		position = -1
	}
	c.Reply.Int(position)
}

// parseBitOp returns nil for NOT.
func parseBitOp(c *command.Context) (combine func(result, text []byte), ok bool) {
	switch name := c.Args[1]; {
	case command.Is(name, "and"):
		return bitmap.And, true
	case command.Is(name, "or"):
		return bitmap.Or, true
	case command.Is(name, "xor"):
		return bitmap.Xor, true
	case command.Is(name, "not"):
		return nil, len(c.Args) == 4 || c.Fail("ERR BITOP NOT must be called with a single source key.")
	}
	return nil, c.Fail(command.ErrSyntax)
}

func bitOp(c *command.Context) {
	combine, ok := parseBitOp(c)
	if !ok {
		return
	}
	texts := make([][]byte, len(c.Args)-3)
	for i, key := range c.Args[3:] {
		if texts[i], _, ok = readTextOf(c, key, keyspace.ForReading); !ok {
			return
		}
		if len(texts[i]) > len(texts[0]) {
			texts[0], texts[i] = texts[i], texts[0]
		}
	}
	result := bytes.Clone(texts[0]) // the longest
	if combine == nil {
		bitmap.Not(result)
	}
	for _, text := range texts[1:] {
		combine(result, text)
	}
	if db, target := c.DB(), c.Args[2]; len(result) > 0 {
		db.SetString(target, result, keyspace.NoDeadline)
		db.Announce(target, eventSet, c.Args)
	} else if db.Delete(target) {
		db.Announce(target, keyspace.Deleted, c.Args)
	}
	c.Reply.Count(len(result))
}

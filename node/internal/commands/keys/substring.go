package keys

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var substringCommands = []command.Spec{
	command.Define("getrange", getRange, 4, reads, command.OneKey, "key start end", "Reads a part of a string."),
	command.Define("substr", getRange, 4, reads, command.OneKey, "key start end", "Reads a part of a string, as GETRANGE does."),
	command.Define("setrange", setRange, 4, grows, command.OneKey.For(command.Writing), "key offset value", "Overwrites a part of a string, which grows with zero bytes if it must."),
}

// stringLimit returns the size past which a string cannot grow. A log holds writes that were
// accepted, perhaps under a higher limit.
func stringLimit(c *command.Context) int64 {
	if c.Store.Loading() {
		return max(c.Store.Limits.StringBytes, math.MaxInt32)
	}
	return c.Store.Limits.StringBytes
}

// checkGrowth reports whether a string may have some bytes after an offset.
func checkGrowth(c *command.Context, offset int64, added []byte) bool {
	return offset <= stringLimit(c)-int64(len(added)) || c.Fail("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
}

// backwards reports whether both ends count from the end, and are the wrong way round.
func (r indexRange) backwards() bool { return r.first < 0 && r.last < r.first }

// inString is within for the commands on strings, where a last position before the start stands for the start.
func (r indexRange) inString(length int64) (start, end int64) {
	start, end = max(fromEnd(r.first, length), 0), min(max(fromEnd(r.last, length), 0), length-1)+1
	return min(start, end), end
}

func getRange(c *command.Context) {
	r, ok := parseIndexRange(c)
	if !ok {
		return
	}
	if text, _, ok := readText(c, keyspace.ForReading); ok && r.backwards() {
		c.Reply.Bulk(nil)
	} else if ok {
		start, end := r.inString(int64(len(text)))
		c.Reply.Bulk(text[start:end])
	}
}

func setRange(c *command.Context) {
	offset, ok := c.Integer(c.Args[2])
	if !ok || offset < 0 && !c.Fail("ERR offset is out of range") {
		return
	}
	text, _, ok := readText(c, keyspace.ForWriting)
	part := c.Args[3]
	if !ok || len(part) > 0 && !checkGrowth(c, offset, part) {
		return
	}
	if len(part) > 0 {
		text = c.DB().EditString(c.Key(), int(offset)+len(part))
		copy(text[offset:], part)
		c.DB().Announce(c.Key(), keyspace.Event{Class: keyspace.Strings, Name: "setrange"}, c.Args)
	}
	c.Reply.Count(len(text))
}

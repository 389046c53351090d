package streams

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var rangeCommands = []command.Spec{
	command.Define("xlen", xlen, 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Counts a stream's entries."),
	command.Define("xrange", xrange, -4, reads, command.OneKey,
		"key start end [COUNT count]", "Returns the entries between two IDs, the oldest first."),
	command.Define("xrevrange", xrevrange, -4, reads, command.OneKey,
		"key end start [COUNT count]", "Returns the entries between two IDs, the newest first."),
}

func xlen(c *command.Context) {
	if s, ok := open(c, c.Key(), keyspace.ForReading); s != nil {
		c.Reply.Count(s.Len())
	} else if ok {
		c.Reply.Count(0)
	}
}

func xrange(c *command.Context)    { readRange(c, c.Args[2], c.Args[3], false) }
func xrevrange(c *command.Context) { readRange(c, c.Args[3], c.Args[2], true) }

func readRange(c *command.Context, start, end []byte, reverse bool) {
	span, ok := parseSpan(c, start, end)
	limit := math.MaxInt
	for rest := c.Args[4:]; ok && len(rest) > 0; rest = rest[2:] {
		if len(rest) < 2 || !command.Is(rest[0], "count") {
			c.Fail(command.ErrSyntax)
			return
		}
		limit, ok = parseCount(c, rest[1])
	}
	if !ok {
		return
	}
	switch s, ok := open(c, c.Key(), keyspace.ForReading); {
	case !ok:
	case s == nil:
		c.Reply.Array(0)
	case limit == 0:
		c.Reply.NullArray()
	default:
		replyRange(c, s.Stream, span, reverse, s.Count(span, reverse, limit))
	}
}

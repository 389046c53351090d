package keys

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/lcs"
)

var lcsCommands = []command.Spec{
	command.Define("lcs", commonSubsequence, -3, reads, command.TwoKeys, "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]", "Finds the longest common subsequence of two strings."),
}

type lcsOptions struct {
	length, indexes, matchLengths bool
	shortest                      int64
}

func parseLCSOptions(c *command.Context) (o lcsOptions, ok bool) {
	for args := c.Args[3:]; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case command.Is(arg, "len"):
			o.length = true
		case command.Is(arg, "idx"):
			o.indexes = true
		case command.Is(arg, "withmatchlen"):
			o.matchLengths = true
		case command.Is(arg, "minmatchlen") && len(args) > 1:
			args = args[1:]
			if o.shortest, ok = c.Integer(args[0]); !ok {
				return o, false
			}
		default:
			return o, c.Fail(command.ErrSyntax)
		}
	}
	return o, !o.length || !o.indexes || c.Fail("ERR If you want both the length and indexes, please just use IDX.")
}

func commonSubsequence(c *command.Context) {
	a, _, aFits := lookupText(c, c.Args[1], keyspace.ForReading)
	b, _, bFits := lookupText(c, c.Args[2], keyspace.ForReading)
	if !aFits || !bFits {
		c.Fail("ERR The specified keys must contain string values")
		return
	}
	o, ok := parseLCSOptions(c)
	if !ok {
		return
	}
	if lcs.Memory(len(a), len(b)) > c.Store.Limits.StringBytes {
		c.Fail("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
		return
	}
	matches := lcs.Find(a, b)
	var common []byte
	for _, m := range slices.Backward(matches) {
		common = append(common, a[m.A:][:m.Length]...)
	}
	switch {
	case o.indexes:
		c.Reply.Map(2)
		c.Reply.BulkString("matches")
		o.replyMatches(c, matches)
		c.Reply.IntField("len", int64(len(common)))
	case o.length:
		c.Reply.Count(len(common))
	default:
		c.Reply.Bulk(common)
	}
}

func (o lcsOptions) replyMatches(c *command.Context, matches []lcs.Match) {
	matches = slices.DeleteFunc(matches, func(m lcs.Match) bool { return int64(m.Length) < o.shortest })
	parts := 2
	if o.matchLengths {
		parts++
	}
	c.Reply.Array(len(matches))
	for _, m := range matches {
		c.Reply.Array(parts)
		for _, start := range [...]int{m.A, m.B} {
			c.Reply.Array(2)
			c.Reply.Count(start)
			c.Reply.Count(start + m.Length - 1)
		}
		if o.matchLengths {
			c.Reply.Count(m.Length)
		}
	}
}

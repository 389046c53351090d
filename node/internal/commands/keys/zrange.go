package keys

import (
	"bytes"
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/ranked"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var rangeCommands = []command.Spec{
	command.Define("zcount", zcount, 4, reads|fast, command.OneKey, "key min max", "Counts the members between two scores."),
	command.Define("zrange", zrange(byRank), -4, reads, command.OneKey, "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", "Reads the members between two ranks, scores or names."),
	command.Define("zrangebyscore", zrange(byScore), -4, reads, command.OneKey, "key min max [WITHSCORES] [LIMIT offset count]", "Reads the members between two scores."),
	command.Define("zremrangebyscore", zremRangeByScore, 4, writes, command.OneKey, "key min max", "Removes the members between two scores."),
}

// measure is what the ends of a range are given in.
type measure uint8

const (
	byRank measure = iota
	byScore
	byName
)

// cut is a place in a sorted set. It reports whether an item lies below it.
type cut func(ranked.Item) bool

// scoreCut reads one end of a range of scores. Like C's strtod it skips leading
// spaces, takes an empty text for 0, and rounds what a double cannot hold.
func scoreCut(arg []byte, upper bool) (cut, bool) {
	arg, exclusive := bytes.CutPrefix(arg, []byte("("))
	score, _, ok := parseDouble(bytes.TrimLeft(arg, " \t\n\v\f\r"))
	return func(item ranked.Item) bool {
		return item.Score < score || item.Score == score && upper != exclusive
	}, ok || len(arg) == 0
}

func nameCut(arg []byte, upper bool) (cut, bool) {
	if len(arg) == 0 {
		return nil, false
	}
	mark, name := arg[0], string(arg[1:])
	if mark == '+' || mark == '-' {
		return func(ranked.Item) bool { return mark == '+' }, name == ""
	}
	return func(item ranked.Item) bool {
		return item.Member < name || item.Member == name && upper != (mark == '(')
	}, mark == '(' || mark == '['
}

// span is the members of ranks start up to end.
type span struct {
	zset       *keyspace.SortedSet
	start, end int
}

func (s span) len() int { return s.end - s.start }

// spanBetween opens a sorted set and finds the members between two scores or names.
func spanBetween(c *command.Context, low, high []byte, by measure, access keyspace.Access) (span, bool) {
	parse, complaint := scoreCut, "ERR min or max is not a float"
	if by == byName {
		parse, complaint = nameCut, "ERR min or max not valid string range item"
	}
	lower, validLower := parse(low, false)
	upper, validUpper := parse(high, true)
	if !validLower || !validUpper {
		return span{}, c.Fail(complaint)
	}
	zset, ok := open[keyspace.SortedSet](c, access)
	if !ok {
		return span{}, false
	}
	start := zset.Count(lower)
	return span{zset, start, max(start, zset.Count(upper))}, true
}

func zcount(c *command.Context) {
	if s, ok := spanBetween(c, c.Args[2], c.Args[3], byScore, keyspace.ForReading); ok {
		c.Reply.Count(s.len())
	}
}

func zremRangeByScore(c *command.Context) {
	s, ok := spanBetween(c, c.Args[2], c.Args[3], byScore, keyspace.ForWriting)
	if !ok {
		return
	}
	if s.len() > 0 {
		s.zset.RemoveRange(s.start, s.end)
		commit(c, s.zset, keyspace.SortedSets, "zremrangebyscore")
	}
	c.Reply.Count(s.len())
}

type rangeOptions struct {
	by                  measure
	reverse, withScores bool
	offset, limit       int64
}

// rangeOptions lets only a range that is by rank to begin with choose its measure and direction.
func parseRangeOptions(c *command.Context, by measure) (o rangeOptions, ok bool) {
	o, ok = rangeOptions{by: by, limit: -1}, true
	for args := c.Args[4:]; ok && len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "withscores"):
			o.withScores = true
		case command.Is(args[0], "limit") && len(args) > 2:
			if o.offset, ok = c.Integer(args[1]); ok {
				o.limit, ok = c.Integer(args[2])
			}
			args = args[2:]
		case command.Is(args[0], "rev") && by == byRank && !o.reverse:
			o.reverse = true
		case command.Is(args[0], "byscore") && o.by == byRank:
			o.by = byScore
		case command.Is(args[0], "bylex") && o.by == byRank:
			o.by = byName
		default:
			ok = c.Fail(command.ErrSyntax)
		}
	}
	switch {
	case !ok:
	case o.by == byRank && o.limit != -1:
		ok = c.Fail(command.ErrSyntax + ", LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case o.by == byName && o.withScores:
		ok = c.Fail(command.ErrSyntax + ", WITHSCORES not supported in combination with BYLEX")
	}
	return o, ok
}

// selectRange finds the members of a range, with ranks that count in its direction.
func selectRange(c *command.Context, o rangeOptions) (s span, ok bool) {
	if o.by == byRank {
		ranks, ok := parseIndexRange(c)
		if ok {
			s.zset, ok = open[keyspace.SortedSet](c, keyspace.ForReading)
		}
		if ok {
			s.start, s.end = ranks.within(s.zset.Len())
		}
		return s, ok
	}
	low, high := c.Args[2], c.Args[3]
	if o.reverse {
		low, high = high, low
	}
	if s, ok = spanBetween(c, low, high, o.by, keyspace.ForReading); !ok {
		return s, false
	}
	if o.reverse {
		s.start, s.end = s.zset.Len()-s.end, s.zset.Len()-s.start
	}
	if o.offset < 0 || o.offset > int64(s.len()) {
		o.offset = int64(s.len())
	}
	s.start += int(o.offset)
	if o.limit >= 0 && o.limit < int64(s.len()) {
		s.end = s.start + int(o.limit)
	}
	return s, true
}

func zrange(by measure) command.Handler {
	return func(c *command.Context) {
		o, ok := parseRangeOptions(c, by)
		if !ok {
			return
		}
		s, ok := selectRange(c, o)
		if !ok {
			return
		}
		items := s.zset.Range(s.start, s.end, o.reverse)
		if o.withScores {
			replyScored(c, s.len(), items, true)
			return
		}
		c.Reply.Array(s.len())
		for item := range items {
			c.Reply.BulkString(item.Member)
		}
	}
}

// replyScored gives n members with their scores. They form pairs only in RESP3.
func replyScored(c *command.Context, n int, items iter.Seq[ranked.Item], paired bool) {
	if paired = paired && c.Reply.Version() == resp.RESP3; paired {
		c.Reply.Array(n)
	} else {
		c.Reply.Array(2 * n)
	}
	for item := range items {
		if paired {
			c.Reply.Array(2)
		}
		c.Reply.BulkString(item.Member)
		c.Reply.Double(item.Score)
	}
}

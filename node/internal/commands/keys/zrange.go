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
	command.Define("zcount", zcount(byScore), 4, reads|fast, command.OneKey, "key min max", "Counts the members between two scores."),
	command.Define("zlexcount", zcount(byName), 4, reads|fast, command.OneKey, "key min max", "Counts the members between two names."),
	command.Define("zrange", zrange(rangeOptions{free: true}), -4, reads, command.OneKey, "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", "Reads the members between two ranks, scores or names."),
	command.Define("zrangestore", zrangeStore, -5, grows, command.TwoKeys.For(command.Storing), "destination key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]", "Stores the members between two ranks, scores or names."),
	command.Define("zrevrange", zrange(rangeOptions{reverse: true}), -4, reads, command.OneKey, "key start stop [WITHSCORES]", "Reads the members between two ranks, from the highest."),
	command.Define("zrangebyscore", zrange(rangeOptions{by: byScore}), -4, reads, command.OneKey, "key min max [WITHSCORES] [LIMIT offset count]", "Reads the members between two scores."),
	command.Define("zrevrangebyscore", zrange(rangeOptions{by: byScore, reverse: true}), -4, reads, command.OneKey, "key max min [WITHSCORES] [LIMIT offset count]", "Reads the members between two scores, from the highest."),
	command.Define("zrangebylex", zrange(rangeOptions{by: byName}), -4, reads, command.OneKey, "key min max [LIMIT offset count]", "Reads the members between two names."),
	command.Define("zrevrangebylex", zrange(rangeOptions{by: byName, reverse: true}), -4, reads, command.OneKey, "key max min [LIMIT offset count]", "Reads the members between two names, from the last."),
	command.Define("zremrangebyrank", zremRange("zremrangebyrank", byRank), 4, writes, command.OneKey.For(command.Writing), "key start stop", "Removes the members between two ranks."),
	command.Define("zremrangebyscore", zremRange("zremrangebyscore", byScore), 4, writes, command.OneKey.For(command.Writing), "key min max", "Removes the members between two scores."),
	command.Define("zremrangebylex", zremRange("zremrangebylex", byName), 4, writes, command.OneKey.For(command.Writing), "key min max", "Removes the members between two names."),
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

// spanBetween opens a sorted set and finds the members between two ranks, scores or names.
func spanBetween(c *command.Context, key, low, high []byte, by measure, access keyspace.Access) (span, bool) {
	if by == byRank {
		return spanOfRanks(c, key, low, high, access)
	}
	parse, complaint := scoreCut, "ERR min or max is not a float"
	if by == byName {
		parse, complaint = nameCut, "ERR min or max not valid string range item"
	}
	lower, validLower := parse(low, false)
	upper, validUpper := parse(high, true)
	if !validLower || !validUpper {
		return span{}, c.Fail(complaint)
	}
	zset, ok := openKey[keyspace.SortedSet](c, key, access)
	if !ok {
		return span{}, false
	}
	start := zset.Count(lower)
	return span{zset, start, max(start, zset.Count(upper))}, true
}

func spanOfRanks(c *command.Context, key, first, last []byte, access keyspace.Access) (s span, ok bool) {
	ranks, ok := parseIndexes(c, first, last)
	if ok {
		s.zset, ok = openKey[keyspace.SortedSet](c, key, access)
	}
	if ok {
		s.start, s.end = ranks.within(s.zset.Len())
	}
	return s, ok
}

func zcount(by measure) command.Handler {
	return func(c *command.Context) {
		if s, ok := spanBetween(c, c.Key(), c.Args[2], c.Args[3], by, keyspace.ForReading); ok {
			c.Reply.Count(s.len())
		}
	}
}

func zremRange(event string, by measure) command.Handler {
	return func(c *command.Context) {
		s, ok := spanBetween(c, c.Key(), c.Args[2], c.Args[3], by, keyspace.ForWriting)
		if !ok {
			return
		}
		if s.len() > 0 {
			s.zset.RemoveRange(s.start, s.end)
			commit(c, s.zset, keyspace.SortedSets, event)
		}
		c.Reply.Count(s.len())
	}
}

type rangeOptions struct {
	by                  measure
	reverse, withScores bool
	free                bool // the call may choose its measure and direction
	stores              bool
	offset, limit       int64
}

// parse adds a call's options to those that its command implies.
func (o *rangeOptions) parse(c *command.Context, args [][]byte) (ok bool) {
	for o.limit, ok = -1, true; ok && len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "withscores") && !o.stores:
			o.withScores = true
		case command.Is(args[0], "limit") && len(args) > 2:
			if o.offset, ok = c.Integer(args[1]); ok {
				o.limit, ok = c.Integer(args[2])
			}
			args = args[2:]
		case command.Is(args[0], "rev") && o.free && !o.reverse:
			o.reverse = true
		case command.Is(args[0], "byscore") && o.free && o.by == byRank:
			o.by = byScore
		case command.Is(args[0], "bylex") && o.free && o.by == byRank:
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
	return ok
}

// selectRange reads a key, two ends and options. The ranks that it finds count in the range's direction.
func selectRange(c *command.Context, args [][]byte, o *rangeOptions) (s span, ok bool) {
	if !o.parse(c, args[3:]) {
		return s, false
	}
	low, high := args[1], args[2]
	if o.reverse && o.by != byRank {
		low, high = high, low
	}
	if s, ok = spanBetween(c, args[0], low, high, o.by, keyspace.ForReading); !ok || o.by == byRank {
		return s, ok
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

func zrange(preset rangeOptions) command.Handler {
	return func(c *command.Context) {
		o := preset
		if s, ok := selectRange(c, c.Args[1:], &o); ok {
			replyItems(c, s.len(), s.zset.Range(s.start, s.end, o.reverse), o.withScores)
		}
	}
}

func zrangeStore(c *command.Context) {
	o := rangeOptions{free: true, stores: true}
	if s, ok := selectRange(c, c.Args[2:], &o); ok {
		if o.reverse {
			s.start, s.end = s.zset.Len()-s.end, s.zset.Len()-s.start
		}
		storeItems(c, s.zset.Range(s.start, s.end, false), "zrangestore")
	}
}

func storeItems(c *command.Context, items iter.Seq[ranked.Item], event string) {
	result := new(keyspace.SortedSet)
	for item := range items {
		result.Set([]byte(item.Member), item.Score)
	}
	storeResult(c, result, keyspace.SortedSets, event)
}

func replyItems(c *command.Context, n int, items iter.Seq[ranked.Item], withScores bool) {
	if withScores {
		replyScored(c, n, items, c.Reply.Version() == resp.RESP3)
		return
	}
	c.Reply.Array(n)
	for item := range items {
		c.Reply.BulkString(item.Member)
	}
}

// replyScored gives n members with their scores, as an array of pairs or a flat one.
func replyScored(c *command.Context, n int, items iter.Seq[ranked.Item], paired bool) {
	if paired {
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

package keys

import (
	"bytes"
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var listCommands = []command.Spec{
	command.Define("lpush", push("lpush", keyspace.Head), -3, grows|fast, command.OneKey.For(command.Writing), "key item [item ...]", "Adds items at the head of a list."),
	command.Define("rpush", push("rpush", keyspace.Tail), -3, grows|fast, command.OneKey.For(command.Writing), "key item [item ...]", "Adds items at the tail of a list."),
	command.Define("lpushx", pushIfPresent("lpush", keyspace.Head), -3, grows|fast, command.OneKey.For(command.Writing), "key item [item ...]", "Adds items at the head of a list that exists."),
	command.Define("rpushx", pushIfPresent("rpush", keyspace.Tail), -3, grows|fast, command.OneKey.For(command.Writing), "key item [item ...]", "Adds items at the tail of a list that exists."),
	command.Define("linsert", linsert, 5, grows, command.OneKey.For(command.Writing), "key BEFORE|AFTER pivot item", "Adds an item next to the first copy of another."),
	command.Define("lpos", lpos, -3, reads, command.OneKey, "key item [RANK rank] [COUNT count] [MAXLEN length]", "Finds the positions of an item in a list."),
	command.Define("lrange", lrange, 4, reads, command.OneKey, "key start stop", "Reads the items between two positions of a list."),
	command.Define("llen", length[keyspace.List], 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Counts the items of a list."),
	command.Define("lindex", lindex, 3, reads, command.OneKey, "key index", "Reads the item at a position of a list."),
	command.Define("lset", lset, 4, grows, command.OneKey.For(command.Writing), "key index item", "Replaces the item at a position of a list."),
	command.Define("lrem", lrem, 4, writes, command.OneKey.For(command.Writing), "key count item", "Removes copies of an item from a list."),
	command.Define("ltrim", ltrim, 4, writes, command.OneKey.For(command.Writing), "key start stop", "Cuts a list down to the items between two positions."),
}

func push(event string, end keyspace.End) command.Handler {
	return func(c *command.Context) {
		if list, ok := open[keyspace.List](c, keyspace.ForWriting); ok {
			pushItems(c, list, end, event)
		}
	}
}

func pushIfPresent(event string, end keyspace.End) command.Handler {
	return func(c *command.Context) {
		switch list, ok := open[keyspace.List](c, keyspace.ForWriting); {
		case !ok:
		case list.Len() == 0:
			c.Reply.Count(0)
		default:
			pushItems(c, list, end, event)
		}
	}
}

func pushItems(c *command.Context, list *keyspace.List, end keyspace.End, event string) {
	for _, item := range c.Args[2:] {
		list.Push(end, item)
	}
	commit(c, list, keyspace.Lists, event)
	c.Reply.Count(list.Len())
}

// listRange opens a list and resolves the two positions that follow its key.
func listRange(c *command.Context, access keyspace.Access) (list *keyspace.List, start, end int, ok bool) {
	positions, ok := parseIndexRange(c)
	if ok {
		list, ok = open[keyspace.List](c, access)
	}
	if ok {
		start, end = positions.within(list.Len())
	}
	return list, start, end, ok
}

func lrange(c *command.Context) {
	if list, start, end, ok := listRange(c, keyspace.ForReading); ok {
		c.Reply.Array(end - start)
		for item := range list.Range(start, end) {
			c.Reply.Bulk(item)
		}
	}
}

func ltrim(c *command.Context) {
	list, start, end, ok := listRange(c, keyspace.ForWriting)
	if !ok {
		return
	}
	// For Redis a trim is a write even if it cuts nothing.
	if list.Len() > 0 {
		list.Drop(keyspace.Tail, list.Len()-end)
		list.Drop(keyspace.Head, start)
		commit(c, list, keyspace.Lists, "ltrim")
	}
	c.Reply.OK()
}

// parsePosition reads the index that follows the key.
func parsePosition(c *command.Context, list *keyspace.List) (i int, inside, ok bool) {
	index, ok := c.Integer(c.Args[2])
	start, end := indexRange{index, index}.within(list.Len())
	return start, start < end, ok
}

func lindex(c *command.Context) {
	list, ok := open[keyspace.List](c, keyspace.ForReading)
	if !ok {
		return
	}
	if list.Len() == 0 {
		c.Reply.Null()
		return
	}
	switch i, inside, ok := parsePosition(c, list); {
	case !ok:
	case inside:
		c.Reply.Bulk(list.At(i))
	default:
		c.Reply.Null()
	}
}

func lset(c *command.Context) {
	list, ok := open[keyspace.List](c, keyspace.ForWriting)
	if !ok {
		return
	}
	if list.Len() == 0 {
		c.Fail(errNoKey)
		return
	}
	switch i, inside, ok := parsePosition(c, list); {
	case !ok:
	case inside:
		list.Set(i, c.Args[3])
		commit(c, list, keyspace.Lists, "lset")
		c.Reply.OK()
	default:
		c.Fail("ERR index out of range")
	}
}

func lrem(c *command.Context) {
	count, ok := c.Integer(c.Args[2])
	if !ok {
		return
	}
	list, ok := open[keyspace.List](c, keyspace.ForWriting)
	if !ok {
		return
	}
	from, limit := keyspace.Head, uint64(count)
	if count < 0 {
		from, limit = keyspace.Tail, -limit
	}
	removed := list.Remove(from, c.Args[3], limit)
	if removed > 0 {
		commit(c, list, keyspace.Lists, "lrem")
	}
	c.Reply.Count(removed)
}

func linsert(c *command.Context) {
	after, ok := either(c, c.Args[2], "before", "after")
	if !ok {
		return
	}
	list, ok := open[keyspace.List](c, keyspace.ForWriting)
	if !ok {
		return
	}
	if list.Len() == 0 {
		c.Reply.Count(0)
		return
	}
	found := search{rank: 1, count: 1}.in(list, c.Args[3])
	if len(found) == 0 {
		c.Reply.Count(-1)
		return
	}
	if after {
		found[0]++
	}
	list.Insert(found[0], c.Args[4])
	commit(c, list, keyspace.Lists, "linsert")
	c.Reply.Count(list.Len())
}

// search is the options of LPOS. A count or maxLength of 0 is no limit.
type search struct {
	rank, count, maxLength int64
	counted                bool
}

func parseSearch(c *command.Context) (s search, ok bool) {
	s, ok = search{rank: 1, count: 1}, true
	for args := c.Args[3:]; ok && len(args) > 0; args = args[2:] {
		switch {
		case len(args) == 1:
			return s, c.Fail(command.ErrSyntax)
		case command.Is(args[0], "rank"):
			s.rank, ok = integerBetween(c, args[1], -math.MaxInt64, math.MaxInt64)
			ok = ok && (s.rank != 0 || c.Fail("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list"))
		case command.Is(args[0], "count"):
			s.count, ok = integerFrom(c, args[1], 0, "ERR COUNT can't be negative")
			s.counted = true
		case command.Is(args[0], "maxlen"):
			s.maxLength, ok = integerFrom(c, args[1], 0, "ERR MAXLEN can't be negative")
		default:
			return s, c.Fail(command.ErrSyntax)
		}
	}
	return s, ok
}

func (s search) in(list *keyspace.List, item []byte) (positions []int) {
	from, skip := keyspace.Head, s.rank-1
	if s.rank < 0 {
		from, skip = keyspace.Tail, -s.rank-1
	}
	for distance, candidate := range list.From(from) {
		switch {
		case s.maxLength > 0 && int64(distance) == s.maxLength:
			return positions
		case !bytes.Equal(candidate, item):
			continue
		case skip > 0:
			skip--
			continue
		case from == keyspace.Tail:
			distance = list.Len() - 1 - distance
		}
		if positions = append(positions, distance); int64(len(positions)) == s.count {
			break
		}
	}
	return positions
}

func lpos(c *command.Context) {
	s, ok := parseSearch(c)
	if !ok {
		return
	}
	list, ok := open[keyspace.List](c, keyspace.ForReading)
	if !ok {
		return
	}
	positions := s.in(list, c.Args[2])
	if s.counted {
		c.Reply.Array(len(positions))
	} else if len(positions) == 0 {
		c.Reply.Null()
	}
	for _, position := range positions {
		c.Reply.Count(position)
	}
}

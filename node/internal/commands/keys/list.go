package keys

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var listCommands = []command.Spec{
	command.Define("lpush", push("lpush", keyspace.Head), -3, grows|fast, command.OneKey, "key item [item ...]", "Adds items at the head of a list."),
	command.Define("rpush", push("rpush", keyspace.Tail), -3, grows|fast, command.OneKey, "key item [item ...]", "Adds items at the tail of a list."),
	command.Define("lpop", pop("lpop", keyspace.Head), -2, writes|fast, command.OneKey, "key [count]", "Takes items from the head of a list."),
	command.Define("rpop", pop("rpop", keyspace.Tail), -2, writes|fast, command.OneKey, "key [count]", "Takes items from the tail of a list."),
	command.Define("lrange", lrange, 4, reads, command.OneKey, "key start stop", "Reads the items between two positions of a list."),
	command.Define("llen", length[keyspace.List], 2, reads|fast, command.OneKey, "key", "Counts the items of a list."),
	command.Define("lindex", lindex, 3, reads, command.OneKey, "key index", "Reads the item at a position of a list."),
	command.Define("lset", lset, 4, grows, command.OneKey, "key index item", "Replaces the item at a position of a list."),
	command.Define("lrem", lrem, 4, writes, command.OneKey, "key count item", "Removes copies of an item from a list."),
	command.Define("ltrim", ltrim, 4, writes, command.OneKey, "key start stop", "Cuts a list down to the items between two positions."),
}

func push(name string, end keyspace.End) command.Handler {
	return func(c *command.Context) {
		if list, ok := open[keyspace.List](c, keyspace.ForWriting); ok {
			for _, item := range c.Args[2:] {
				list.Push(end, item)
			}
			commit(c, list, keyspace.Lists, name)
			c.Reply.Count(list.Len())
		}
	}
}

func pop(name string, end keyspace.End) command.Handler {
	return func(c *command.Context) {
		if len(c.Args) > 3 {
			c.Fail(command.ErrArity(name))
			return
		}
		count, counted, ok := parsePopCount(c)
		if !ok {
			return
		}
		list, ok := open[keyspace.List](c, keyspace.ForWriting)
		if !ok {
			return
		}
		count = min(count, int64(list.Len()))
		switch {
		case list.Len() == 0 && counted:
			c.Reply.NullArray()
		case list.Len() == 0:
			c.Reply.Null()
		case counted:
			c.Reply.Array(int(count))
		}
		for range count {
			c.Reply.BulkString(list.Pop(end))
		}
		if count > 0 {
			commit(c, list, keyspace.Lists, name)
		}
	}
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
			c.Reply.BulkString(item)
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
		for list.Len() > end {
			list.Pop(keyspace.Tail)
		}
		for range start {
			list.Pop(keyspace.Head)
		}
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
		c.Reply.BulkString(list.At(i))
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

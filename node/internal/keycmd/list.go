package keycmd

import "github.com/grapevine-pubsub/grapevine/node/internal/keyspace"

var listCommands = []row{
	{"lpush", push("lpush", keyspace.Head), -3, grows | fast, oneKey, "key item [item ...]", "Adds items at the head of a list."},
	{"rpush", push("rpush", keyspace.Tail), -3, grows | fast, oneKey, "key item [item ...]", "Adds items at the tail of a list."},
	{"lpop", pop("lpop", keyspace.Head), -2, writes | fast, oneKey, "key [count]", "Takes items from the head of a list."},
	{"rpop", pop("rpop", keyspace.Tail), -2, writes | fast, oneKey, "key [count]", "Takes items from the tail of a list."},
	{"lrange", lrange, 4, reads, oneKey, "key start stop", "Reads the items between two positions of a list."},
	{"llen", length[keyspace.List], 2, reads | fast, oneKey, "key", "Counts the items of a list."},
	{"lindex", lindex, 3, reads, oneKey, "key index", "Reads the item at a position of a list."},
	{"lset", lset, 4, grows, oneKey, "key index item", "Replaces the item at a position of a list."},
	{"lrem", lrem, 4, writes, oneKey, "key count item", "Removes copies of an item from a list."},
	{"ltrim", ltrim, 4, writes, oneKey, "key start stop", "Cuts a list down to the items between two positions."},
}

func push(name string, end keyspace.End) func(*Call) {
	return func(c *Call) {
		if list, ok := open[keyspace.List](c, keyspace.ForWriting); ok {
			for _, item := range c.Args[2:] {
				list.Push(end, item)
			}
			c.commit(list, keyspace.Lists, name)
			c.count(list.Len())
		}
	}
}

func pop(name string, end keyspace.End) func(*Call) {
	return func(c *Call) {
		if len(c.Args) > 3 {
			c.failArity(name)
			return
		}
		count, counted, ok := c.popCount()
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
			c.commit(list, keyspace.Lists, name)
		}
	}
}

// listRange opens a list and resolves the two positions that follow its key.
func (c *Call) listRange(access keyspace.Access) (list *keyspace.List, start, end int, ok bool) {
	positions, ok := c.indexRange()
	if ok {
		list, ok = open[keyspace.List](c, access)
	}
	if ok {
		start, end = positions.within(list.Len())
	}
	return list, start, end, ok
}

func lrange(c *Call) {
	if list, start, end, ok := c.listRange(keyspace.ForReading); ok {
		c.Reply.Array(end - start)
		for item := range list.Range(start, end) {
			c.Reply.BulkString(item)
		}
	}
}

func ltrim(c *Call) {
	list, start, end, ok := c.listRange(keyspace.ForWriting)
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
		c.commit(list, keyspace.Lists, "ltrim")
	}
	c.ok()
}

// position reads the index that follows the key.
func (c *Call) position(list *keyspace.List) (i int, inside, ok bool) {
	index, ok := c.integer(c.Args[2])
	start, end := indexRange{index, index}.within(list.Len())
	return start, start < end, ok
}

func lindex(c *Call) {
	list, ok := open[keyspace.List](c, keyspace.ForReading)
	if !ok {
		return
	}
	if list.Len() == 0 {
		c.Reply.Null()
		return
	}
	switch i, inside, ok := c.position(list); {
	case !ok:
	case inside:
		c.Reply.BulkString(list.At(i))
	default:
		c.Reply.Null()
	}
}

func lset(c *Call) {
	list, ok := open[keyspace.List](c, keyspace.ForWriting)
	if !ok {
		return
	}
	if list.Len() == 0 {
		c.fail(errNoKey)
		return
	}
	switch i, inside, ok := c.position(list); {
	case !ok:
	case inside:
		list.Set(i, c.Args[3])
		c.commit(list, keyspace.Lists, "lset")
		c.ok()
	default:
		c.fail("ERR index out of range")
	}
}

func lrem(c *Call) {
	count, ok := c.integer(c.Args[2])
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
		c.commit(list, keyspace.Lists, "lrem")
	}
	c.count(removed)
}

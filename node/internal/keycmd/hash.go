package keycmd

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var hashCommands = []row{
	{"hset", hset, -4, grows | fast, oneKey, "key field value [field value ...]", "Writes fields of a hash and counts the new ones."},
	{"hsetnx", hsetNX, 4, grows | fast, oneKey, "key field value", "Writes a field if the hash lacks it."},
	{"hmset", hmset, -4, grows | fast, oneKey, "key field value [field value ...]", "Writes fields of a hash and answers OK."},
	{"hget", hget, 3, reads | fast, oneKey, "key field", "Reads a field of a hash."},
	{"hmget", hmget, -3, reads | fast, oneKey, "key field [field ...]", "Reads several fields of a hash."},
	{"hgetall", hgetAll, 2, reads, oneKey, "key", "Reads a whole hash."},
	{"hdel", forEachMember((*keyspace.Hash).Remove, keyspace.Hashes, "hdel"), -3, writes | fast, oneKey, "key field [field ...]", "Removes fields from a hash."},
	{"hexists", hexists, 3, reads | fast, oneKey, "key field", "Tells whether a hash has a field."},
	{"hlen", length[keyspace.Hash], 2, reads | fast, oneKey, "key", "Counts the fields of a hash."},
	{"hkeys", hashColumn(func(e keyspace.Element) string { return e.Name }), 2, reads, oneKey, "key", "Lists the fields of a hash."},
	{"hvals", hashColumn(fieldValue), 2, reads, oneKey, "key", "Lists the values of a hash."},
	{"hincrby", hincrBy, 4, grows | fast, oneKey, "key field increment", "Adds to an integer in a hash."},
	{"hscan", scanElements[keyspace.Hash](fieldValue), -3, reads, oneKey, "key cursor " + scanSyntax, "Reads a hash a page at a time."},
}

func (c *Call) storeFields(name string) (added int, ok bool) {
	if len(c.Args)%2 != 0 {
		c.failArity(name)
		return 0, false
	}
	hash, ok := open[keyspace.Hash](c, keyspace.ForWriting)
	if !ok {
		return 0, false
	}
	for i := 2; i < len(c.Args); i += 2 {
		if hash.Set(c.Args[i], c.Args[i+1]) {
			added++
		}
	}
	c.commit(hash, keyspace.Hashes, "hset")
	return added, true
}

func hset(c *Call) {
	if added, ok := c.storeFields("hset"); ok {
		c.count(added)
	}
}

func hmset(c *Call) {
	if _, ok := c.storeFields("hmset"); ok {
		c.ok()
	}
}

func hsetNX(c *Call) {
	hash, ok := open[keyspace.Hash](c, keyspace.ForWriting)
	if !ok {
		return
	}
	_, found := hash.Get(c.Args[2])
	if !found {
		hash.Set(c.Args[2], c.Args[3])
		c.commit(hash, keyspace.Hashes, "hset")
	}
	c.truth(!found)
}

func (c *Call) replyField(hash *keyspace.Hash, field []byte) {
	if value, found := hash.Get(field); found {
		c.Reply.BulkString(value)
	} else {
		c.Reply.Null()
	}
}

func hget(c *Call) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		c.replyField(hash, c.Args[2])
	}
}

func hmget(c *Call) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		c.Reply.Array(len(c.Args) - 2)
		for _, field := range c.Args[2:] {
			c.replyField(hash, field)
		}
	}
}

func hgetAll(c *Call) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		c.Reply.Map(hash.Len())
		for field := range hash.Elements() {
			c.Reply.BulkString(field.Name)
			c.Reply.BulkString(field.Value)
		}
	}
}

func hashColumn(column func(keyspace.Element) string) func(*Call) {
	return func(c *Call) {
		if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
			c.Reply.Array(hash.Len())
			for field := range hash.Elements() {
				c.Reply.BulkString(column(field))
			}
		}
	}
}

func hexists(c *Call) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		_, found := hash.Get(c.Args[2])
		c.truth(found)
	}
}

func hincrBy(c *Call) {
	step, ok := c.integer(c.Args[3])
	if !ok {
		return
	}
	hash, ok := open[keyspace.Hash](c, keyspace.ForWriting)
	if !ok {
		return
	}
	var n int64
	if value, found := hash.Get(c.Args[2]); found {
		if n, ok = resp.ParseInt([]byte(value)); !ok {
			c.fail("ERR hash value is not an integer")
			return
		}
	}
	if n, ok = c.sum(n, step); ok {
		hash.Set(c.Args[2], c.decimal(n))
		c.commit(hash, keyspace.Hashes, "hincrby")
		c.Reply.Int(n)
	}
}

package keys

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var hashCommands = []command.Spec{
	command.Define("hset", hset, -4, grows|fast, command.OneKey.For(command.Writing), "key field value [field value ...]", "Writes fields of a hash and counts the new ones."),
	command.Define("hsetnx", hsetNX, 4, grows|fast, command.OneKey.For(command.Writing), "key field value", "Writes a field if the hash lacks it."),
	command.Define("hmset", hmset, -4, grows|fast, command.OneKey.For(command.Writing), "key field value [field value ...]", "Writes fields of a hash and answers OK."),
	command.Define("hget", hget, 3, reads|fast, command.OneKey, "key field", "Reads a field of a hash."),
	command.Define("hmget", hmget, -3, reads|fast, command.OneKey, "key field [field ...]", "Reads several fields of a hash."),
	command.Define("hgetall", hgetAll, 2, reads, command.OneKey, "key", "Reads a whole hash."),
	command.Define("hdel", forEachMember((*keyspace.Hash).Remove, keyspace.Hashes, "hdel"), -3, writes|fast, command.OneKey.For(command.Writing), "key field [field ...]", "Removes fields from a hash."),
	command.Define("hexists", hexists, 3, reads|fast, command.OneKey.For(command.Inspecting), "key field", "Tells whether a hash has a field."),
	command.Define("hlen", length[keyspace.Hash], 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Counts the fields of a hash."),
	command.Define("hkeys", hashColumn(func(e keyspace.Element) string { return e.Name }), 2, reads, command.OneKey, "key", "Lists the fields of a hash."),
	command.Define("hvals", hashColumn(fieldValue), 2, reads, command.OneKey, "key", "Lists the values of a hash."),
	command.Define("hincrby", hincrBy, 4, grows|fast, command.OneKey, "key field increment", "Adds to an integer in a hash."),
	command.Define("hincrbyfloat", hincrByFloat, 4, grows|fast, command.OneKey, "key field increment", "Adds to a number in a hash that may have a fraction."),
	command.Define("hstrlen", hstrLen, 3, reads|fast, command.OneKey.For(command.Inspecting), "key field", "Counts the bytes of a field's value."),
	command.Define("hrandfield", randomElements[keyspace.Hash]("withvalues", replyValue), -2, reads, command.OneKey, "key [count [WITHVALUES]]", "Reads fields of a hash at random; a negative count allows repeats."),
	command.Define("hscan", scanElements[keyspace.Hash](fieldValue), -3, reads, command.OneKey, "key cursor "+scanSyntax, "Reads a hash a page at a time."),
}

func storeFields(c *command.Context, name string) (added int, ok bool) {
	if len(c.Args)%2 != 0 {
		c.Fail(command.ErrArity(name))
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
	commit(c, hash, keyspace.Hashes, "hset")
	return added, true
}

func hset(c *command.Context) {
	if added, ok := storeFields(c, "hset"); ok {
		c.Reply.Count(added)
	}
}

func hmset(c *command.Context) {
	if _, ok := storeFields(c, "hmset"); ok {
		c.Reply.OK()
	}
}

func hsetNX(c *command.Context) {
	hash, ok := open[keyspace.Hash](c, keyspace.ForWriting)
	if !ok {
		return
	}
	_, found := hash.Get(c.Args[2])
	if !found {
		hash.Set(c.Args[2], c.Args[3])
		commit(c, hash, keyspace.Hashes, "hset")
	}
	c.Reply.Flag(!found)
}

func replyField(c *command.Context, hash *keyspace.Hash, field []byte) {
	if value, found := hash.Get(field); found {
		c.Reply.BulkString(value)
	} else {
		c.Reply.Null()
	}
}

func hget(c *command.Context) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		replyField(c, hash, c.Args[2])
	}
}

func hmget(c *command.Context) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		c.Reply.Array(len(c.Args) - 2)
		for _, field := range c.Args[2:] {
			replyField(c, hash, field)
		}
	}
}

func hgetAll(c *command.Context) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		c.Reply.Map(hash.Len())
		for field := range hash.Elements() {
			c.Reply.BulkString(field.Name)
			c.Reply.BulkString(field.Value)
		}
	}
}

func hashColumn(column func(keyspace.Element) string) command.Handler {
	return func(c *command.Context) {
		if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
			c.Reply.Array(hash.Len())
			for field := range hash.Elements() {
				c.Reply.BulkString(column(field))
			}
		}
	}
}

func hexists(c *command.Context) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		_, found := hash.Get(c.Args[2])
		c.Reply.Flag(found)
	}
}

func hincrBy(c *command.Context) {
	step, ok := c.Integer(c.Args[3])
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
			c.Fail("ERR hash value is not an integer")
			return
		}
	}
	if n, ok = checkedSum(c, n, step); ok {
		hash.Set(c.Args[2], c.Decimal(n))
		commit(c, hash, keyspace.Hashes, "hincrby")
		c.Reply.Int(n)
	}
}

var wordHSet = []byte("HSET")

func hincrByFloat(c *command.Context) {
	step, ok := parseLongDouble(c.Args[3])
	if !ok {
		c.Fail(errFloat)
		return
	}
	if step.IsInf() {
		c.Fail("ERR value is NaN or Infinity")
		return
	}
	hash, ok := open[keyspace.Hash](c, keyspace.ForWriting)
	if !ok {
		return
	}
	value, found := hash.Get(c.Args[2])
	if !found {
		value = "0"
	}
	n, ok := parseLongDouble([]byte(value))
	if !ok {
		c.Fail("ERR hash value is not a float")
		return
	}
	sum, finite := addLongDoubles(n, step)
	if !finite {
		c.Fail("ERR increment would produce NaN or Infinity")
		return
	}
	hash.Set(c.Args[2], sum)
	c.DB().Commit(c.Key(), hash, keyspace.Event{Class: keyspace.Hashes, Name: "hincrbyfloat"}, c.Effect(wordHSet, c.Key(), c.Args[2], sum))
	c.Reply.Bulk(sum)
}

func hstrLen(c *command.Context) {
	if hash, ok := open[keyspace.Hash](c, keyspace.ForReading); ok {
		value, _ := hash.Get(c.Args[2])
		c.Reply.Count(len(value))
	}
}

func replyValue(c *command.Context, field keyspace.Element) { c.Reply.BulkString(field.Value) }

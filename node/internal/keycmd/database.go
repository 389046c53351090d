package keycmd

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var connectionCommands = []row{
	{"select", selectDB, 2, fast, noKeys, "index", "Chooses the database that this connection works in."},
}

var databaseCommands = []row{
	{"dbsize", func(c *Call) { c.count(c.db().Len()) }, 1, reads | fast, noKeys, "", "Counts the keys in the selected database."},
	{"swapdb", swapDB, 3, writes | fast, noKeys, "index1 index2", "Exchanges the contents of two databases."},
	{"flushdb", flushDB, -1, writes, noKeys, "[ASYNC|SYNC]", "Empties the selected database."},
	{"flushall", flushAll, -1, writes, noKeys, "[ASYNC|SYNC]", "Empties every database."},
}

func (c *Call) checkDB(index int64) bool {
	return index >= 0 && index < keyspace.Databases || c.fail("ERR DB index is out of range")
}

func selectDB(c *Call) {
	if index, ok := c.integerBetween(c.Args[1], math.MinInt32, math.MaxInt32); ok && c.checkDB(index) {
		c.DB = int(index)
		c.ok()
	}
}

func swapDB(c *Call) {
	var indexes [2]int64
	for i, place := range [...]string{"first", "second"} {
		index, ok := resp.ParseInt(c.Args[1+i])
		if !ok || index < math.MinInt32 || index > math.MaxInt32 {
			c.fail("ERR invalid " + place + " DB index")
			return
		}
		indexes[i] = index
	}
	if c.checkDB(indexes[0]) && c.checkDB(indexes[1]) {
		c.Store.Swap(int(indexes[0]), int(indexes[1]))
		c.ok()
	}
}

// checkFlushMode accepts both modes alike: the collector frees the memory in the background.
func (c *Call) checkFlushMode() bool {
	return len(c.Args) == 1 || len(c.Args) == 2 && (is(c.Args[1], "async") || is(c.Args[1], "sync")) || c.fail(errSyntax)
}

func flushDB(c *Call) {
	if c.checkFlushMode() {
		c.Store.Flush(c.DB)
		c.ok()
	}
}

func flushAll(c *Call) {
	if c.checkFlushMode() {
		c.Store.FlushAll()
		c.ok()
	}
}

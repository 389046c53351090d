package keys

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var connectionCommands = []command.Spec{
	command.Define("select", selectDB, 2, fast|command.ShapesCommands, command.NoKeys, "index", "Chooses the database that this connection works in."),
}

var databaseCommands = []command.Spec{
	command.InCategories(acl.Keyspace, command.Define("dbsize", func(c *command.Context) { c.Reply.Count(c.DB().Len()) }, 1, reads|fast, command.NoKeys, "", "Counts the keys in the selected database.")),
	command.InCategories(acl.Keyspace|acl.Dangerous, command.Define("swapdb", swapDB, 3, writes|fast, command.NoKeys, "index1 index2", "Exchanges the contents of two databases.")),
	command.InCategories(acl.Keyspace|acl.Dangerous, command.Define("flushdb", flushDB, -1, writes, command.NoKeys, "[ASYNC|SYNC]", "Empties the selected database.")),
	command.InCategories(acl.Keyspace|acl.Dangerous, command.Define("flushall", flushAll, -1, writes, command.NoKeys, "[ASYNC|SYNC]", "Empties every database.")),
}

func checkDB(c *command.Context, index int64) bool {
	return index >= 0 && index < int64(c.Store.Databases()) || c.Fail("ERR DB index is out of range")
}

func selectDB(c *command.Context) {
	if index, ok := integerBetween(c, c.Args[1], math.MinInt32, math.MaxInt32); ok && checkDB(c, index) {
		c.Client.DB = int(index)
		c.Reply.OK()
	}
}

func swapDB(c *command.Context) {
	var indexes [2]int64
	for i, place := range [...]string{"first", "second"} {
		index, ok := resp.ParseInt(c.Args[1+i])
		if !ok || index < math.MinInt32 || index > math.MaxInt32 {
			c.Fail("ERR invalid " + place + " DB index")
			return
		}
		indexes[i] = index
	}
	if checkDB(c, indexes[0]) && checkDB(c, indexes[1]) {
		c.Store.Swap(int(indexes[0]), int(indexes[1]))
		c.Reply.OK()
	}
}

// checkFlushMode accepts both modes alike: the collector frees the memory in the background.
func checkFlushMode(c *command.Context) bool {
	return len(c.Args) == 1 || len(c.Args) == 2 && (command.Is(c.Args[1], "async") || command.Is(c.Args[1], "sync")) || c.Fail(command.ErrSyntax)
}

func flushDB(c *command.Context) {
	if checkFlushMode(c) {
		c.Store.Flush(c.Client.DB)
		c.Reply.OK()
	}
}

func flushAll(c *command.Context) {
	if checkFlushMode(c) {
		c.Store.FlushAll()
		c.Reply.OK()
	}
}

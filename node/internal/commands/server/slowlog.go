package server

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var slowLogCommands = []command.Spec{
	command.Define("slowlog", nil, -2, 0, command.NoKeys, "", "Reads the latest commands that were slow on this node."),
	command.Define("slowlog|get", slowLogGet, -2, command.Admin, command.NoKeys, "[count]", "Returns the newest entries: 10, as many as asked for, or all for -1."),
	command.Define("slowlog|len", slowLogLen, 2, command.Admin, command.NoKeys, "", "Counts the entries."),
	command.Define("slowlog|reset", slowLogReset, 2, command.Admin, command.NoKeys, "", "Drops the entries."),
}

func slowLogGet(c *command.Context) {
	log, count, ok := &c.State.Stats.SlowLog, int64(10), true
	if len(c.Args) > 3 {
		c.Failf("ERR unknown subcommand or wrong number of arguments for '%s'. Try SLOWLOG HELP.", c.Args[1])
		return
	}
	if len(c.Args) == 3 {
		count, ok = resp.ParseInt(c.Args[2])
	}
	if !ok || count < -1 {
		c.Fail("ERR count should be greater than or equal to -1")
		return
	}
	if count == -1 || count > int64(log.Len()) {
		count = int64(log.Len())
	}
	c.Reply.Array(int(count))
	for _, call := range log.Latest(int(count)) {
		c.Reply.Array(6)
		c.Reply.Int(call.ID)
		c.Reply.Int(call.At.Unix())
		c.Reply.Int(call.Took.Microseconds())
		c.Reply.Strings(call.Args)
		c.Reply.BulkString(call.Addr)
		c.Reply.BulkString(call.Name)
	}
}

func slowLogLen(c *command.Context) { c.Reply.Count(c.State.Stats.SlowLog.Len()) }

func slowLogReset(c *command.Context) {
	c.State.Stats.SlowLog.Reset()
	c.Reply.OK()
}

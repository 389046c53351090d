// Package transactions implements MULTI, EXEC and WATCH. The session queues the commands in between.
package transactions

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
)

// Commands lists the commands of transactions.
func Commands() []command.Spec {
	const control = command.Fast | command.Unqueued | command.NoScript | command.WhileBusy
	return command.InGroup(command.Transactions, []command.Spec{
		command.Define("multi", begin, 1, control, command.NoKeys, "", "Starts to queue commands."),
		command.Define("exec", exec, 1, command.Unqueued|command.EndsMulti|command.RunsQueue|command.NoScript, command.NoKeys, "", "Runs the queued commands with nothing in between; their messages travel as one."),
		command.Define("discard", discard, 1, control|command.EndsMulti, command.NoKeys, "", "Drops the queued commands."),
		command.Define("watch", watch, -2, control|command.OnLeader, command.AllKeys.For(command.Inspecting), "key [key ...]", "Makes the next EXEC fail if one of these keys changes first."),
		command.Define("unwatch", unwatch, 1, control&^command.Unqueued, command.NoKeys, "", "Forgets the watched keys."),
	})
}

func begin(c *command.Context) {
	if c.Client.Multi != nil {
		c.Fail("ERR MULTI calls can not be nested")
		return
	}
	c.Client.Multi = multi.New()
	c.Reply.OK()
}

func discard(c *command.Context) {
	if c.Client.Multi == nil {
		c.Fail("ERR DISCARD without MULTI")
		return
	}
	c.State.DiscardTransaction(c.Client)
	c.Reply.OK()
}

func exec(c *command.Context) {
	switch queue := c.Client.Multi; {
	case queue == nil:
		c.Fail("ERR EXEC without MULTI")
		return
	case queue.Refused:
		c.Fail("EXECABORT Transaction discarded because of previous errors.")
	case c.State.Watches.Broken(&c.Client.Watcher):
		c.Reply.NullArray()
	default:
		c.State.Watches.Unwatch(&c.Client.Watcher)
		if queue.Bytes() > multi.LastingBytes && command.Flags(queue.Flags).Has(command.Publishes) {
			c.State.ExpectMessages(publishedBytes(c.Table, queue))
		}
		c.Reply.Array(queue.Len())
		for id, args := range queue.All() {
			spec := c.Table.ByID(id)
			if denial, denied := c.Denied(spec, args, acl.InTransaction); denied {
				c.Fail("NOPERM " + denial.SinceQueued())
			} else {
				c.Call(spec, args)
			}
		}
	}
	c.State.DiscardTransaction(c.Client)
}

// publishedBytes is a little more than the size of a transaction's messages: the
// name of the command stands in for each one's framing.
func publishedBytes(table *command.Table, queue *multi.Queue) (bytes int) {
	for id, args := range queue.All() {
		if table.ByID(id).Flags.Has(command.Publishes) {
			for _, arg := range args {
				bytes += len(arg) + 1
			}
		}
	}
	return bytes
}

func watch(c *command.Context) {
	if c.Client.Multi != nil {
		c.Fail("ERR WATCH inside MULTI is not allowed")
		return
	}
	for _, key := range c.Args[1:] {
		c.State.Watches.Watch(&c.Client.Watcher, c.Client.DB, key)
	}
	c.Reply.OK()
}

func unwatch(c *command.Context) {
	c.State.Unwatch(c.Client)
	c.Reply.OK()
}

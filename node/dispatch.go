package node

import (
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

const errOutOfMemory = "OOM command not allowed when used memory > 'maxmemory'."

// dispatch checks one command in Redis's order, and runs, queues or refuses it.
func (c *client) dispatch(args [][]byte) {
	n := c.node
	e, refusal := c.lastCommand, ""
	if e == nil || !e.plain || !is(args[0], e.Name) {
		e, refusal = n.commands.resolve(args)
	}
	if e == nil && (is(args[0], "post") || is(args[0], "host:")) {
		// A web page can make a browser send this, with commands in the body.
		c.count(closedForHTTP)
		c.abort()
		return
	}
	var flags command.Flags
	if c.lastCommand = e; e != nil {
		flags = c.flagsOf(e)
		refusal = c.refusal(e, flags, len(args))
	}
	queues := c.transaction != nil && refusal == "" && !e.Flags.Has(command.Unqueued)
	if refusal == "" && !queues && n.lacksRoom(flags) {
		c.retryAfter(n.awaitRoom(), args)
		return
	}
	// Messages find their subscribers when they are released, so a client that
	// could tell must not get ahead of its own.
	if c.unreleased > 0 && (c.subscribed() || !queues && flags.Has(command.Subscribes)) {
		c.retryAfter(c.awaitRelease(), args)
		return
	}

	if c.subscribed() {
		n.broker.Settle()
	}
	c.out.BeginReply(c.replies != repliesOn)
	if c.replies == skipNextReply {
		c.replies = repliesOn
	}
	switch {
	case refusal != "":
		c.refuse(e, refusal)
	case queues:
		c.transaction.add(e, args)
		c.out.Status("QUEUED")
	case flags.Has(command.UsesKeys) || e.isExec || flags.Has(command.Publishes) && n.mustQueue(c):
		n.beginUnit(flags)
		c.call(e, args)
		if flags.Has(command.ReadOnly) && e.Keys.First > 0 {
			n.noteReadOf(e.Keys, args)
		}
		n.endUnit(flags)
	default:
		c.call(e, args)
	}
	c.out.EndReply()
	c.tracking.afterCommand(e, c.transaction != nil)
}

// retryAfter is apart from dispatch so that only a pause allocates its closure.
func (c *client) retryAfter(wait func(), args [][]byte) {
	kept := slices.Clone(args)
	c.pause(wait, func() { c.dispatch(kept) })
}

// call runs a command that has passed its checks.
func (c *client) call(e *commandEntry, args [][]byte) {
	c.node.stats.commands++
	e.run(c, args)
}

// flagsOf returns a command's flags, and for EXEC those of its commands too.
func (c *client) flagsOf(e *commandEntry) command.Flags {
	if e.isExec && c.transaction != nil {
		return e.Flags | c.transaction.flags
	}
	return e.Flags
}

// refusal returns the error that keeps a known command from running, if any.
func (c *client) refusal(e *commandEntry, flags command.Flags, args int) string {
	n := c.node
	switch {
	case !e.Accepts(args):
		return errArity(e.Name)
	case c.needsAuth() && !e.Flags.Has(command.NoAuth):
		return "NOAUTH Authentication required."
	case c.transaction != nil && e.Flags.Has(command.NoMulti):
		return "ERR Command not allowed inside a transaction"
	case (flags.Has(command.DenyOOM) || c.transaction != nil && !e.leavesMulti()) && n.outOfMemory():
		return errOutOfMemory
	case flags.Has(command.Write) && n.disk.RefusalLocked() != nil:
		return n.disk.RefusalLocked().Error()
	case c.restricted() && !e.Flags.Has(command.WhileSubscribed):
		return "ERR Can't execute '" + e.Name + "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context"
	}
	return ""
}

func (e *commandEntry) leavesMulti() bool {
	return e.Flags.Has(command.Unqueued) && e.Name != "multi" && e.Name != "watch"
}

// refuse answers with an error that also spoils an open transaction.
func (c *client) refuse(e *commandEntry, refusal string) {
	switch {
	case e != nil && e.isExec:
		c.discardTransaction()
		refusal = "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(refusal, "ERR ")
	case c.transaction != nil:
		c.transaction.spoiled = true
	}
	c.out.Error(refusal)
}

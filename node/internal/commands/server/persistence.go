package server

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

var persistenceCommands = []command.Spec{
	command.Define("save", caughtUp(save), 1, command.NoScript|command.Admin|command.NoMulti, command.NoKeys, "", "Writes a snapshot and answers when it is on disk; other clients go on."),
	command.Define("bgsave", caughtUp(bgsave), -1, command.NoScript|command.Admin, command.NoKeys, "[SCHEDULE]", "Starts to write a snapshot."),
	command.Define("bgrewriteaof", bgrewriteaof, 1, command.NoScript|command.Admin, command.NoKeys, "", "Starts to rewrite the append-only log."),
	command.InCategories(acl.Admin|acl.Dangerous, command.Define("lastsave", lastsave, 1, command.Fast, command.NoKeys, "", "Returns the Unix time of the last snapshot.")),
}

// caughtUp makes a snapshot of shared keys wait until this voter has what was acknowledged before.
func caughtUp(save command.Handler) command.Handler {
	return func(c *command.Context) {
		if sharing := c.State.Sharing(); sharing != nil && !c.Nested() {
			c.Await(sharing.CatchUp(), save)
		} else {
			save(c)
		}
	}
}

func save(c *command.Context) { c.Await(c.State.Disk().SaveLocked(), replyOK) }

func replyOK(c *command.Context) { c.Reply.OK() }

func bgsave(c *command.Context) {
	timing := jobTiming(c)
	if len(c.Args) > 2 || len(c.Args) == 2 && !command.Is(c.Args[1], "schedule") {
		c.Fail(command.ErrSyntax)
		return
	}
	if len(c.Args) == 2 && timing == persist.Now {
		timing = persist.Schedule
	}
	status, err := c.State.Disk().BackgroundSaveLocked(timing)
	statusOrError(c, status, err)
}

func bgrewriteaof(c *command.Context) {
	if c.State.Sharing() != nil {
		c.Fail("ERR shared keys have a log of their own, which is compacted by itself; for a backup, use BGSAVE on a voter")
		return
	}
	status, err := c.State.Disk().RewriteLocked(jobTiming(c))
	statusOrError(c, status, err)
}

func lastsave(c *command.Context) { c.Reply.Int(c.State.Disk().StatusLocked().LastSave.Unix()) }

func jobTiming(c *command.Context) persist.Timing {
	if c.Nested() {
		return persist.InTransaction
	}
	return persist.Now
}

func statusOrError(c *command.Context, status string, err error) {
	if err != nil {
		c.Fail(err.Error())
	} else {
		c.Reply.Status(status)
	}
}

package server

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

var persistenceCommands = []command.Spec{
	command.Define("save", save, 1, command.NoScript|command.Admin|command.NoMulti, command.NoKeys, "", "Writes a snapshot and answers when it is on disk; other clients go on."),
	command.Define("bgsave", bgsave, -1, command.NoScript|command.Admin, command.NoKeys, "[SCHEDULE]", "Starts to write a snapshot."),
	command.Define("bgrewriteaof", bgrewriteaof, 1, command.NoScript|command.Admin, command.NoKeys, "", "Starts to rewrite the append-only log."),
	command.Define("lastsave", lastsave, 1, command.Fast, command.NoKeys, "", "Returns the Unix time of the last snapshot."),
}

func save(c *command.Context) {
	var err error
	c.Park(command.Wait{
		For:  engine.Received(c.State, c.State.Disk().SaveLocked(), &err),
		Then: func(c *command.Context) { statusOrError(c, "OK", err) },
	})
}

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

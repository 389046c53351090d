package server

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

var shutdownCommands = []command.Spec{
	command.Define("shutdown", shutdown, -1, command.Admin|command.NoScript|command.NoMulti|command.WhileBusy, command.NoKeys,
		"[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", "Stops this node as SIGTERM does, even if its snapshot then fails. NOW and FORCE change nothing."),
}

// shutdown gives no reply if it succeeds, as in Redis: the connection closes.
func shutdown(c *command.Context) {
	var save, noSave, abort, others bool
	for _, option := range c.Args[1:] {
		switch {
		case command.Is(option, "save"):
			save = true
		case command.Is(option, "nosave"):
			noSave = true
		case command.Is(option, "abort"):
			abort = true
		case command.Is(option, "now"), command.Is(option, "force"):
			others = true
		default:
			c.Fail(command.ErrSyntax)
			return
		}
	}
	switch shared := c.State.Sharing() != nil; {
	case save && noSave, abort && (save || noSave || others):
		c.Fail(command.ErrSyntax)
	case abort:
		c.Fail("ERR No shutdown in progress.")
	case c.State.Busy() && !noSave && !shared:
		c.Fail(engine.ErrBusy.Error())
	case save && shared:
		c.Fail("ERR shared keys are kept in a log of their own; for a backup, use SAVE on a voter first")
	case save:
		c.Park(command.Wait{For: c.State.Shutdown(engine.SaveAlways)})
	case noSave:
		c.Park(command.Wait{For: c.State.Shutdown(engine.SaveNever)})
	default:
		c.Park(command.Wait{For: c.State.Shutdown(engine.SaveByRules)})
	}
}

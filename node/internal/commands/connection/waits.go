package connection

import (
	"cmp"
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

var waitCommands = []command.Spec{
	command.Define("client|unblock", clientUnblock, -3, command.Admin, command.NoKeys, "id [TIMEOUT|ERROR]", "Ends a connection's blocking command, as if it had timed out or with an error."),
	command.Define("client|pause", clientPause, -3, command.Admin, command.NoKeys, "milliseconds [WRITE|ALL]", "Holds back this node's commands, or those that write or publish, and its expiry and eviction."),
	command.Define("client|unpause", clientUnpause, 2, command.Admin, command.NoKeys, "", "Ends a pause of writes early."),
}

// parseOption reads the word that may follow a subcommand's one argument, and reports
// whether it is the other one than usual.
func parseOption(c *command.Context, usual, other, complaint string) (isOther, ok bool) {
	switch {
	case len(c.Args) > 4:
		return false, c.Failf("ERR unknown subcommand or wrong number of arguments for '%s'. Try CLIENT HELP.", command.Excerpt(c.Args[1]))
	case len(c.Args) == 3 || command.Is(c.Args[3], usual):
		return false, true
	}
	return true, command.Is(c.Args[3], other) || c.Fail(complaint)
}

func clientUnblock(c *command.Context) {
	withError, ok := parseOption(c, "timeout", "error", "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	if !ok {
		return
	}
	ending := engine.TimedOut
	if withError {
		ending = engine.Interrupted
	}
	if id, ok := c.Integer(c.Args[2]); ok {
		other := c.State.Client(id)
		c.Reply.Flag(other != nil && c.State.Unblock(other, ending))
	}
}

func clientPause(c *command.Context) {
	onlyWrites, ok := parseOption(c, "all", "write", "ERR CLIENT PAUSE mode must be WRITE or ALL")
	if !ok {
		return
	}
	mode := engine.AllPaused
	if onlyWrites {
		mode = engine.WritesPaused
	}
	length, ok := c.TimeoutMillis(c.Args[2])
	if !ok {
		return
	}
	if string(c.Args[2]) != "0" {
		length = cmp.Or(length, math.MaxInt64/2) // a timeout of centuries is read as none
	}
	c.State.Pause(mode, length)
	c.Reply.OK()
}

func clientUnpause(c *command.Context) {
	c.State.Unpause()
	c.Reply.OK()
}

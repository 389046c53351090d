package server

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var memoryCommands = []command.Spec{
	command.Define("memory", nil, -2, 0, command.NoKeys, "", "Reports on memory."),
	command.Define("memory|usage", memoryUsage, -3, command.ReadOnly, command.Keys{First: 2, Last: 2, Step: 1},
		"key [SAMPLES count]", "Returns the bytes that a key and its value count for against maxmemory."),
}

// memoryUsage checks SAMPLES and ignores it, since every key's size is kept up to date.
func memoryUsage(c *command.Context) {
	for options := c.Args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Is(options[0], "samples") {
			c.Fail(command.ErrSyntax)
			return
		}
		if samples, ok := c.Integer(options[1]); !ok || samples < 0 && !c.Fail(command.ErrSyntax) {
			return
		}
	}
	if key := c.Args[2]; c.DB().Presence(key) == keyspace.Live {
		c.Reply.Int(c.DB().MemoryOf(key))
	} else {
		c.Reply.Null()
	}
}

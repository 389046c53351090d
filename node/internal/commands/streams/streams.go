// Package streams implements the commands on streams, with the options, replies,
// errors and notifications of Redis 7.2.
package streams

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// Commands lists the commands on streams.
func Commands() []command.Spec {
	return command.InGroup(command.Stream, entryCommands, rangeCommands, readCommands, groupCommands, pendingCommands, claimCommands, infoCommands)
}

const (
	reads  = command.ReadOnly
	writes = command.Write
	grows  = command.Write | command.DenyOOM
	fast   = command.Fast
)

// subcommandKey is where a subcommand has its key.
var subcommandKey = command.Keys{First: 2, Last: 2, Step: 1}

const (
	errWrongType = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNoKey     = "ERR no such key"
)

// open returns the stream under a key, or nil if the key is missing.
func open(c *command.Context, key []byte, access keyspace.Access) (*keyspace.Stream, bool) {
	s, fits := c.DB().OpenStream(key, access)
	return s, fits || c.Fail(errWrongType)
}

// openAsConsumer opens a stream for writing, and counts that as a read, as Redis does with a consumer's commands.
func openAsConsumer(c *command.Context, key []byte) (*keyspace.Stream, bool) {
	c.DB().Lookup(key, keyspace.ForReading)
	return open(c, key, keyspace.ForWriting)
}

func errNoKeyOrGroup(key, group []byte) string {
	return "NOGROUP No such key '" + quote(key) + "' or consumer group '" + quote(group) + "'"
}

// failNoGroup is for a subcommand, in which the key and the group come third and fourth.
func failNoGroup(c *command.Context) bool {
	return c.Failf("NOGROUP No such consumer group '%s' for key name '%s'", quote(c.Args[3]), quote(c.Args[2]))
}

func failSubcommand(c *command.Context, parent string) bool {
	return c.Failf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", command.Excerpt(c.Args[1]), parent)
}

// quote returns what Redis repeats of a name in an error.
func quote(name []byte) string {
	text, _, _ := bytes.Cut(name, []byte{0})
	return string(text)
}

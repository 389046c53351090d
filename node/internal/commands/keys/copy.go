package keys

import (
	"bytes"
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var copyCommands = []command.Spec{
	command.Define("copy", copyKey, -3, grows, command.TwoKeys.For(command.Copying), "source destination [DB index] [REPLACE]", "Copies a value, with its deadline, to another key."),
	command.Define("move", moveToDB, 3, writes|fast, command.OneKey, "key index", "Moves a key to another database, if it is missing there."),
}

const errSameKey = "ERR source and destination objects are the same"

func parseDB(c *command.Context, arg []byte) (*keyspace.DB, bool) {
	index, ok := integerBetween(c, arg, math.MinInt32, math.MaxInt32)
	if !ok || !checkDB(c, index) {
		return nil, false
	}
	return c.Store.DB(int(index)), true
}

func copyKey(c *command.Context) {
	source, target, replace := c.DB(), c.DB(), false
	for args, ok := c.Args[3:], true; len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "replace"):
			replace = true
		case command.Is(args[0], "db") && len(args) > 1:
			args = args[1:]
			target, ok = parseDB(c, args[0])
		default:
			ok = c.Fail(command.ErrSyntax)
		}
		if !ok {
			return
		}
	}
	from, to := c.Args[1], c.Args[2]
	if source == target && bytes.Equal(from, to) {
		c.Fail(errSameKey)
		return
	}
	copies := source.Lookup(from, keyspace.ForReading) != nil && (target.Lookup(to, keyspace.ForWriting) == nil || replace)
	if copies {
		source.Copy(from, target, to)
		source.Log(from, c.Args)
		target.Announce(to, keyspace.Event{Class: keyspace.Generic, Name: "copy_to"}, nil)
	}
	c.Reply.Flag(copies)
}

func moveToDB(c *command.Context) {
	source, key := c.DB(), c.Key()
	target, ok := parseDB(c, c.Args[2])
	if !ok || source == target && !c.Fail(errSameKey) {
		return
	}
	moves := keyExists(c, key) && target.Lookup(key, keyspace.ForWriting) == nil
	if moves {
		source.Move(key, target, key)
		source.Announce(key, keyspace.Event{Class: keyspace.Generic, Name: "move_from"}, c.Args)
		target.Announce(key, keyspace.Event{Class: keyspace.Generic, Name: "move_to"}, nil)
	}
	c.Reply.Flag(moves)
}

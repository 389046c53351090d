package keys

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var keyCommands = []command.Spec{
	command.Define("del", del, -2, writes, command.AllKeys.For(command.Writing), "key [key ...]", "Removes keys."),
	command.Define("unlink", del, -2, writes|fast, command.AllKeys.For(command.Writing), "key [key ...]", "Removes keys, as DEL does."),
	command.Define("exists", countKeys(keyspace.ForInspecting), -2, reads|fast, command.AllKeys.For(command.Inspecting), "key [key ...]", "Counts how many of the given keys are there."),
	command.Define("touch", countKeys(keyspace.ForTouching), -2, reads|fast, command.AllKeys.For(command.Inspecting), "key [key ...]", "Marks keys as just used, and counts those that are there."),
	command.Define("randomkey", randomKey, 1, reads, command.NoKeys, "", "Names a key at random."),
	command.Define("type", typeOf, 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Names the type of a key's value."),
	command.Define("rename", rename, 3, writes, command.TwoKeys.For(command.Moving), "key newkey", "Moves a value to another key, replacing what was there."),
	command.Define("renamenx", renameNX, 3, writes|fast, command.TwoKeys.For(command.Moving), "key newkey", "Moves a value to another key if that key is missing."),
	command.InCategories(acl.Keyspace|acl.Dangerous, command.Define("keys", keys, 2, reads, command.NoKeys, "pattern", "Lists all the keys that match a pattern.")),
	command.Define("scan", scanKeys, -2, reads, command.NoKeys, "cursor "+scanSyntax+" [TYPE type]", "Lists the keys a page at a time."),
}

// deleteKey removes the first key, which exists.
func deleteKey(c *command.Context) {
	c.DB().Delete(c.Key())
	c.DB().Announce(c.Key(), keyspace.Deleted, c.Effect(wordDel, c.Key()))
}

func del(c *command.Context) {
	deleted, effect := 0, c.Args
	for _, key := range c.Args[1:] {
		if c.DB().Delete(key) {
			c.DB().Announce(key, keyspace.Deleted, effect)
			deleted, effect = deleted+1, nil
		}
	}
	c.Reply.Count(deleted)
}

func countKeys(access keyspace.Access) command.Handler {
	return func(c *command.Context) {
		found := 0
		for _, key := range c.Args[1:] {
			if c.DB().Lookup(key, access) != nil {
				found++
			}
		}
		c.Reply.Count(found)
	}
}

func randomKey(c *command.Context) {
	if key, found := c.DB().RandomKey(); found {
		c.Reply.Bulk(key)
	} else {
		c.Reply.Null()
	}
}

func typeOf(c *command.Context) {
	if value := c.DB().Lookup(c.Key(), keyspace.ForInspecting); value != nil {
		c.Reply.Status(value.Type().String())
	} else {
		c.Reply.Status("none")
	}
}

func rename(c *command.Context) {
	if !keyExists(c, c.Key()) {
		c.Fail(errNoKey)
		return
	}
	if !bytes.Equal(c.Key(), c.Args[2]) {
		moveKey(c)
	}
	c.Reply.OK()
}

func renameNX(c *command.Context) {
	if !keyExists(c, c.Key()) {
		c.Fail(errNoKey)
		return
	}
	free := !keyExists(c, c.Args[2])
	if free {
		moveKey(c)
	}
	c.Reply.Flag(free)
}

func moveKey(c *command.Context) {
	db, from, to := c.DB(), c.Args[1], c.Args[2]
	db.Rename(from, to)
	db.Announce(from, keyspace.Event{Class: keyspace.Generic, Name: "rename_from"}, c.Args)
	db.Announce(to, keyspace.Event{Class: keyspace.Generic, Name: "rename_to"}, nil)
}

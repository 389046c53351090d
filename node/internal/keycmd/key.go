package keycmd

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var keyCommands = []row{
	{"del", del, -2, writes, allKeys, "key [key ...]", "Removes keys."},
	{"unlink", del, -2, writes | fast, allKeys, "key [key ...]", "Removes keys, as DEL does."},
	{"exists", exists, -2, reads | fast, allKeys, "key [key ...]", "Counts how many of the given keys are there."},
	{"type", typeOf, 2, reads | fast, oneKey, "key", "Names the type of a key's value."},
	{"rename", rename, 3, writes, twoKeys, "key newkey", "Moves a value to another key, replacing what was there."},
	{"renamenx", renameNX, 3, writes | fast, twoKeys, "key newkey", "Moves a value to another key if that key is missing."},
	{"keys", keys, 2, reads, noKeys, "pattern", "Lists all the keys that match a pattern."},
	{"scan", scanKeys, -2, reads, noKeys, "cursor " + scanSyntax + " [TYPE type]", "Lists the keys a page at a time."},
}

// deleteKey removes the first key, which exists.
func (c *Call) deleteKey() {
	c.db().Delete(c.key())
	c.db().Announce(c.key(), keyspace.Deleted, c.effect(wordDel, c.key()))
}

func del(c *Call) {
	deleted, effect := 0, c.Args
	for _, key := range c.Args[1:] {
		if c.db().Delete(key) {
			c.db().Announce(key, keyspace.Deleted, effect)
			deleted, effect = deleted+1, nil
		}
	}
	c.count(deleted)
}

func exists(c *Call) {
	found := 0
	for _, key := range c.Args[1:] {
		if c.db().Lookup(key, keyspace.ForReading) != nil {
			found++
		}
	}
	c.count(found)
}

func typeOf(c *Call) {
	if value := c.db().Lookup(c.key(), keyspace.ForReading); value != nil {
		c.Reply.Status(value.Type().String())
	} else {
		c.Reply.Status("none")
	}
}

func rename(c *Call) {
	if !c.exists(c.key()) {
		c.fail(errNoKey)
		return
	}
	if !bytes.Equal(c.key(), c.Args[2]) {
		c.moveKey()
	}
	c.ok()
}

func renameNX(c *Call) {
	if !c.exists(c.key()) {
		c.fail(errNoKey)
		return
	}
	free := !c.exists(c.Args[2])
	if free {
		c.moveKey()
	}
	c.truth(free)
}

func (c *Call) moveKey() {
	db, from, to := c.db(), c.Args[1], c.Args[2]
	db.Rename(from, to)
	db.Announce(from, keyspace.Event{Class: keyspace.Generic, Name: "rename_from"}, c.Args)
	db.Announce(to, keyspace.Event{Class: keyspace.Generic, Name: "rename_to"}, nil)
}

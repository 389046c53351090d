// Package keys implements the commands on keys, with the options, replies,
// errors and notifications of Redis 7.0.
package keys

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// Commands lists the commands on keys.
func Commands() []command.Spec {
	return slices.Concat(
		command.InGroup(command.String, stringCommands, counterCommands, substringCommands, lcsCommands),
		command.InGroup(command.Bitmap, bitCommands, bitFieldCommands),
		command.InGroup(command.HyperLogLog, hyperLogLogCommands),
		command.InGroup(command.Generic, keyCommands, expiryCommands, copyCommands, dumpCommands, sortCommands, objectCommands),
		command.InGroup(command.Connection, connectionCommands),
		command.InGroup(command.Server, databaseCommands),
		command.InGroup(command.Hash, hashCommands),
		command.InGroup(command.List, listCommands, listPopCommands),
		command.InGroup(command.Set, setCommands, setAlgebraCommands),
		command.InGroup(command.SortedSet, sortedSetCommands, rangeCommands, sortedSetPopCommands, sortedSetAlgebraCommands),
	)
}

const (
	errWrongType = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNoKey     = "ERR no such key"
)

const (
	reads  = command.ReadOnly
	writes = command.Write
	grows  = command.Write | command.DenyOOM
	fast   = command.Fast
)

// The words of effects.
var (
	wordSet       = []byte("SET")
	wordDel       = []byte("DEL")
	wordSRem      = []byte("SREM")
	wordPersist   = []byte("PERSIST")
	wordPExpireAt = []byte("PEXPIREAT")
	wordPXAT      = []byte("PXAT")
	wordKeepTTL   = []byte("KEEPTTL")
)

// open returns the collection under the first key, which is empty if the key is missing.
func open[C any, P keyspace.Pointer[C]](c *command.Context, access keyspace.Access) (P, bool) {
	return openKey[C, P](c, c.Key(), access)
}

func openKey[C any, P keyspace.Pointer[C]](c *command.Context, key []byte, access keyspace.Access) (P, bool) {
	collection := keyspace.Open[C, P](c.DB(), key, access)
	return collection, collection != nil || c.Fail(errWrongType)
}

// commit completes a write to a collection by a command that is its own effect.
func commit(c *command.Context, collection keyspace.Collection, class keyspace.Class, event string) {
	c.DB().Commit(c.Key(), collection, keyspace.Event{Class: class, Name: event}, c.Args)
}

// storeResult ends a command that replaces its first key with a new collection.
func storeResult(c *command.Context, result keyspace.Collection, class keyspace.Class, event string) {
	c.DB().Overwrite(c.Key(), result, keyspace.Event{Class: class, Name: event}, c.Args)
	c.Reply.Count(result.Len())
}

// length runs HLEN, LLEN, SCARD and ZCARD.
func length[C any, P keyspace.Pointer[C]](c *command.Context) {
	if collection, ok := open[C, P](c, keyspace.ForReading); ok {
		c.Reply.Count(collection.Len())
	}
}

// forEachMember makes HDEL, SADD, SREM and ZREM: each applies one change to
// every argument after the key, and counts those that made a difference.
func forEachMember[C any, P keyspace.Pointer[C]](change func(P, []byte) bool, class keyspace.Class, event string) command.Handler {
	return func(c *command.Context) {
		collection, ok := open[C, P](c, keyspace.ForWriting)
		if !ok {
			return
		}
		changed := 0
		for _, member := range c.Args[2:] {
			if change(collection, member) {
				changed++
			}
		}
		if changed > 0 {
			commit(c, collection, class, event)
		}
		c.Reply.Count(changed)
	}
}

// Package keycmd implements the commands on keys, with the options, replies,
// errors and notifications of Redis 7.0.
package keycmd

import (
	"slices"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Command is a description and the code behind it.
type Command struct {
	command.Spec
	// Run gives exactly one reply. The caller has checked the arity and, for
	// DenyOOM, the memory limit, and has set the store's time.
	Run func(*Call)
}

// Commands lists every command. It is for reading only.
var Commands = slices.Concat(
	inGroup(command.String, stringCommands, counterCommands),
	inGroup(command.Generic, keyCommands, expiryCommands),
	inGroup(command.Connection, connectionCommands),
	inGroup(command.Server, databaseCommands),
	inGroup(command.Hash, hashCommands),
	inGroup(command.List, listCommands),
	inGroup(command.Set, setCommands),
	inGroup(command.SortedSet, sortedSetCommands, rangeCommands),
)

// Call is one run of a command. Reusing a Call avoids all allocation for it.
type Call struct {
	Store *keyspace.Store
	// DB is the selected database. SELECT changes it.
	DB int
	// Args starts with the command's name. Nothing is kept or changed.
	Args  [][]byte
	Reply Reply

	// Room for an effect that differs from Args, and for one number in it.
	words  [5][]byte
	digits [20]byte
}

// Reply receives a command's reply. Aggregates are followed by their elements.
type Reply interface {
	Version() resp.Version
	Status(text string)
	// Error takes the text with its code, as in "ERR no such key". It may quote
	// the client's bytes.
	Error(text string)
	Int(n int64)
	// Bulk must copy the bytes, which the same command may go on to overwrite.
	Bulk(value []byte)
	BulkString(value string)
	Double(f float64)
	Null()
	NullArray()
	Array(n int)
	Map(pairs int)
	Set(n int)
	// Overflowed reports that the reply has passed its limit and is being
	// discarded, so a command may leave it unfinished.
	Overflowed() bool
}

const (
	errSyntax    = "ERR syntax error"
	errWrongType = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNoKey     = "ERR no such key"
)

const (
	reads  = command.ReadOnly
	writes = command.Write
	grows  = command.Write | command.DenyOOM
	fast   = command.Fast
)

var (
	noKeys    = command.Keys{}
	oneKey    = command.Keys{First: 1, Last: 1, Step: 1}
	twoKeys   = command.Keys{First: 1, Last: 2, Step: 1}
	allKeys   = command.Keys{First: 1, Last: -1, Step: 1}
	keyValues = command.Keys{First: 1, Last: -1, Step: 2}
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

// row is a Command as the tables in this package spell it.
type row struct {
	name            string
	run             func(*Call)
	arity           int
	flags           command.Flags
	keys            command.Keys
	syntax, summary string
}

func inGroup(group command.Group, tables ...[]row) []Command {
	var commands []Command
	for _, r := range slices.Concat(tables...) {
		commands = append(commands, Command{Run: r.run, Spec: command.Spec{
			Name: r.name, Arity: r.arity, Flags: r.flags, Keys: r.keys, Group: group, Syntax: r.syntax, Summary: r.summary,
		}})
	}
	return commands
}

func (c *Call) db() *keyspace.DB { return c.Store.DB(c.DB) }
func (c *Call) key() []byte      { return c.Args[1] }
func (c *Call) ok()              { c.Reply.Status("OK") }
func (c *Call) count(n int)      { c.Reply.Int(int64(n)) }

func (c *Call) truth(holds bool) {
	if holds {
		c.Reply.Int(1)
	} else {
		c.Reply.Int(0)
	}
}

// fail replies with an error, and returns false for helpers to pass on. Every
// helper in this package that returns false has replied.
func (c *Call) fail(text string) bool {
	c.Reply.Error(text)
	return false
}

func (c *Call) failArity(name string) {
	c.fail("ERR wrong number of arguments for '" + name + "' command")
}

// effect and decimal return slices that last until their next call.
func (c *Call) effect(words ...[]byte) [][]byte { return append(c.words[:0], words...) }
func (c *Call) decimal(n int64) []byte          { return strconv.AppendInt(c.digits[:0], n, 10) }

// open returns the collection under the first key, which is empty if the key is missing.
func open[C any, P keyspace.Pointer[C]](c *Call, access keyspace.Access) (P, bool) {
	collection := keyspace.Open[C, P](c.db(), c.key(), access)
	return collection, collection != nil || c.fail(errWrongType)
}

// commit completes a write to a collection by a command that is its own effect.
func (c *Call) commit(collection keyspace.Collection, class keyspace.Class, event string) {
	c.db().Commit(c.key(), collection, keyspace.Event{Class: class, Name: event}, c.Args)
}

// length runs HLEN, LLEN, SCARD and ZCARD.
func length[C any, P keyspace.Pointer[C]](c *Call) {
	if collection, ok := open[C, P](c, keyspace.ForReading); ok {
		c.count(collection.Len())
	}
}

// forEachMember makes HDEL, SADD, SREM and ZREM: each applies one change to
// every argument after the key, and counts those that made a difference.
func forEachMember[C any, P keyspace.Pointer[C]](change func(P, []byte) bool, class keyspace.Class, event string) func(*Call) {
	return func(c *Call) {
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
			c.commit(collection, class, event)
		}
		c.count(changed)
	}
}

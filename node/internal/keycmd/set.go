package keycmd

import (
	"math"
	"math/rand/v2"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var setCommands = []row{
	{"sadd", forEachMember((*keyspace.Set).Add, keyspace.Sets, "sadd"), -3, grows | fast, oneKey, "key member [member ...]", "Adds members to a set."},
	{"srem", forEachMember((*keyspace.Set).Remove, keyspace.Sets, "srem"), -3, writes | fast, oneKey, "key member [member ...]", "Removes members from a set."},
	{"smembers", smembers, 2, reads, oneKey, "key", "Lists the members of a set."},
	{"sismember", sisMember, 3, reads | fast, oneKey, "key member", "Tells whether a set has a member."},
	{"scard", length[keyspace.Set], 2, reads | fast, oneKey, "key", "Counts the members of a set."},
	{"spop", spop, -2, writes | fast, oneKey, "key [count]", "Takes members from a set at random."},
	{"srandmember", srandMember, -2, reads, oneKey, "key [count]", "Reads members of a set at random; a negative count allows repeats."},
	{"sscan", scanElements[keyspace.Set](nil), -3, reads, oneKey, "key cursor " + scanSyntax, "Reads a set a page at a time."},
}

func (c *Call) replyMembers(set *keyspace.Set) {
	for member := range set.Elements() {
		c.Reply.BulkString(member.Name)
	}
}

func smembers(c *Call) {
	if set, ok := open[keyspace.Set](c, keyspace.ForReading); ok {
		c.Reply.Set(set.Len())
		c.replyMembers(set)
	}
}

func sisMember(c *Call) {
	if set, ok := open[keyspace.Set](c, keyspace.ForReading); ok {
		c.truth(set.Has(c.Args[2]))
	}
}

func spop(c *Call) {
	count, counted, ok := c.popCount()
	if !ok {
		return
	}
	set, ok := open[keyspace.Set](c, keyspace.ForWriting)
	if !ok {
		return
	}
	n := int(min(count, int64(set.Len())))
	if counted {
		c.Reply.Set(n)
	} else if n == 0 {
		c.Reply.Null()
	}
	event := keyspace.Event{Class: keyspace.Sets, Name: "spop"}
	switch n {
	case 0:
	case set.Len():
		c.replyMembers(set)
		c.db().Announce(c.key(), event, nil)
		c.deleteKey()
	default:
		effect := c.effect(wordSRem, c.key())
		for range n {
			member := []byte(set.At(rand.IntN(set.Len())))
			set.Remove(member)
			c.Reply.Bulk(member)
			effect = append(effect, member)
		}
		c.db().Commit(c.key(), set, event, effect)
	}
}

func srandMember(c *Call) {
	if len(c.Args) > 3 {
		c.fail(errSyntax)
		return
	}
	count, counted, ok := int64(1), len(c.Args) == 3, true
	if counted {
		count, ok = c.integerBetween(c.Args[2], -math.MaxInt64, math.MaxInt64)
	}
	if !ok {
		return
	}
	switch set, ok := open[keyspace.Set](c, keyspace.ForReading); {
	case !ok:
	case !counted && set.Len() == 0:
		c.Reply.Null()
	case !counted:
		c.Reply.BulkString(set.At(rand.IntN(set.Len())))
	case count >= int64(set.Len()) || set.Len() == 0:
		c.Reply.Array(set.Len())
		c.replyMembers(set)
	case count >= 0:
		c.replySample(set, int(count))
	default:
		n := int(min(-count, math.MaxInt))
		c.Reply.Array(n)
		for ; n > 0 && !c.Reply.Overflowed(); n-- {
			c.Reply.BulkString(set.At(rand.IntN(set.Len())))
		}
	}
}

// replySample gives n distinct members. It runs the first n steps of a shuffle
// and records only the positions that moved, so its cost follows n alone.
func (c *Call) replySample(set *keyspace.Set, n int) {
	offsets := make(map[int]int, n) // from a position to the one whose member it now holds
	c.Reply.Array(n)
	for i := range n {
		pick := i + rand.IntN(set.Len()-i)
		c.Reply.BulkString(set.At(pick + offsets[pick]))
		offsets[pick] = i + offsets[i] - pick
	}
}

package keys

import (
	"math"
	"math/rand/v2"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var setCommands = []command.Spec{
	command.Define("sadd", forEachMember((*keyspace.Set).Add, keyspace.Sets, "sadd"), -3, grows|fast, command.OneKey, "key member [member ...]", "Adds members to a set."),
	command.Define("srem", forEachMember((*keyspace.Set).Remove, keyspace.Sets, "srem"), -3, writes|fast, command.OneKey, "key member [member ...]", "Removes members from a set."),
	command.Define("smembers", smembers, 2, reads, command.OneKey, "key", "Lists the members of a set."),
	command.Define("sismember", sisMember, 3, reads|fast, command.OneKey, "key member", "Tells whether a set has a member."),
	command.Define("scard", length[keyspace.Set], 2, reads|fast, command.OneKey, "key", "Counts the members of a set."),
	command.Define("spop", spop, -2, writes|fast, command.OneKey, "key [count]", "Takes members from a set at random."),
	command.Define("srandmember", srandMember, -2, reads, command.OneKey, "key [count]", "Reads members of a set at random; a negative count allows repeats."),
	command.Define("sscan", scanElements[keyspace.Set](nil), -3, reads, command.OneKey, "key cursor "+scanSyntax, "Reads a set a page at a time."),
}

func replyMembers(c *command.Context, set *keyspace.Set) {
	for member := range set.Elements() {
		c.Reply.BulkString(member.Name)
	}
}

func smembers(c *command.Context) {
	if set, ok := open[keyspace.Set](c, keyspace.ForReading); ok {
		c.Reply.Set(set.Len())
		replyMembers(c, set)
	}
}

func sisMember(c *command.Context) {
	if set, ok := open[keyspace.Set](c, keyspace.ForReading); ok {
		c.Reply.Flag(set.Has(c.Args[2]))
	}
}

func spop(c *command.Context) {
	count, counted, ok := parsePopCount(c)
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
		replyMembers(c, set)
		c.DB().Announce(c.Key(), event, nil)
		deleteKey(c)
	default:
		effect := c.Effect(wordSRem, c.Key())
		for range n {
			member := []byte(set.At(rand.IntN(set.Len())))
			set.Remove(member)
			c.Reply.Bulk(member)
			effect = append(effect, member)
		}
		c.DB().Commit(c.Key(), set, event, effect)
	}
}

func srandMember(c *command.Context) {
	if len(c.Args) > 3 {
		c.Fail(command.ErrSyntax)
		return
	}
	count, counted, ok := int64(1), len(c.Args) == 3, true
	if counted {
		count, ok = integerBetween(c, c.Args[2], -math.MaxInt64, math.MaxInt64)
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
		replyMembers(c, set)
	case count >= 0:
		replySample(c, set, int(count))
	default:
		n := int(min(-count, math.MaxInt))
		c.Reply.Array(n)
		for ; n > 0 && !c.Reply.Discarding(); n-- {
			c.Reply.BulkString(set.At(rand.IntN(set.Len())))
		}
	}
}

// replySample gives n distinct members. It runs the first n steps of a shuffle
// and records only the positions that moved, so its cost follows n alone.
func replySample(c *command.Context, set *keyspace.Set, n int) {
	offsets := make(map[int]int, n) // from a position to the one whose member it now holds
	c.Reply.Array(n)
	for i := range n {
		pick := i + rand.IntN(set.Len()-i)
		c.Reply.BulkString(set.At(pick + offsets[pick]))
		offsets[pick] = i + offsets[i] - pick
	}
}

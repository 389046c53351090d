package keys

import (
	"math/rand/v2"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var setCommands = []command.Spec{
	command.Define("sadd", forEachMember((*keyspace.Set).Add, keyspace.Sets, "sadd"), -3, grows|fast, command.OneKey.For(command.Writing), "key member [member ...]", "Adds members to a set."),
	command.Define("srem", forEachMember((*keyspace.Set).Remove, keyspace.Sets, "srem"), -3, writes|fast, command.OneKey.For(command.Writing), "key member [member ...]", "Removes members from a set."),
	command.Define("smembers", smembers, 2, reads, command.OneKey, "key", "Lists the members of a set."),
	command.Define("sismember", sisMember, 3, reads|fast, command.OneKey.For(command.Inspecting), "key member", "Tells whether a set has a member."),
	command.Define("smismember", smisMember, -3, reads|fast, command.OneKey, "key member [member ...]", "Tells for each of several members whether a set has it."),
	command.Define("smove", smove, 4, writes|fast, command.TwoKeys.For(command.Moving), "source destination member", "Moves a member from one set to another."),
	command.Define("scard", length[keyspace.Set], 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Counts the members of a set."),
	command.Define("spop", spop, -2, writes|fast, command.OneKey, "key [count]", "Takes members from a set at random."),
	command.Define("srandmember", randomElements[keyspace.Set]("", nil), -2, reads, command.OneKey, "key [count]", "Reads members of a set at random; a negative count allows repeats."),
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
			member := []byte(set.At(rand.IntN(set.Len())).Name)
			set.Remove(member)
			c.Reply.Bulk(member)
			effect = append(effect, member)
		}
		c.DB().Commit(c.Key(), set, event, effect)
	}
}

func smisMember(c *command.Context) {
	if set, ok := open[keyspace.Set](c, keyspace.ForReading); ok {
		c.Reply.Array(len(c.Args) - 2)
		for _, member := range c.Args[2:] {
			c.Reply.Flag(set.Has(member))
		}
	}
}

func smove(c *command.Context) {
	source := keyspace.Open[keyspace.Set](c.DB(), c.Args[1], keyspace.ForWriting)
	target := keyspace.Open[keyspace.Set](c.DB(), c.Args[2], keyspace.ForWriting)
	switch member := c.Args[3]; {
	case source != nil && source.Len() == 0:
		c.Reply.Flag(false)
	case source == nil || target == nil:
		c.Fail(errWrongType)
	case source == target:
		c.Reply.Flag(source.Has(member))
	case source.Remove(member):
		commit(c, source, keyspace.Sets, "srem")
		if target.Add(member) {
			c.DB().Commit(c.Args[2], target, keyspace.Event{Class: keyspace.Sets, Name: "sadd"}, nil)
		}
		c.Reply.Flag(true)
	default:
		c.Reply.Flag(false)
	}
}

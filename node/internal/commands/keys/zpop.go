package keys

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var sortedSetPopCommands = []command.Spec{
	command.Define("zpopmin", zpop(&lowest), -2, writes|fast, command.OneKey, "key [count]", "Takes the members with the lowest scores."),
	command.Define("zpopmax", zpop(&highest), -2, writes|fast, command.OneKey, "key [count]", "Takes the members with the highest scores."),
	command.Define("bzpopmin", blockingZPop(&lowest), -3, writes|fast|blocks, keysBeforeTimeout, "key [key ...] timeout", "Takes the lowest member of the first sorted set that has one, or waits for one."),
	command.Define("bzpopmax", blockingZPop(&highest), -3, writes|fast|blocks, keysBeforeTimeout, "key [key ...] timeout", "Takes the highest member of the first sorted set that has one, or waits for one."),
	command.Define("zmpop", zmpop(false), -4, writes, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] MIN|MAX [COUNT count]", "Takes members from the first sorted set that has any."),
	command.Define("bzmpop", zmpop(true), -5, writes|blocks, command.NoKeys.And(command.CountedAt(2)), "timeout numkeys key [key ...] MIN|MAX [COUNT count]", "Is ZMPOP that waits for a member."),
}

// extreme is an end of a sorted set, with the event and the effect of a pop from it.
type extreme struct {
	reverse    bool
	popped     string
	popCommand []byte
}

var (
	lowest  = extreme{false, "zpopmin", []byte("ZPOPMIN")}
	highest = extreme{true, "zpopmax", []byte("ZPOPMAX")}
)

// remove drops n members, which the sorted set has.
func (e *extreme) remove(c *command.Context, key []byte, zset *keyspace.SortedSet, n int) {
	if e.reverse {
		zset.RemoveRange(zset.Len()-n, zset.Len())
	} else {
		zset.RemoveRange(0, n)
	}
	c.DB().Commit(key, zset, keyspace.Event{Class: keyspace.SortedSets, Name: e.popped}, c.Effect(e.popCommand, key, c.Decimal(int64(n))))
}

func zpop(from *extreme) command.Handler {
	return func(c *command.Context) {
		count, counted, ok := parsePopCount(c)
		if !ok {
			return
		}
		zset, ok := open[keyspace.SortedSet](c, keyspace.ForWriting)
		if !ok {
			return
		}
		n := int(min(count, int64(zset.Len())))
		replyScored(c, n, zset.Range(0, n, from.reverse), counted && c.Reply.Version() == resp.RESP3)
		if n > 0 {
			from.remove(c, c.Key(), zset, n)
		}
	}
}

func blockingZPop(from *extreme) command.Handler {
	return func(c *command.Context) {
		source, ok := parseBlockingPop(c)
		if !ok {
			return
		}
		if key, zset := firstFilled[keyspace.SortedSet](c, source, keyspace.TypeSortedSet, c.Reply.NullArray); zset != nil {
			c.Reply.Array(3)
			c.Reply.Bulk(key)
			for item := range zset.Range(0, 1, from.reverse) {
				c.Reply.BulkString(item.Member)
				c.Reply.Double(item.Score)
			}
			from.remove(c, key, zset, 1)
		}
	}
}

func zmpop(waits bool) command.Handler {
	return func(c *command.Context) {
		p, ok := parseMultiPop(c, waits, "min", "max")
		if !ok {
			return
		}
		if key, zset := firstFilled[keyspace.SortedSet](c, p.popSource, keyspace.TypeSortedSet, c.Reply.NullArray); zset != nil {
			from, n := &lowest, int(min(p.count, int64(zset.Len())))
			if p.fromLast {
				from = &highest
			}
			c.Reply.Array(2)
			c.Reply.Bulk(key)
			replyScored(c, n, zset.Range(0, n, from.reverse), true)
			from.remove(c, key, zset, n)
		}
	}
}

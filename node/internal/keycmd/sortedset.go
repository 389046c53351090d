package keycmd

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var sortedSetCommands = []row{
	{"zadd", zadd(zaddOptions{}), -4, grows | fast, oneKey, "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Gives members of a sorted set their scores."},
	{"zincrby", zadd(zaddOptions{incr: true}), 4, grows | fast, oneKey, "key increment member", "Adds to a member's score."},
	{"zrem", forEachMember((*keyspace.SortedSet).Remove, keyspace.SortedSets, "zrem"), -3, writes | fast, oneKey, "key member [member ...]", "Removes members from a sorted set."},
	{"zscore", zscore, 3, reads | fast, oneKey, "key member", "Reads a member's score."},
	{"zcard", length[keyspace.SortedSet], 2, reads | fast, oneKey, "key", "Counts the members of a sorted set."},
	{"zrank", zrank, 3, reads | fast, oneKey, "key member", "Counts the members that come before a given one."},
	{"zpopmin", zpopMin, -2, writes | fast, oneKey, "key [count]", "Takes the members with the lowest scores."},
	{"zscan", scanElements[keyspace.SortedSet](scoreText), -3, reads, oneKey, "key cursor " + scanSyntax, "Reads a sorted set a page at a time."},
}

type zaddOptions struct {
	conditions
	ch, incr bool
}

// zaddOptions adds the call's options to o, and returns the pairs that follow them.
func (c *Call) zaddOptions(o *zaddOptions) (pairs [][]byte, ok bool) {
	for pairs = c.Args[2:]; len(pairs) > 0; pairs = pairs[1:] {
		if is(pairs[0], "ch") {
			o.ch = true
		} else if is(pairs[0], "incr") {
			o.incr = true
		} else if !o.take(pairs[0]) {
			break
		}
	}
	switch {
	case len(pairs) == 0 || len(pairs)%2 != 0:
		return nil, c.fail(errSyntax)
	case o.nx && o.xx:
		return nil, c.fail("ERR XX and NX options at the same time are not compatible")
	case o.nx && (o.gt || o.lt) || o.gt && o.lt:
		return nil, c.fail("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.incr && len(pairs) > 2:
		return nil, c.fail("ERR INCR option supports a single increment-element pair")
	}
	return pairs, true
}

func zadd(preset zaddOptions) func(*Call) {
	return func(c *Call) {
		o := preset
		pairs, ok := c.zaddOptions(&o)
		if !ok {
			return
		}
		scores := make([]float64, len(pairs)/2)
		for i := range scores {
			if scores[i], ok, _ = parseDouble(pairs[2*i]); !ok {
				c.fail(errFloat)
				return
			}
		}
		zset, ok := open[keyspace.SortedSet](c, keyspace.ForWriting)
		if !ok {
			return
		}
		if o.incr {
			c.incrementScore(zset, o, pairs[1], scores[0])
		} else {
			c.setScores(zset, o, pairs, scores)
		}
	}
}

func (o *conditions) allowScore(found bool, current, next float64) bool {
	if !found {
		return !o.xx
	}
	return !o.nx && (!o.gt || next > current) && (!o.lt || next < current)
}

func (c *Call) setScores(zset *keyspace.SortedSet, o zaddOptions, pairs [][]byte, scores []float64) {
	before, changed := zset.Len(), 0
	for i, score := range scores {
		member := pairs[2*i+1]
		if current, found := zset.Score(member); o.allowScore(found, current, score) && (!found || score != current) {
			zset.Set(member, score)
			changed++
		}
	}
	if changed > 0 {
		c.commit(zset, keyspace.SortedSets, "zadd")
	}
	if o.ch {
		c.count(changed)
	} else {
		c.count(zset.Len() - before)
	}
}

func (c *Call) incrementScore(zset *keyspace.SortedSet, o zaddOptions, member []byte, score float64) {
	current, found := zset.Score(member)
	if found {
		score += current
	}
	switch {
	case math.IsNaN(score) && !o.nx:
		c.fail("ERR resulting score is not a number (NaN)")
	case !o.allowScore(found, current, score):
		c.Reply.Null()
	default:
		if !found || score != current {
			zset.Set(member, score)
			c.commit(zset, keyspace.SortedSets, "zincr")
		}
		c.Reply.Double(score)
	}
}

func zscore(c *Call) {
	if zset, ok := open[keyspace.SortedSet](c, keyspace.ForReading); ok {
		if score, found := zset.Score(c.Args[2]); found {
			c.Reply.Double(score)
		} else {
			c.Reply.Null()
		}
	}
}

func zrank(c *Call) {
	if zset, ok := open[keyspace.SortedSet](c, keyspace.ForReading); ok {
		if rank, found := zset.Rank(c.Args[2]); found {
			c.count(rank)
		} else {
			c.Reply.Null()
		}
	}
}

func zpopMin(c *Call) {
	count, counted, ok := c.popCount()
	if !ok {
		return
	}
	zset, ok := open[keyspace.SortedSet](c, keyspace.ForWriting)
	if !ok {
		return
	}
	n := int(min(count, int64(zset.Len())))
	c.replyScored(n, zset.Range(0, n, false), counted)
	if n > 0 {
		zset.RemoveRange(0, n)
		c.commit(zset, keyspace.SortedSets, "zpopmin")
	}
}

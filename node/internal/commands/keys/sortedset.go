package keys

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var sortedSetCommands = []command.Spec{
	command.Define("zadd", zadd(zaddOptions{}), -4, grows|fast, command.OneKey.For(command.Writing), "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Gives members of a sorted set their scores."),
	command.Define("zincrby", zadd(zaddOptions{incr: true}), 4, grows|fast, command.OneKey, "key increment member", "Adds to a member's score."),
	command.Define("zrem", forEachMember((*keyspace.SortedSet).Remove, keyspace.SortedSets, "zrem"), -3, writes|fast, command.OneKey.For(command.Writing), "key member [member ...]", "Removes members from a sorted set."),
	command.Define("zscore", zscore, 3, reads|fast, command.OneKey, "key member", "Reads a member's score."),
	command.Define("zcard", length[keyspace.SortedSet], 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Counts the members of a sorted set."),
	command.Define("zmscore", zmscore, -3, reads|fast, command.OneKey, "key member [member ...]", "Reads the scores of several members."),
	command.Define("zrank", zrank("zrank", false), -3, reads|fast, command.OneKey, "key member [WITHSCORE]", "Counts the members that come before a given one."),
	command.Define("zrevrank", zrank("zrevrank", true), -3, reads|fast, command.OneKey, "key member [WITHSCORE]", "Counts the members that come after a given one."),
	command.Define("zrandmember", randomElements[keyspace.SortedSet]("withscores", replyScore), -2, reads, command.OneKey, "key [count [WITHSCORES]]", "Reads members of a sorted set at random; a negative count allows repeats."),
	command.Define("zscan", scanElements[keyspace.SortedSet](scoreText), -3, reads, command.OneKey, "key cursor "+scanSyntax, "Reads a sorted set a page at a time."),
}

type zaddOptions struct {
	conditions
	ch, incr bool
}

// parseZaddOptions adds the call's options to o, and returns the pairs that follow them.
func parseZaddOptions(c *command.Context, o *zaddOptions) (pairs [][]byte, ok bool) {
	for pairs = c.Args[2:]; len(pairs) > 0; pairs = pairs[1:] {
		if command.Is(pairs[0], "ch") {
			o.ch = true
		} else if command.Is(pairs[0], "incr") {
			o.incr = true
		} else if !o.take(pairs[0]) {
			break
		}
	}
	switch {
	case len(pairs) == 0 || len(pairs)%2 != 0:
		return nil, c.Fail(command.ErrSyntax)
	case o.nx && o.xx:
		return nil, c.Fail("ERR XX and NX options at the same time are not compatible")
	case o.nx && (o.gt || o.lt) || o.gt && o.lt:
		return nil, c.Fail("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.incr && len(pairs) > 2:
		return nil, c.Fail("ERR INCR option supports a single increment-element pair")
	}
	return pairs, true
}

func zadd(preset zaddOptions) command.Handler {
	return func(c *command.Context) {
		o := preset
		pairs, ok := parseZaddOptions(c, &o)
		if !ok {
			return
		}
		scores := make([]float64, 0, 8) // a constant size stays on the stack
		for i := 0; i < len(pairs); i += 2 {
			score, representable, _ := parseDouble(pairs[i])
			if !representable {
				c.Fail(errFloat)
				return
			}
			scores = append(scores, score)
		}
		zset, ok := open[keyspace.SortedSet](c, keyspace.ForWriting)
		if !ok {
			return
		}
		if o.incr {
			incrementScore(c, zset, o, pairs[1], scores[0])
		} else {
			setScores(c, zset, o, pairs, scores)
		}
	}
}

func (o *conditions) allowScore(found bool, current, next float64) bool {
	if !found {
		return !o.xx
	}
	return !o.nx && (!o.gt || next > current) && (!o.lt || next < current)
}

func setScores(c *command.Context, zset *keyspace.SortedSet, o zaddOptions, pairs [][]byte, scores []float64) {
	before, changed := zset.Len(), 0
	for i, score := range scores {
		if zset.SetIf(pairs[2*i+1], score, func(current float64, found bool) bool {
			return o.allowScore(found, current, score) && (!found || score != current)
		}) {
			changed++
		}
	}
	if changed > 0 {
		commit(c, zset, keyspace.SortedSets, "zadd")
	}
	if o.ch {
		c.Reply.Count(changed)
	} else {
		c.Reply.Count(zset.Len() - before)
	}
}

func incrementScore(c *command.Context, zset *keyspace.SortedSet, o zaddOptions, member []byte, score float64) {
	current, found := zset.Score(member)
	if found {
		score += current
	}
	switch {
	case math.IsNaN(score) && !o.nx:
		c.Fail("ERR resulting score is not a number (NaN)")
	case !o.allowScore(found, current, score):
		c.Reply.Null()
	default:
		if !found || score != current {
			zset.Set(member, score)
			commit(c, zset, keyspace.SortedSets, "zincr")
		}
		c.Reply.Double(score)
	}
}

func replyScore(c *command.Context, member keyspace.Element) { c.Reply.Double(member.Score) }

func replyScoreOf(c *command.Context, zset *keyspace.SortedSet, member []byte) {
	if score, found := zset.Score(member); found {
		c.Reply.Double(score)
	} else {
		c.Reply.Null()
	}
}

func zscore(c *command.Context) {
	if zset, ok := open[keyspace.SortedSet](c, keyspace.ForReading); ok {
		replyScoreOf(c, zset, c.Args[2])
	}
}

func zmscore(c *command.Context) {
	if zset, ok := open[keyspace.SortedSet](c, keyspace.ForReading); ok {
		c.Reply.Array(len(c.Args) - 2)
		for _, member := range c.Args[2:] {
			replyScoreOf(c, zset, member)
		}
	}
}

func zrank(name string, reverse bool) command.Handler {
	return func(c *command.Context) {
		withScore := len(c.Args) == 4
		if len(c.Args) > 4 {
			c.Fail(command.ErrArity(name))
			return
		}
		if withScore && !command.Is(c.Args[3], "withscore") {
			c.Fail(command.ErrSyntax)
			return
		}
		zset, ok := open[keyspace.SortedSet](c, keyspace.ForReading)
		if !ok {
			return
		}
		rank, found := zset.Rank(c.Args[2])
		if reverse {
			rank = zset.Len() - 1 - rank
		}
		switch {
		case found && withScore:
			c.Reply.Array(2)
			c.Reply.Count(rank)
			replyScoreOf(c, zset, c.Args[2])
		case found:
			c.Reply.Count(rank)
		case withScore:
			c.Reply.NullArray()
		default:
			c.Reply.Null()
		}
	}
}

package keys

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/ranked"
)

const weightSyntax = "[WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX]"

var sortedSetAlgebraCommands = []command.Spec{
	command.Define("zunion", combination{"zunion", unionOfScored, true}.reply, -3, reads, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] "+weightSyntax+" [WITHSCORES]", "Reads the members that are in any of the sets, with their scores combined."),
	command.Define("zinter", combination{"zinter", intersectionOfScored, true}.reply, -3, reads, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] "+weightSyntax+" [WITHSCORES]", "Reads the members that are in all of the sets, with their scores combined."),
	command.Define("zdiff", combination{"zdiff", differenceOfScored, false}.reply, -3, reads, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] [WITHSCORES]", "Reads the members of the first set that are in none of the others."),
	command.Define("zunionstore", combination{"zunionstore", unionOfScored, true}.store, -4, grows, command.OneKey.And(command.CountedAt(2)).For(command.Storing), "destination numkeys key [key ...] "+weightSyntax, "Stores the result of ZUNION."),
	command.Define("zinterstore", combination{"zinterstore", intersectionOfScored, true}.store, -4, grows, command.OneKey.And(command.CountedAt(2)).For(command.Storing), "destination numkeys key [key ...] "+weightSyntax, "Stores the result of ZINTER."),
	command.Define("zdiffstore", combination{"zdiffstore", differenceOfScored, false}.store, -4, grows, command.OneKey.And(command.CountedAt(2)).For(command.Storing), "destination numkeys key [key ...]", "Stores the result of ZDIFF."),
	command.Define("zintercard", zinterCard, -3, reads, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] [LIMIT limit]", "Counts the members that are in all of the sets."),
}

// aggregate joins a member's score so far, which is a number, with its next one, which may be NaN.
type aggregate func(total, next float64) float64

func sumOfScores(total, next float64) float64 { return zeroIfNaN(total + next) }

var aggregates = map[string]aggregate{
	"sum": sumOfScores,
	"min": func(total, next float64) float64 {
		if next < total {
			return next
		}
		return total
	},
	"max": func(total, next float64) float64 {
		if next > total {
			return next
		}
		return total
	},
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

func unionOfScored(operands []operand, join aggregate) (items []ranked.Item) {
	smallestFirst(operands)
	positions := make(map[string]int, operands[len(operands)-1].Len())
	for _, o := range operands {
		for member, score := range o.members() {
			score = zeroIfNaN(score * o.weight)
			if i, found := positions[member]; found {
				items[i].Score = join(items[i].Score, score)
			} else {
				positions[member], items = len(items), append(items, ranked.Item{Member: member, Score: score})
			}
		}
	}
	return items
}

func intersectionOfScored(operands []operand, join aggregate) (items []ranked.Item) {
	smallestFirst(operands)
members:
	for member, score := range operands[0].members() {
		total := zeroIfNaN(score * operands[0].weight)
		for _, other := range operands[1:] {
			score, found := other.score(member)
			if !found {
				continue members
			}
			total = join(total, score*other.weight)
		}
		items = append(items, ranked.Item{Member: member, Score: total})
	}
	return items
}

func differenceOfScored(operands []operand, _ aggregate) (items []ranked.Item) {
	for member, score := range onlyInFirst(operands) {
		items = append(items, ranked.Item{Member: member, Score: score})
	}
	return items
}

// openCounted opens the keys that follow their number, and returns the arguments after them.
func openCounted(c *command.Context, name string, args [][]byte) (operands []operand, rest [][]byte, ok bool) {
	n, ok := c.Integer(args[0])
	switch {
	case !ok:
		return nil, nil, false
	case n < 1:
		return nil, nil, c.Failf("ERR at least 1 input key is needed for '%s' command", name)
	case n >= int64(len(args)):
		return nil, nil, c.Fail(command.ErrSyntax)
	}
	operands, ok = openOperands(c, args[1:1+n], true)
	return operands, args[1+n:], ok
}

// combination is a command that makes one sorted set of several.
type combination struct {
	name    string
	combine func([]operand, aggregate) []ranked.Item
	weighs  bool
}

func (o combination) reply(c *command.Context) {
	if items, withScores, ok := o.compute(c, c.Args[1:], true); ok {
		replyItems(c, len(items), slices.Values(items), withScores)
	}
}

func (o combination) store(c *command.Context) {
	if items, _, ok := o.compute(c, c.Args[2:], false); ok {
		storeItems(c, slices.Values(items), o.name)
	}
}

// compute returns the items in order.
func (o combination) compute(c *command.Context, args [][]byte, replies bool) (items []ranked.Item, withScores, ok bool) {
	operands, args, ok := openCounted(c, o.name, args)
	join := aggregate(sumOfScores)
	for ok && len(args) > 0 {
		switch {
		case o.weighs && command.Is(args[0], "weights") && len(args) > len(operands):
			ok, args = parseWeights(c, operands, args[1:]), args[1+len(operands):]
		case o.weighs && command.Is(args[0], "aggregate") && len(args) > 1:
			join, ok = parseAggregate(c, args[1])
			args = args[2:]
		case replies && command.Is(args[0], "withscores"):
			withScores, args = true, args[1:]
		default:
			ok = c.Fail(command.ErrSyntax)
		}
	}
	if !ok {
		return nil, false, false
	}
	items = o.combine(operands, join)
	slices.SortFunc(items, func(a, b ranked.Item) int {
		if a.Score != b.Score {
			return cmp.Compare(a.Score, b.Score)
		}
		return strings.Compare(a.Member, b.Member)
	})
	return items, withScores, true
}

func parseWeights(c *command.Context, operands []operand, args [][]byte) (ok bool) {
	for i := range operands {
		if operands[i].weight, ok, _ = parseDouble(args[i]); !ok {
			return c.Fail("ERR weight value is not a float")
		}
	}
	return true
}

func parseAggregate(c *command.Context, arg []byte) (aggregate, bool) {
	for name, join := range aggregates {
		if command.Is(arg, name) {
			return join, true
		}
	}
	return nil, c.Fail(command.ErrSyntax)
}

func zinterCard(c *command.Context) {
	if operands, args, ok := openCounted(c, "zintercard", c.Args[1:]); ok {
		if limit, ok := parseLimit(c, args); ok {
			c.Reply.Int(countCommon(operands, limit))
		}
	}
}

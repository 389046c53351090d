package keys

import (
	"cmp"
	"iter"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var setAlgebraCommands = []command.Spec{
	command.Define("sunion", replySet(unionOfSets), -2, reads, command.AllKeys, "key [key ...]", "Lists the members that are in any of the sets."),
	command.Define("sinter", replySet(intersectionOfSets), -2, reads, command.AllKeys, "key [key ...]", "Lists the members that are in all of the sets."),
	command.Define("sdiff", replySet(differenceOfSets), -2, reads, command.AllKeys, "key [key ...]", "Lists the members of the first set that are in none of the others."),
	command.Define("sunionstore", storeSet("sunionstore", unionOfSets), -3, grows, command.AllKeys.For(command.Storing), "destination key [key ...]", "Stores the result of SUNION."),
	command.Define("sinterstore", storeSet("sinterstore", intersectionOfSets), -3, grows, command.AllKeys.For(command.Storing), "destination key [key ...]", "Stores the result of SINTER."),
	command.Define("sdiffstore", storeSet("sdiffstore", differenceOfSets), -3, grows, command.AllKeys.For(command.Storing), "destination key [key ...]", "Stores the result of SDIFF."),
	command.Define("sintercard", sinterCard, -3, reads, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] [LIMIT limit]", "Counts the members that are in all of the sets."),
}

const errLimit = "ERR LIMIT can't be negative"

// operand is a set or a sorted set that is combined with others. The members of a set score 1.
type operand struct {
	keyspace.Collection
	weight float64
}

// openOperands takes sets, and if it is asked to, sorted sets too.
func openOperands(c *command.Context, keys [][]byte, sortedToo bool) ([]operand, bool) {
	operands, missing := make([]operand, len(keys)), new(keyspace.Set)
	for i, key := range keys {
		switch value := c.DB().Lookup(key, keyspace.ForReading); {
		case value == nil:
			operands[i] = operand{missing, 1}
		case value.Type() == keyspace.TypeSet, value.Type() == keyspace.TypeSortedSet && sortedToo:
			operands[i] = operand{value.Collection(), 1}
		default:
			return nil, c.Fail(errWrongType)
		}
	}
	return operands, true
}

func (o operand) score(member string) (score float64, found bool) {
	if set, isSet := o.Collection.(*keyspace.Set); isSet {
		return 1, set.Has([]byte(member))
	}
	return o.Collection.(*keyspace.SortedSet).Score([]byte(member))
}

func (o operand) members() iter.Seq2[string, float64] {
	_, isSet := o.Collection.(*keyspace.Set)
	return func(yield func(string, float64) bool) {
		for element := range o.Elements() {
			if isSet {
				element.Score = 1
			}
			if !yield(element.Name, element.Score) {
				return
			}
		}
	}
}

// smallestFirst keeps an intersection short. It is also the order in which Redis adds up scores.
func smallestFirst(operands []operand) {
	slices.SortStableFunc(operands, func(a, b operand) int { return cmp.Compare(a.Len(), b.Len()) })
}

// common yields the members that every operand has.
func common(operands []operand) iter.Seq[string] {
	smallestFirst(operands)
	return func(yield func(string) bool) {
		for member := range operands[0].members() {
			lacks := func(o operand) bool { _, found := o.score(member); return !found }
			if !slices.ContainsFunc(operands[1:], lacks) && !yield(member) {
				return
			}
		}
	}
}

// countCommon stops at a limit, unless that is 0.
func countCommon(operands []operand, limit int64) (n int64) {
	for range common(operands) {
		if n++; n == limit {
			break
		}
	}
	return n
}

// onlyInFirst yields the members of the first operand that no other has. It searches
// those that are larger than the first and walks the rest, so each costs the smaller size.
func onlyInFirst(operands []operand) iter.Seq2[string, float64] {
	first, excluded := operands[0], map[string]bool{}
	var larger []operand
	for _, other := range operands[1:] {
		if other.Len() >= first.Len() {
			larger = append(larger, other)
			continue
		}
		for member := range other.members() {
			excluded[member] = true
		}
	}
	return func(yield func(string, float64) bool) {
		for member, score := range first.members() {
			has := func(o operand) bool { _, found := o.score(member); return found }
			if !excluded[member] && !slices.ContainsFunc(larger, has) && !yield(member, score) {
				return
			}
		}
	}
}

// setOperation returns distinct members.
type setOperation func([]operand) []string

func unionOfSets(operands []operand) (members []string) {
	seen := map[string]bool{}
	for _, o := range operands {
		for member := range o.members() {
			if !seen[member] {
				seen[member], members = true, append(members, member)
			}
		}
	}
	return members
}

func intersectionOfSets(operands []operand) []string { return slices.Collect(common(operands)) }

func differenceOfSets(operands []operand) (members []string) {
	for member := range onlyInFirst(operands) {
		members = append(members, member)
	}
	return members
}

func replySet(combine setOperation) command.Handler {
	return func(c *command.Context) {
		if operands, ok := openOperands(c, c.Args[1:], false); ok {
			members := combine(operands)
			c.Reply.Set(len(members))
			for _, member := range members {
				c.Reply.BulkString(member)
			}
		}
	}
}

func storeSet(event string, combine setOperation) command.Handler {
	return func(c *command.Context) {
		if operands, ok := openOperands(c, c.Args[2:], false); ok {
			result := new(keyspace.Set)
			for _, member := range combine(operands) {
				result.Add([]byte(member))
			}
			storeResult(c, result, keyspace.Sets, event)
		}
	}
}

func sinterCard(c *command.Context) {
	n, ok := integerFrom(c, c.Args[1], 1, errNumKeys)
	if !ok {
		return
	}
	if n > int64(len(c.Args)-2) {
		c.Fail("ERR Number of keys can't be greater than number of args")
		return
	}
	limit, ok := parseLimit(c, c.Args[2+n:])
	if !ok {
		return
	}
	if operands, ok := openOperands(c, c.Args[2:2+n], false); ok {
		c.Reply.Int(countCommon(operands, limit))
	}
}

// parseLimit reads the options of SINTERCARD and ZINTERCARD.
func parseLimit(c *command.Context, args [][]byte) (limit int64, ok bool) {
	for ok = true; ok && len(args) > 0; args = args[2:] {
		if len(args) == 1 || !command.Is(args[0], "limit") {
			return 0, c.Fail(command.ErrSyntax)
		}
		limit, ok = integerFrom(c, args[1], 0, errLimit)
	}
	return limit, ok
}

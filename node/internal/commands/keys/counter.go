package keys

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var counterCommands = []command.Spec{
	command.Define("incr", func(c *command.Context) { increment(c, 1) }, 2, grows|fast, command.OneKey, "key", "Adds one to an integer."),
	command.Define("decr", func(c *command.Context) { increment(c, -1) }, 2, grows|fast, command.OneKey, "key", "Subtracts one from an integer."),
	command.Define("incrby", incrBy, 3, grows|fast, command.OneKey, "key increment", "Adds to an integer."),
	command.Define("decrby", decrBy, 3, grows|fast, command.OneKey, "key decrement", "Subtracts from an integer."),
	command.Define("incrbyfloat", incrByFloat, 3, grows|fast, command.OneKey, "key increment", "Adds to a number that may have a fraction."),
}

func incrBy(c *command.Context) {
	if step, ok := c.Integer(c.Args[2]); ok {
		increment(c, step)
	}
}

func decrBy(c *command.Context) {
	switch step, ok := c.Integer(c.Args[2]); {
	case !ok:
	case step == math.MinInt64:
		c.Fail("ERR decrement would overflow")
	default:
		increment(c, -step)
	}
}

func increment(c *command.Context, step int64) {
	var n int64
	text, found, ok := readText(c, keyspace.ForWriting)
	if ok && found {
		n, ok = c.Integer(text)
	}
	if ok {
		n, ok = checkedSum(c, n, step)
	}
	if !ok {
		return
	}
	c.DB().SetString(c.Key(), c.Decimal(n), keyspace.KeepDeadline)
	c.DB().Announce(c.Key(), keyspace.Event{Class: keyspace.Strings, Name: "incrby"}, c.Args)
	c.Reply.Int(n)
}

func checkedSum(c *command.Context, n, step int64) (int64, bool) {
	sum := n + step
	return sum, sum < n == (step < 0) || c.Fail("ERR increment or decrement would overflow")
}

func incrByFloat(c *command.Context) {
	text, found, ok := readText(c, keyspace.ForWriting)
	if !ok {
		return
	}
	if !found {
		text = []byte("0")
	}
	n, validNumber := parseLongDouble(text)
	step, validStep := parseLongDouble(c.Args[2])
	if !validNumber || !validStep {
		c.Fail(errFloat)
		return
	}
	sum, finite := addLongDoubles(n, step)
	if !finite {
		c.Fail("ERR increment would produce NaN or Infinity")
		return
	}
	c.DB().SetString(c.Key(), sum, keyspace.KeepDeadline)
	c.DB().Announce(c.Key(), keyspace.Event{Class: keyspace.Strings, Name: "incrbyfloat"}, c.Effect(wordSet, c.Key(), sum, wordKeepTTL))
	c.Reply.Bulk(sum)
}

package keycmd

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var counterCommands = []row{
	{"incr", func(c *Call) { c.increment(1) }, 2, grows | fast, oneKey, "key", "Adds one to an integer."},
	{"decr", func(c *Call) { c.increment(-1) }, 2, grows | fast, oneKey, "key", "Subtracts one from an integer."},
	{"incrby", incrBy, 3, grows | fast, oneKey, "key increment", "Adds to an integer."},
	{"decrby", decrBy, 3, grows | fast, oneKey, "key decrement", "Subtracts from an integer."},
	{"incrbyfloat", incrByFloat, 3, grows | fast, oneKey, "key increment", "Adds to a number that may have a fraction."},
}

func incrBy(c *Call) {
	if step, ok := c.integer(c.Args[2]); ok {
		c.increment(step)
	}
}

func decrBy(c *Call) {
	switch step, ok := c.integer(c.Args[2]); {
	case !ok:
	case step == math.MinInt64:
		c.fail("ERR decrement would overflow")
	default:
		c.increment(-step)
	}
}

func (c *Call) increment(step int64) {
	var n int64
	text, found, ok := c.text(keyspace.ForWriting)
	if ok && found {
		n, ok = c.integer(text)
	}
	if ok {
		n, ok = c.sum(n, step)
	}
	if !ok {
		return
	}
	c.db().SetString(c.key(), c.decimal(n), keyspace.KeepDeadline)
	c.db().Announce(c.key(), keyspace.Event{Class: keyspace.Strings, Name: "incrby"}, c.Args)
	c.Reply.Int(n)
}

func (c *Call) sum(n, step int64) (int64, bool) {
	sum := n + step
	return sum, sum < n == (step < 0) || c.fail("ERR increment or decrement would overflow")
}

func incrByFloat(c *Call) {
	text, found, ok := c.text(keyspace.ForWriting)
	if !ok {
		return
	}
	if !found {
		text = []byte("0")
	}
	n, validNumber := parseLongDouble(text)
	step, validStep := parseLongDouble(c.Args[2])
	if !validNumber || !validStep {
		c.fail(errFloat)
		return
	}
	sum, finite := addLongDoubles(n, step)
	if !finite {
		c.fail("ERR increment would produce NaN or Infinity")
		return
	}
	c.db().SetString(c.key(), sum, keyspace.KeepDeadline)
	c.db().Announce(c.key(), keyspace.Event{Class: keyspace.Strings, Name: "incrbyfloat"}, c.effect(wordSet, c.key(), sum, wordKeepTTL))
	c.Reply.Bulk(sum)
}

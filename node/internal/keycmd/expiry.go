package keycmd

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var expiryCommands = []row{
	{"expire", expire("expire", seconds), -3, writes | fast, oneKey, "key seconds [NX|XX|GT|LT]", "Gives a key some seconds to live."},
	{"pexpire", expire("pexpire", milliseconds), -3, writes | fast, oneKey, "key milliseconds [NX|XX|GT|LT]", "Gives a key some milliseconds to live."},
	{"expireat", expire("expireat", unixSeconds), -3, writes | fast, oneKey, "key unix-seconds [NX|XX|GT|LT]", "Makes a key expire at a given second."},
	{"pexpireat", expire("pexpireat", unixMilliseconds), -3, writes | fast, oneKey, "key unix-milliseconds [NX|XX|GT|LT]", "Makes a key expire at a given millisecond."},
	{"ttl", timeLeft(seconds), 2, reads | fast, oneKey, "key", "Tells how many seconds a key has left."},
	{"pttl", timeLeft(milliseconds), 2, reads | fast, oneKey, "key", "Tells how many milliseconds a key has left."},
	{"persist", func(c *Call) { c.truth(c.persistKey()) }, 2, writes | fast, oneKey, "key", "Stops a key from expiring."},
}

var eventExpire = keyspace.Event{Class: keyspace.Generic, Name: "expire"}

// timeUnit says how a number stands for a deadline.
type timeUnit struct {
	milliseconds int64
	fromNow      bool
}

var (
	seconds          = timeUnit{1000, true}
	milliseconds     = timeUnit{1, true}
	unixSeconds      = timeUnit{1000, false}
	unixMilliseconds = timeUnit{1, false}
)

func unitNamed(arg []byte) timeUnit {
	switch {
	case is(arg, "ex"):
		return seconds
	case is(arg, "px"):
		return milliseconds
	case is(arg, "exat"):
		return unixSeconds
	case is(arg, "pxat"):
		return unixMilliseconds
	}
	return timeUnit{}
}

func (u timeUnit) given() bool { return u != timeUnit{} }

// deadline reads an amount of time of at least lowest. The errors name the command.
func (c *Call) deadline(name string, arg []byte, unit timeUnit, lowest int64) (int64, bool) {
	amount, ok := c.integer(arg)
	if !ok {
		return 0, false
	}
	var origin int64
	if unit.fromNow {
		origin = c.Store.Now()
	}
	if amount < lowest || amount > (math.MaxInt64-origin)/unit.milliseconds {
		return 0, c.fail("ERR invalid expire time in '" + name + "' command")
	}
	return origin + amount*unit.milliseconds, true
}

// lifetime is deadline for the string commands, which take positive amounts only.
func (c *Call) lifetime(name string, arg []byte, unit timeUnit) (int64, bool) {
	return c.deadline(name, arg, unit, 1)
}

// expireKey gives the first key, which exists, a deadline that may have passed.
func (c *Call) expireKey(deadline int64) {
	if deadline <= c.Store.Now() && !c.Store.Loading() {
		c.deleteKey()
		return
	}
	// While loading, even a time before 1970 has to become a deadline.
	deadline = max(deadline, 1)
	c.db().SetDeadline(c.key(), deadline)
	c.db().Announce(c.key(), eventExpire, c.effect(wordPExpireAt, c.key(), c.decimal(deadline)))
}

// persistKey reports whether the first key had a deadline to take away.
func (c *Call) persistKey() (had bool) {
	value := c.db().Lookup(c.key(), keyspace.ForWriting)
	if had = value != nil && value.Deadline() != keyspace.NoDeadline; had {
		c.db().SetDeadline(c.key(), keyspace.NoDeadline)
		c.db().Announce(c.key(), keyspace.Event{Class: keyspace.Generic, Name: "persist"}, c.effect(wordPersist, c.key()))
	}
	return had
}

// conditions are the options that EXPIRE and ZADD share.
type conditions struct{ nx, xx, gt, lt bool }

func (o *conditions) take(arg []byte) (known bool) {
	switch {
	case is(arg, "nx"):
		o.nx = true
	case is(arg, "xx"):
		o.xx = true
	case is(arg, "gt"):
		o.gt = true
	case is(arg, "lt"):
		o.lt = true
	default:
		return false
	}
	return true
}

func (c *Call) expireConditions() (o conditions, ok bool) {
	for _, arg := range c.Args[3:] {
		if !o.take(arg) {
			return o, c.fail("ERR Unsupported option " + string(arg))
		}
	}
	switch {
	case o.nx && (o.xx || o.gt || o.lt):
		return o, c.fail("ERR NX and XX, GT or LT options at the same time are not compatible")
	case o.gt && o.lt:
		return o, c.fail("ERR GT and LT options at the same time are not compatible")
	}
	return o, true
}

func (o *conditions) allowDeadline(current, next int64) bool {
	if current == keyspace.NoDeadline {
		return !o.xx && !o.gt
	}
	return !o.nx && (!o.gt || next > current) && (!o.lt || next < current)
}

func expire(name string, unit timeUnit) func(*Call) {
	return func(c *Call) {
		o, ok := c.expireConditions()
		if !ok {
			return
		}
		deadline, ok := c.deadline(name, c.Args[2], unit, math.MinInt64/unit.milliseconds)
		if !ok {
			return
		}
		value := c.db().Lookup(c.key(), keyspace.ForWriting)
		allowed := value != nil && o.allowDeadline(value.Deadline(), deadline)
		if allowed {
			c.expireKey(deadline)
		}
		c.truth(allowed)
	}
}

func timeLeft(unit timeUnit) func(*Call) {
	return func(c *Call) {
		switch value := c.db().Lookup(c.key(), keyspace.ForReading); {
		case value == nil:
			c.Reply.Int(-2)
		case value.Deadline() == keyspace.NoDeadline:
			c.Reply.Int(-1)
		default:
			c.Reply.Int((max(value.Deadline()-c.Store.Now(), 0) + unit.milliseconds/2) / unit.milliseconds)
		}
	}
}

package keys

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var expiryCommands = []command.Spec{
	command.Define("expire", expire("expire", seconds), -3, writes|fast, command.OneKey.For(command.Writing), "key seconds [NX|XX|GT|LT]", "Gives a key some seconds to live."),
	command.Define("pexpire", expire("pexpire", milliseconds), -3, writes|fast, command.OneKey.For(command.Writing), "key milliseconds [NX|XX|GT|LT]", "Gives a key some milliseconds to live."),
	command.Define("expireat", expire("expireat", unixSeconds), -3, writes|fast, command.OneKey.For(command.Writing), "key unix-seconds [NX|XX|GT|LT]", "Makes a key expire at a given second."),
	command.Define("pexpireat", expire("pexpireat", unixMilliseconds), -3, writes|fast, command.OneKey.For(command.Writing), "key unix-milliseconds [NX|XX|GT|LT]", "Makes a key expire at a given millisecond."),
	command.Define("ttl", lifespan(seconds), 2, reads|fast, command.OneKey, "key", "Tells how many seconds a key has left."),
	command.Define("pttl", lifespan(milliseconds), 2, reads|fast, command.OneKey, "key", "Tells how many milliseconds a key has left."),
	command.Define("expiretime", lifespan(unixSeconds), 2, reads|fast, command.OneKey, "key", "Tells at which second a key expires."),
	command.Define("pexpiretime", lifespan(unixMilliseconds), 2, reads|fast, command.OneKey, "key", "Tells at which millisecond a key expires."),
	command.Define("persist", func(c *command.Context) { c.Reply.Flag(persistKey(c)) }, 2, writes|fast, command.OneKey.For(command.Writing), "key", "Stops a key from expiring."),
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
	case command.Is(arg, "ex"):
		return seconds
	case command.Is(arg, "px"):
		return milliseconds
	case command.Is(arg, "exat"):
		return unixSeconds
	case command.Is(arg, "pxat"):
		return unixMilliseconds
	}
	return timeUnit{}
}

func (u timeUnit) given() bool { return u != timeUnit{} }

// origin returns the Unix millisecond from which the unit counts.
func (u timeUnit) origin(c *command.Context) int64 {
	if u.fromNow {
		return c.Store.Now()
	}
	return 0
}

// parseDeadline reads an amount of time of at least lowest. The errors name the command.
func parseDeadline(c *command.Context, name string, arg []byte, unit timeUnit, lowest int64) (int64, bool) {
	amount, ok := c.Integer(arg)
	if !ok {
		return 0, false
	}
	origin := unit.origin(c)
	if amount < lowest || amount > (math.MaxInt64-origin)/unit.milliseconds {
		return 0, c.Fail("ERR invalid expire time in '" + name + "' command")
	}
	return origin + amount*unit.milliseconds, true
}

// parseLifetime is parseDeadline for the string commands, which take positive amounts only.
func parseLifetime(c *command.Context, name string, arg []byte, unit timeUnit) (int64, bool) {
	return parseDeadline(c, name, arg, unit, 1)
}

// expireKey gives the first key, which exists, a deadline that may have passed.
func expireKey(c *command.Context, deadline int64) {
	if deadline <= c.Store.Now() && !c.Store.Loading() {
		deleteKey(c)
		return
	}
	// While loading, even a time before 1970 has to become a deadline.
	deadline = max(deadline, 1)
	c.DB().SetDeadline(c.Key(), deadline)
	c.DB().Announce(c.Key(), eventExpire, c.Effect(wordPExpireAt, c.Key(), c.Decimal(deadline)))
}

// persistKey reports whether the first key had a deadline to take away.
func persistKey(c *command.Context) (had bool) {
	value := c.DB().Lookup(c.Key(), keyspace.ForWriting)
	if had = value != nil && value.Deadline() != keyspace.NoDeadline; had {
		c.DB().SetDeadline(c.Key(), keyspace.NoDeadline)
		c.DB().Announce(c.Key(), keyspace.Event{Class: keyspace.Generic, Name: "persist"}, c.Effect(wordPersist, c.Key()))
	}
	return had
}

// conditions are the options that EXPIRE and ZADD share.
type conditions struct{ nx, xx, gt, lt bool }

func (o *conditions) take(arg []byte) (known bool) {
	switch {
	case command.Is(arg, "nx"):
		o.nx = true
	case command.Is(arg, "xx"):
		o.xx = true
	case command.Is(arg, "gt"):
		o.gt = true
	case command.Is(arg, "lt"):
		o.lt = true
	default:
		return false
	}
	return true
}

func parseExpireConditions(c *command.Context) (o conditions, ok bool) {
	for _, arg := range c.Args[3:] {
		if !o.take(arg) {
			return o, c.Fail("ERR Unsupported option " + string(arg))
		}
	}
	switch {
	case o.nx && (o.xx || o.gt || o.lt):
		return o, c.Fail("ERR NX and XX, GT or LT options at the same time are not compatible")
	case o.gt && o.lt:
		return o, c.Fail("ERR GT and LT options at the same time are not compatible")
	}
	return o, true
}

func (o *conditions) allowDeadline(current, next int64) bool {
	if current == keyspace.NoDeadline {
		return !o.xx && !o.gt
	}
	return !o.nx && (!o.gt || next > current) && (!o.lt || next < current)
}

func expire(name string, unit timeUnit) command.Handler {
	return func(c *command.Context) {
		o, ok := parseExpireConditions(c)
		if !ok {
			return
		}
		deadline, ok := parseDeadline(c, name, c.Args[2], unit, math.MinInt64/unit.milliseconds)
		if !ok {
			return
		}
		value := c.DB().Lookup(c.Key(), keyspace.ForWriting)
		allowed := value != nil && o.allowDeadline(value.Deadline(), deadline)
		if allowed {
			expireKey(c, deadline)
		}
		c.Reply.Flag(allowed)
	}
}

func lifespan(unit timeUnit) command.Handler {
	return func(c *command.Context) {
		switch value := c.DB().Lookup(c.Key(), keyspace.ForInspecting); {
		case value == nil:
			c.Reply.Int(-2)
		case value.Deadline() == keyspace.NoDeadline:
			c.Reply.Int(-1)
		default:
			span := max(value.Deadline()-unit.origin(c), 0)
			c.Reply.Int(span/unit.milliseconds + span%unit.milliseconds*2/unit.milliseconds) // to the nearest
		}
	}
}

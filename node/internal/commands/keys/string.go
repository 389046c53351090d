package keys

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

const lifetimeSyntax = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"

var stringCommands = []command.Spec{
	command.Define("get", get, 2, reads|fast, command.OneKey, "key", "Reads a string."),
	command.Define("set", set, -3, grows|command.Quick, command.OneKey.For(setNeeds), "key value [NX|XX] [GET] ["+lifetimeSyntax+"|KEEPTTL]", "Stores a string in place of whatever the key held."),
	command.Define("setnx", setNX, 3, grows|fast, command.OneKey.For(command.Writing), "key value", "Stores a string if the key is missing."),
	command.Define("setex", setFor("setex", seconds), 4, grows, command.OneKey.For(command.Writing), "key seconds value", "Stores a string that lasts some seconds."),
	command.Define("psetex", setFor("psetex", milliseconds), 4, grows, command.OneKey.For(command.Writing), "key milliseconds value", "Stores a string that lasts some milliseconds."),
	command.Define("getset", getSet, 3, grows|fast, command.OneKey, "key value", "Stores a string and answers with the one it replaced."),
	command.Define("getdel", getDel, 2, writes|fast, command.OneKey, "key", "Reads a string and removes its key."),
	command.Define("getex", getEx, -2, writes|fast, command.OneKey, "key ["+lifetimeSyntax+"|PERSIST]", "Reads a string and changes when it expires."),
	command.Define("mget", mget, -2, reads|fast, command.AllKeys, "key [key ...]", "Reads several strings."),
	command.Define("mset", mset, -3, grows, command.KeyValues.For(command.Writing), "key value [key value ...]", "Stores several strings at once."),
	command.Define("msetnx", msetNX, -3, grows, command.KeyValues.For(command.Writing), "key value [key value ...]", "Stores several strings if all their keys are missing."),
	command.Define("append", appendString, 3, grows|fast, command.OneKey.For(command.Writing), "key value", "Adds bytes to the end of a string."),
	command.Define("strlen", strlen, 2, reads|fast, command.OneKey.For(command.Inspecting), "key", "Counts the bytes of a string."),
}

var eventSet = keyspace.Event{Class: keyspace.Strings, Name: "set"}

// readText returns the string under the first key, until the next write.
func readText(c *command.Context, access keyspace.Access) (text []byte, found, ok bool) {
	return readTextOf(c, c.Key(), access)
}

func readTextOf(c *command.Context, key []byte, access keyspace.Access) (text []byte, found, ok bool) {
	text, found, ok = lookupText(c, key, access)
	return text, found, ok || c.Fail(errWrongType)
}

// lookupText is readTextOf, except that it leaves the error for another type to the caller.
func lookupText(c *command.Context, key []byte, access keyspace.Access) (text []byte, found, fits bool) {
	value := c.DB().Lookup(key, access)
	if value == nil {
		return nil, false, true
	}
	return value.Bytes(), true, value.Type() == keyspace.TypeString
}

// replyText answers as GET does.
func replyText(c *command.Context) (found, ok bool) {
	text, found, ok := readText(c, keyspace.ForReading)
	if !found {
		c.Reply.Null()
	} else if ok {
		c.Reply.Bulk(text)
	}
	return found, ok
}

// storeText writes a string under the first key, with a plain SET as the effect.
func storeText(c *command.Context, text []byte, deadline int64) {
	db, key := c.DB(), c.Key()
	db.SetString(key, text, deadline)
	switch deadline {
	case keyspace.NoDeadline:
		db.Announce(key, eventSet, c.Effect(wordSet, key, text))
	case keyspace.KeepDeadline:
		db.Announce(key, eventSet, c.Effect(wordSet, key, text, wordKeepTTL))
	default:
		db.Announce(key, eventSet, c.Effect(wordSet, key, text, wordPXAT, c.Decimal(deadline)))
		db.Announce(key, eventExpire, nil)
	}
}

func keyExists(c *command.Context, key []byte) bool {
	return c.DB().Lookup(key, keyspace.ForWriting) != nil
}

// stringOptions are those of SET or GETEX.
type stringOptions struct {
	nx, xx, get bool
	// bare is KEEPTTL for SET, and PERSIST for GETEX.
	bare bool
	// unit is the zero timeUnit unless a lifetime is given.
	unit   timeUnit
	amount []byte
}

func parseStringOptions(c *command.Context, args [][]byte, forSet bool) (o stringOptions, ok bool) {
	bare := "persist"
	if forSet {
		bare = "keepttl"
	}
	for i := 0; i < len(args); i++ {
		switch arg, unit := args[i], unitNamed(args[i]); {
		case forSet && command.Is(arg, "nx") && !o.xx:
			o.nx = true
		case forSet && command.Is(arg, "xx") && !o.nx:
			o.xx = true
		case forSet && command.Is(arg, "get"):
			o.get = true
		case command.Is(arg, bare) && !o.unit.given():
			o.bare = true
		case unit.given() && !o.bare && (!o.unit.given() || o.unit == unit) && i+1 < len(args):
			i++
			o.unit, o.amount = unit, args[i]
		default:
			return o, c.Fail(command.ErrSyntax)
		}
	}
	return o, true
}

func get(c *command.Context) { replyText(c) }

func setNeeds(args [][]byte, _ int) acl.Access {
	if slices.ContainsFunc(args[3:], func(arg []byte) bool { return command.Is(arg, "get") }) {
		return acl.FullAccess
	}
	return acl.WriteAccess
}

func set(c *command.Context) {
	o, ok := parseStringOptions(c, c.Args[3:], true)
	if !ok {
		return
	}
	deadline := keyspace.NoDeadline
	if o.bare {
		deadline = keyspace.KeepDeadline
	} else if o.unit.given() {
		deadline, ok = parseLifetime(c, "set", o.amount, o.unit)
	}
	if ok && o.get {
		_, ok = replyText(c)
	}
	if !ok {
		return
	}
	refused := o.nx && keyExists(c, c.Key()) || o.xx && !keyExists(c, c.Key())
	if !refused {
		storeText(c, c.Args[2], deadline)
	}
	switch {
	case o.get:
	case refused:
		c.Reply.Null()
	default:
		c.Reply.OK()
	}
}

func setNX(c *command.Context) {
	missing := !keyExists(c, c.Key())
	if missing {
		storeText(c, c.Args[2], keyspace.NoDeadline)
	}
	c.Reply.Flag(missing)
}

func setFor(name string, unit timeUnit) command.Handler {
	return func(c *command.Context) {
		if deadline, ok := parseLifetime(c, name, c.Args[2], unit); ok {
			storeText(c, c.Args[3], deadline)
			c.Reply.OK()
		}
	}
}

func getSet(c *command.Context) {
	if _, ok := replyText(c); ok {
		storeText(c, c.Args[2], keyspace.NoDeadline)
	}
}

func getDel(c *command.Context) {
	if found, ok := replyText(c); found && ok {
		deleteKey(c)
	}
}

func getEx(c *command.Context) {
	o, ok := parseStringOptions(c, c.Args[2:], false)
	if !ok {
		return
	}
	text, found, ok := readText(c, keyspace.ForReading)
	if !found {
		c.Reply.Null()
	}
	if !found || !ok {
		return
	}
	if !o.unit.given() {
		c.Reply.Bulk(text)
		if o.bare {
			persistKey(c)
		}
	} else if deadline, ok := parseLifetime(c, "getex", o.amount, o.unit); ok {
		c.Reply.Bulk(text)
		expireKey(c, deadline)
	}
}

func mget(c *command.Context) {
	c.Reply.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		if value := c.DB().Lookup(key, keyspace.ForReading); value != nil && value.Type() == keyspace.TypeString {
			c.Reply.Bulk(value.Bytes())
		} else {
			c.Reply.Null()
		}
	}
}

func mset(c *command.Context) {
	if len(c.Args)%2 == 0 {
		c.Fail(command.ErrArity("mset"))
		return
	}
	storePairs(c)
	c.Reply.OK()
}

func msetNX(c *command.Context) {
	if len(c.Args)%2 == 0 {
		c.Fail(command.ErrArity("msetnx"))
		return
	}
	for i := 1; i < len(c.Args); i += 2 {
		if keyExists(c, c.Args[i]) {
			c.Reply.Flag(false)
			return
		}
	}
	storePairs(c)
	c.Reply.Flag(true)
}

func storePairs(c *command.Context) {
	for i := 1; i < len(c.Args); i += 2 {
		c.DB().SetString(c.Args[i], c.Args[i+1], keyspace.NoDeadline)
		// The effect comes last, after the DEL of any key that had expired.
		var effect [][]byte
		if i+2 == len(c.Args) {
			effect = c.Args
		}
		c.DB().Announce(c.Args[i], eventSet, effect)
	}
}

func appendString(c *command.Context) {
	text, _, ok := readText(c, keyspace.ForWriting)
	if !ok || !checkGrowth(c, int64(len(text)), c.Args[2]) {
		return
	}
	c.CountStored(len(text), 0) // it is copied when it outgrows its memory
	c.DB().Append(c.Key(), c.Args[2])
	c.DB().Announce(c.Key(), keyspace.Event{Class: keyspace.Strings, Name: "append"}, c.Args)
	c.Reply.Count(len(text) + len(c.Args[2]))
}

func strlen(c *command.Context) {
	if text, _, ok := readText(c, keyspace.ForReading); ok {
		c.Reply.Count(len(text))
	}
}

package keycmd

import "github.com/grapevine-pubsub/grapevine/node/internal/keyspace"

const lifetimeSyntax = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"

var stringCommands = []row{
	{"get", get, 2, reads | fast, oneKey, "key", "Reads a string."},
	{"set", set, -3, grows, oneKey, "key value [NX|XX] [GET] [" + lifetimeSyntax + "|KEEPTTL]", "Stores a string in place of whatever the key held."},
	{"setnx", setNX, 3, grows | fast, oneKey, "key value", "Stores a string if the key is missing."},
	{"setex", setFor("setex", seconds), 4, grows, oneKey, "key seconds value", "Stores a string that lasts some seconds."},
	{"psetex", setFor("psetex", milliseconds), 4, grows, oneKey, "key milliseconds value", "Stores a string that lasts some milliseconds."},
	{"getset", getSet, 3, grows | fast, oneKey, "key value", "Stores a string and answers with the one it replaced."},
	{"getdel", getDel, 2, writes | fast, oneKey, "key", "Reads a string and removes its key."},
	{"getex", getEx, -2, writes | fast, oneKey, "key [" + lifetimeSyntax + "|PERSIST]", "Reads a string and changes when it expires."},
	{"mget", mget, -2, reads | fast, allKeys, "key [key ...]", "Reads several strings."},
	{"mset", mset, -3, grows, keyValues, "key value [key value ...]", "Stores several strings at once."},
	{"msetnx", msetNX, -3, grows, keyValues, "key value [key value ...]", "Stores several strings if all their keys are missing."},
	{"append", appendString, 3, grows | fast, oneKey, "key value", "Adds bytes to the end of a string."},
	{"strlen", strlen, 2, reads | fast, oneKey, "key", "Counts the bytes of a string."},
}

var eventSet = keyspace.Event{Class: keyspace.Strings, Name: "set"}

// text returns the string under the first key, until the next write.
func (c *Call) text(access keyspace.Access) (text []byte, found, ok bool) {
	value := c.db().Lookup(c.key(), access)
	if value == nil {
		return nil, false, true
	}
	return value.Bytes(), true, value.Type() == keyspace.TypeString || c.fail(errWrongType)
}

// replyText answers as GET does.
func (c *Call) replyText() (found, ok bool) {
	text, found, ok := c.text(keyspace.ForReading)
	if !found {
		c.Reply.Null()
	} else if ok {
		c.Reply.Bulk(text)
	}
	return found, ok
}

// store writes a string under the first key, with a plain SET as the effect.
func (c *Call) store(text []byte, deadline int64) {
	db, key := c.db(), c.key()
	db.SetString(key, text, deadline)
	switch deadline {
	case keyspace.NoDeadline:
		db.Announce(key, eventSet, c.effect(wordSet, key, text))
	case keyspace.KeepDeadline:
		db.Announce(key, eventSet, c.effect(wordSet, key, text, wordKeepTTL))
	default:
		db.Announce(key, eventSet, c.effect(wordSet, key, text, wordPXAT, c.decimal(deadline)))
		db.Announce(key, eventExpire, nil)
	}
}

func (c *Call) exists(key []byte) bool { return c.db().Lookup(key, keyspace.ForWriting) != nil }

// stringOptions are those of SET or GETEX.
type stringOptions struct {
	nx, xx, get bool
	// bare is KEEPTTL for SET, and PERSIST for GETEX.
	bare bool
	// unit is the zero timeUnit unless a lifetime is given.
	unit   timeUnit
	amount []byte
}

func (c *Call) stringOptions(args [][]byte, forSet bool) (o stringOptions, ok bool) {
	bare := "persist"
	if forSet {
		bare = "keepttl"
	}
	for i := 0; i < len(args); i++ {
		switch arg, unit := args[i], unitNamed(args[i]); {
		case forSet && is(arg, "nx") && !o.xx:
			o.nx = true
		case forSet && is(arg, "xx") && !o.nx:
			o.xx = true
		case forSet && is(arg, "get"):
			o.get = true
		case is(arg, bare) && !o.unit.given():
			o.bare = true
		case unit.given() && !o.bare && (!o.unit.given() || o.unit == unit) && i+1 < len(args):
			i++
			o.unit, o.amount = unit, args[i]
		default:
			return o, c.fail(errSyntax)
		}
	}
	return o, true
}

func get(c *Call) { c.replyText() }

func set(c *Call) {
	o, ok := c.stringOptions(c.Args[3:], true)
	if !ok {
		return
	}
	deadline := keyspace.NoDeadline
	if o.bare {
		deadline = keyspace.KeepDeadline
	} else if o.unit.given() {
		deadline, ok = c.lifetime("set", o.amount, o.unit)
	}
	if ok && o.get {
		_, ok = c.replyText()
	}
	if !ok {
		return
	}
	refused := o.nx && c.exists(c.key()) || o.xx && !c.exists(c.key())
	if !refused {
		c.store(c.Args[2], deadline)
	}
	switch {
	case o.get:
	case refused:
		c.Reply.Null()
	default:
		c.ok()
	}
}

func setNX(c *Call) {
	missing := !c.exists(c.key())
	if missing {
		c.store(c.Args[2], keyspace.NoDeadline)
	}
	c.truth(missing)
}

func setFor(name string, unit timeUnit) func(*Call) {
	return func(c *Call) {
		if deadline, ok := c.lifetime(name, c.Args[2], unit); ok {
			c.store(c.Args[3], deadline)
			c.ok()
		}
	}
}

func getSet(c *Call) {
	if _, ok := c.replyText(); ok {
		c.store(c.Args[2], keyspace.NoDeadline)
	}
}

func getDel(c *Call) {
	if found, ok := c.replyText(); found && ok {
		c.deleteKey()
	}
}

func getEx(c *Call) {
	o, ok := c.stringOptions(c.Args[2:], false)
	if !ok {
		return
	}
	text, found, ok := c.text(keyspace.ForReading)
	if !found {
		c.Reply.Null()
	}
	if !found || !ok {
		return
	}
	if !o.unit.given() {
		c.Reply.Bulk(text)
		if o.bare {
			c.persistKey()
		}
	} else if deadline, ok := c.lifetime("getex", o.amount, o.unit); ok {
		c.Reply.Bulk(text)
		c.expireKey(deadline)
	}
}

func mget(c *Call) {
	c.Reply.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		if value := c.db().Lookup(key, keyspace.ForReading); value != nil && value.Type() == keyspace.TypeString {
			c.Reply.Bulk(value.Bytes())
		} else {
			c.Reply.Null()
		}
	}
}

func mset(c *Call) {
	if len(c.Args)%2 == 0 {
		c.failArity("mset")
		return
	}
	c.storePairs()
	c.ok()
}

func msetNX(c *Call) {
	if len(c.Args)%2 == 0 {
		c.failArity("msetnx")
		return
	}
	for i := 1; i < len(c.Args); i += 2 {
		if c.exists(c.Args[i]) {
			c.truth(false)
			return
		}
	}
	c.storePairs()
	c.truth(true)
}

func (c *Call) storePairs() {
	for i := 1; i < len(c.Args); i += 2 {
		c.db().SetString(c.Args[i], c.Args[i+1], keyspace.NoDeadline)
		// The effect comes last, after the DEL of any key that had expired.
		var effect [][]byte
		if i+2 == len(c.Args) {
			effect = c.Args
		}
		c.db().Announce(c.Args[i], eventSet, effect)
	}
}

func appendString(c *Call) {
	text, _, ok := c.text(keyspace.ForWriting)
	if !ok {
		return
	}
	total := int64(len(text) + len(c.Args[2]))
	// A log holds writes that were accepted, perhaps under a higher limit.
	if total > c.Store.Limits.StringBytes && !c.Store.Loading() {
		c.fail("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
		return
	}
	c.db().Append(c.key(), c.Args[2])
	c.db().Announce(c.key(), keyspace.Event{Class: keyspace.Strings, Name: "append"}, c.Args)
	c.Reply.Int(total)
}

func strlen(c *Call) {
	if text, _, ok := c.text(keyspace.ForReading); ok {
		c.count(len(text))
	}
}

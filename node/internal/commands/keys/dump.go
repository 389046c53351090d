package keys

import (
	"errors"
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

var dumpCommands = []command.Spec{
	command.Define("dump", dumpKey, 2, reads, command.OneKey, "key", "Encodes a value for RESTORE, here or on Redis."),
	command.InCategories(acl.Keyspace|acl.Dangerous, command.Define("restore", restore, -4, grows, command.OneKey.For(command.Writing), "key milliseconds payload [REPLACE] [ABSTTL] [IDLETIME seconds|FREQ frequency]", "Makes a key from what DUMP gave, here or on Redis.")),
}

func dumpKey(c *command.Context) {
	if value := c.DB().Lookup(c.Key(), keyspace.ForReading); value != nil {
		c.Reply.Bulk(dataset.Payload(keyspace.Record{Bytes: value.Bytes(), Collection: value.Collection()}))
	} else {
		c.Reply.Null()
	}
}

// restoreEffect returns a command that makes a key hold a record. Its payload is one that Redis 7.0 reads.
func restoreEffect(c *command.Context, key []byte, record keyspace.Record) [][]byte {
	if c.Store.Loading() {
		return nil
	}
	return c.Effect([]byte("RESTORE"), key, c.Decimal(record.Deadline), dataset.Payload(record), []byte("REPLACE"), []byte("ABSTTL"))
}

type restoreOptions struct {
	replace, absolute bool
	idle, frequency   int64 // negative unless given
}

func parseRestoreOptions(c *command.Context) (o restoreOptions, ok bool) {
	o, ok = restoreOptions{idle: -1, frequency: -1}, true
	for args := c.Args[4:]; ok && len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case command.Is(arg, "replace"):
			o.replace = true
		case command.Is(arg, "absttl"):
			o.absolute = true
		case command.Is(arg, "idletime") && len(args) > 1 && o.frequency < 0:
			args = args[1:]
			o.idle, ok = c.Integer(args[0])
			ok = ok && (o.idle >= 0 || c.Fail("ERR Invalid IDLETIME value, must be >= 0"))
		case command.Is(arg, "freq") && len(args) > 1 && o.idle < 0:
			args = args[1:]
			o.frequency, ok = c.Integer(args[0])
			ok = ok && (o.frequency >= 0 && o.frequency <= math.MaxUint8 || c.Fail("ERR Invalid FREQ value, must be >= 0 and <= 255"))
		default:
			ok = c.Fail(command.ErrSyntax)
		}
	}
	return o, ok
}

func (o restoreOptions) parseDeadline(c *command.Context) (int64, bool) {
	switch ttl, ok := c.Integer(c.Args[2]); {
	case !ok:
		return 0, false
	case ttl < 0:
		return 0, c.Fail("ERR Invalid TTL value, must be >= 0")
	case ttl == 0 || o.absolute:
		return ttl, true
	}
	return parseLifetime(c, "restore", c.Args[2], milliseconds)
}

func parsePayload(c *command.Context, payload []byte) (keyspace.Record, bool) {
	record, err := dataset.ReadPayload(payload, stringLimit(c))
	unsupported, isUnsupported := errors.AsType[*rdb.Unsupported](err)
	switch {
	case err == nil:
		return record, true
	case errors.Is(err, rdb.ErrFooter):
		return record, c.Fail("ERR DUMP payload version or checksum are wrong")
	case errors.Is(err, rdb.ErrTooLarge):
		return record, c.Fail("ERR DUMP payload expands past the maximum allowed size (proto-max-bulk-len)")
	case isUnsupported:
		return record, c.Fail("ERR Bad data format: " + unsupported.Error())
	}
	return record, c.Fail("ERR Bad data format")
}

func restore(c *command.Context) {
	db, key := c.DB(), c.Key()
	o, ok := parseRestoreOptions(c)
	if !ok || !o.replace && keyExists(c, key) && !c.Fail("BUSYKEY Target key name already exists.") {
		return
	}
	deadline, ok := o.parseDeadline(c)
	if !ok {
		return
	}
	record, ok := parsePayload(c, c.Args[3])
	if !ok {
		return
	}
	record.Key, record.Deadline = string(key), deadline
	replaced := db.Delete(key)
	if deadline == keyspace.NoDeadline || deadline > c.Store.Now() || c.Store.Loading() {
		_ = db.Restore(record) // the key is missing
		o.setUse(c)
		db.Announce(key, keyspace.Event{Class: keyspace.Generic, Name: "restore"}, restoreEffect(c, key, record))
	} else if replaced {
		db.Announce(key, keyspace.Deleted, c.Effect(wordDel, key))
	}
	c.Reply.OK()
}

func (o restoreOptions) setUse(c *command.Context) {
	if byFrequency := c.Store.Eviction.Policy.ByFrequency(); byFrequency && o.frequency >= 0 {
		c.DB().SetFrequency(c.Key(), uint8(o.frequency))
	} else if !byFrequency && o.idle >= 0 {
		c.DB().SetIdle(c.Key(), o.idle)
	}
}

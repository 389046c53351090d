package streams

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var readCommands = []command.Spec{
	command.Define("xread", xread, -4, reads|command.Blocking, command.Keys{Find: findStreams},
		"[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
		"Returns the entries after an ID in each stream, or waits for one."),
	command.Define("xreadgroup", xreadgroup, -7, writes|command.Blocking, command.Keys{Find: findStreams}.For(command.Reading),
		"GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] STREAMS key [key ...] id [id ...]",
		"Gives a consumer entries that its group has not had, or waits for one; or repeats its pending entries."),
}

// findStreams finds the keys of XREAD and XREADGROUP.
func findStreams(args [][]byte) ([][]byte, bool) {
	for i := 1; i < len(args); i++ {
		switch word, rest := args[i], args[i+1:]; {
		case command.Is(word, "streams") && len(rest) > 1:
			return rest[:len(rest)/2], true
		case command.Is(word, "group"):
			i += 2
		case command.Is(word, "count"), command.Is(word, "block"):
			i++
		case !command.Is(word, "noack"):
			return nil, false
		}
	}
	return nil, false
}

// readOptions is the arguments of XREAD and XREADGROUP.
type readOptions struct {
	limit           int
	blocks          bool
	timeout         time.Duration
	grouped, noAck  bool
	group, consumer []byte
	keys, ids       [][]byte
}

func parseRead(c *command.Context, forGroup bool) (o readOptions, ok bool) {
	for rest := c.Args[1:]; o.keys == nil; {
		var words int
		if words, ok = o.parseOption(c, rest, forGroup); !ok {
			return o, false
		}
		rest = rest[words:]
	}
	o.limit = orAll(o.limit)
	return o, o.grouped == forGroup || c.Fail("ERR Missing GROUP option for XREADGROUP")
}

func (o *readOptions) parseOption(c *command.Context, args [][]byte, forGroup bool) (words int, ok bool) {
	const errOnlyForGroup = "ERR The %s option is only supported by XREADGROUP. You called XREAD instead."
	is := func(word string, values int) bool { return len(args) > values && command.Is(args[0], word) }
	switch {
	case is("count", 1):
		o.limit, ok = parseCount(c, args[1])
		return 2, ok
	case is("block", 1):
		o.blocks = true
		o.timeout, ok = c.TimeoutMillis(args[1])
		return 2, ok
	case is("group", 2):
		o.grouped, o.group, o.consumer = true, args[1], args[2]
		return 3, forGroup || c.Failf(errOnlyForGroup, "GROUP")
	case is("noack", 0):
		o.noAck = true
		return 1, forGroup || c.Failf(errOnlyForGroup, "NOACK")
	case !is("streams", 1):
		return 0, c.Fail(command.ErrSyntax)
	case len(args)%2 == 1:
		o.keys, o.ids = args[1:1+len(args)/2], args[1+len(args)/2:]
		return len(args), true
	case forGroup:
		return 0, c.Fail("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
	}
	return 0, c.Fail("ERR Unbalanced 'xread' list of streams: for each stream key an ID or '$' must be specified.")
}

// source is one stream of a read.
type source struct {
	stream *keyspace.Stream // nil if the key is missing
	after  stream.ID
	count  int // of the entries to return
	// history means that the consumer has asked for its pending entries.
	history bool
}

// usualSources is how many streams a read handles without allocating.
const usualSources = 4

func xread(c *command.Context) {
	o, ok := parseRead(c, false)
	if !ok {
		return
	}
	sources := make([]source, 0, usualSources)
	for i, key := range o.keys {
		var from source
		if from.stream, ok = open(c, key, keyspace.ForReading); !ok {
			return
		}
		switch id := o.ids[i]; {
		case string(id) == ">":
			ok = c.Fail("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
		case string(id) != "$":
			from.after, ok = parseID(c, id)
		case from.stream != nil:
			from.after = from.stream.LastID
		}
		if !ok {
			return
		}
		sources = append(sources, from)
	}
	for i, key := range o.keys {
		c.DB().Lookup(key, keyspace.ForReading) // Redis counts two hits or misses
		sources[i].measure(o.limit)
	}
	if replySources(c, &o, sources) {
		return
	}
	if !o.blocks {
		c.Reply.NullArray()
		return
	}
	w := &follower{sources: append([]source(nil), sources...)}
	w.park(c, &o)
}

func (from *source) measure(limit int) {
	if from.count = 0; from.stream != nil && from.after.Before(from.stream.LastID) {
		from.count = from.stream.Count(stream.After(from.after), false, limit)
	}
}

// follower is a blocked XREAD. It keeps the IDs, since "$" means the last one at the time of the call.
type follower struct{ sources []source }

const sourceBytes = 40

func (f *follower) park(c *command.Context, o *readOptions) {
	for i := range f.sources {
		f.sources[i].stream = nil // which could be deleted during the wait
	}
	wait := command.Wait{For: engine.KeyChange(keyspace.TypeStream, o.keys...), Timeout: o.timeout, Then: f.resume, Holds: sourceBytes * len(f.sources), Restate: f.restate}
	if !c.Park(wait) {
		c.Reply.NullArray()
	}
}

// restate spells out the IDs, which end the arguments.
func (f *follower) restate(args [][]byte) {
	for i, from := range f.sources {
		args[len(args)-len(f.sources)+i] = from.after.Append(nil)
	}
}

// resume goes on waiting if a key is missing or has become another type, as Redis does.
func (f *follower) resume(c *command.Context) {
	o, ok := parseRead(c, false)
	if !ok {
		return
	}
	for i, key := range o.keys {
		if c.DB().Presence(key) == keyspace.Live {
			f.sources[i].stream, _ = c.DB().OpenStream(key, keyspace.ForReading)
		}
		f.sources[i].measure(o.limit)
	}
	if !replySources(c, &o, f.sources) {
		f.park(c, &o)
	}
}

// replySources answers a read, unless there is nothing to return. It reports whether it did.
func replySources(c *command.Context, o *readOptions, sources []source) bool {
	served := 0
	for i := range sources {
		if sources[i].count > 0 || sources[i].history {
			served++
		}
	}
	if served == 0 {
		return false
	}
	paired := c.Reply.Version() == resp.RESP2
	if paired {
		c.Reply.Array(served)
	} else {
		c.Reply.Map(served)
	}
	for i, from := range sources {
		if from.count == 0 && !from.history {
			continue
		}
		if paired {
			c.Reply.Array(2)
		}
		switch c.Reply.Bulk(o.keys[i]); {
		case from.history:
			redeliver(o.member(c, i, from.stream), from.after, o.limit)
		case o.grouped && !o.noAck:
			deliver(o.member(c, i, from.stream), from.after, from.count)
		default:
			replyRange(c, from.stream.Stream, stream.After(from.after), false, from.count)
		}
	}
	return true
}

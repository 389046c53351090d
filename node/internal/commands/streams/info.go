package streams

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

var infoCommands = []command.Spec{
	command.Define("xinfo", nil, -2, 0, command.NoKeys, "subcommand", "Describes a stream and its readers."),
	command.Define("xinfo|stream", describing(describeStream), -3, reads, subcommandKey,
		"key [FULL [COUNT count]]", "Describes a stream; with FULL, also its entries, groups and consumers."),
	command.Define("xinfo|groups", describing(describeGroups), 3, reads, subcommandKey,
		"key", "Lists a stream's groups, each with its position and lag."),
	command.Define("xinfo|consumers", describing(describeConsumers), 4, reads, subcommandKey,
		"key group", "Lists a group's consumers, each with its pending count and idle time."),
}

func describing(describe func(*command.Context, *stream.Stream)) command.Handler {
	return func(c *command.Context) {
		if s, ok := open(c, c.Args[2], keyspace.ForReading); ok && (s != nil || c.Fail(errNoKey)) {
			describe(c, s.Stream)
		}
	}
}

func idField(c *command.Context, name string, id stream.ID) {
	c.Reply.BulkString(name)
	replyID(c, id)
}

func countField(c *command.Context, name string, n int) { c.Reply.IntField(name, int64(n)) }

func optionalField(c *command.Context, name string, n int64, known bool) {
	if c.Reply.BulkString(name); known {
		c.Reply.Int(n)
	} else {
		c.Reply.Null()
	}
}

// arrayField opens an array of n elements as a field's value.
func arrayField(c *command.Context, name string, n int) {
	c.Reply.BulkString(name)
	c.Reply.Array(n)
}

// progressFields adds three fields.
func progressFields(c *command.Context, g *stream.Group, positions stream.Positions) {
	idField(c, "last-delivered-id", g.LastID)
	optionalField(c, "entries-read", g.Read, g.Read != stream.Unknown)
	lag, known := positions.Lag(g)
	optionalField(c, "lag", lag, known)
}

// streamFields adds seven fields. There is no radix tree, so the blocks stand for its keys, under one root.
func streamFields(c *command.Context, s *stream.Stream) {
	first, _ := s.First()
	countField(c, "length", s.Len())
	countField(c, "radix-tree-keys", s.BlockCount())
	countField(c, "radix-tree-nodes", s.BlockCount()+1)
	idField(c, "last-generated-id", s.LastID)
	idField(c, "max-deleted-entry-id", s.MaxDeletedID)
	c.Reply.IntField("entries-added", s.Added)
	idField(c, "recorded-first-entry-id", first.ID)
}

func describeStream(c *command.Context, s *stream.Stream) {
	const defaultLimit = 10
	switch options := c.Args[3:]; {
	case len(options) == 0:
		summarizeStream(c, s)
	case len(options) == 1 && command.Is(options[0], "full"):
		describeInFull(c, s, defaultLimit)
	case len(options) == 3 && command.Is(options[0], "full") && command.Is(options[1], "count"):
		if n, ok := c.Integer(options[2]); ok && n < 0 {
			describeInFull(c, s, defaultLimit)
		} else if ok {
			describeInFull(c, s, orAll(asCount(n)))
		}
	default:
		failSubcommand(c, "XINFO")
	}
}

func summarizeStream(c *command.Context, s *stream.Stream) {
	entryField := func(name string, find func() (stream.Entry, bool)) {
		c.Reply.BulkString(name)
		if entry, found := find(); found {
			replyEntry(c, &entry)
		} else {
			c.Reply.Null()
		}
	}
	c.Reply.Map(10)
	streamFields(c, s)
	countField(c, "groups", s.GroupCount())
	entryField("first-entry", s.First)
	entryField("last-entry", s.Last)
}

// describeInFull shows at most limit entries in each list of them.
func describeInFull(c *command.Context, s *stream.Stream, limit int) {
	c.Reply.Map(9)
	streamFields(c, s)
	c.Reply.BulkString("entries")
	replyRange(c, s, stream.Everything, false, min(s.Len(), limit))
	arrayField(c, "groups", s.GroupCount())
	positions := s.Positions()
	for g := range s.Groups() {
		c.Reply.Map(7)
		c.Reply.TextField("name", g.Name)
		progressFields(c, g, positions)
		pendingFields(c, g, nil, g.PendingCount(), limit)
		arrayField(c, "consumers", g.ConsumerCount())
		for consumer := range g.Consumers() {
			c.Reply.Map(5)
			c.Reply.TextField("name", consumer.Name)
			c.Reply.IntField("seen-time", consumer.Seen)
			c.Reply.IntField("active-time", consumer.Active)
			pendingFields(c, g, consumer, consumer.PendingCount(), limit)
		}
	}
}

// pendingFields adds two fields, on the pending entries of one consumer or, if that is nil, of all.
func pendingFields(c *command.Context, g *stream.Group, of *stream.Consumer, count, limit int) {
	countField(c, "pel-count", count)
	arrayField(c, "pending", min(count, limit))
	for p := range take(limit, g.Pending(stream.Everything, of)) {
		if of == nil {
			c.Reply.Array(4)
			replyID(c, p.ID)
			c.Reply.BulkString(p.Consumer)
		} else {
			c.Reply.Array(3)
			replyID(c, p.ID)
		}
		c.Reply.Int(p.Delivered)
		c.Reply.Int(p.Deliveries)
	}
}

func describeGroups(c *command.Context, s *stream.Stream) {
	c.Reply.Array(s.GroupCount())
	positions := s.Positions()
	for g := range s.Groups() {
		c.Reply.Map(6)
		c.Reply.TextField("name", g.Name)
		countField(c, "consumers", g.ConsumerCount())
		countField(c, "pending", g.PendingCount())
		progressFields(c, g, positions)
	}
}

func describeConsumers(c *command.Context, s *stream.Stream) {
	g, now := s.Group(c.Args[3]), c.Store.Now()
	if g == nil {
		failNoGroup(c)
		return
	}
	c.Reply.Array(g.ConsumerCount())
	for consumer := range g.Consumers() {
		c.Reply.Map(4)
		c.Reply.TextField("name", consumer.Name)
		countField(c, "pending", consumer.PendingCount())
		c.Reply.IntField("idle", since(consumer.Seen, now))
		if consumer.Active == stream.Never {
			c.Reply.IntField("inactive", stream.Never)
		} else {
			c.Reply.IntField("inactive", since(consumer.Active, now))
		}
	}
}

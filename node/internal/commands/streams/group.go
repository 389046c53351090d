package streams

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

var groupCommands = []command.Spec{
	command.Define("xgroup", nil, -2, 0, command.NoKeys, "subcommand", "Manages consumer groups."),
	command.Define("xgroup|create", createGroup, -5, grows, subcommandKey.For(command.Writing),
		"key group id|$ [MKSTREAM] [ENTRIESREAD count]", "Adds a consumer group, which reads the entries after an ID."),
	command.Define("xgroup|setid", moveGroup, -5, writes, subcommandKey.For(command.Writing),
		"key group id|$ [ENTRIESREAD count]", "Sets the ID after which a group reads."),
	command.Define("xgroup|destroy", destroyGroup, 4, writes, subcommandKey.For(command.Writing),
		"key group", "Removes a group, with its consumers and pending entries."),
	command.Define("xgroup|createconsumer", createConsumer, 5, grows, subcommandKey.For(command.Writing),
		"key group consumer", "Adds a consumer to a group."),
	command.Define("xgroup|delconsumer", deleteConsumer, 5, writes, subcommandKey.For(command.Writing),
		"key group consumer", "Removes a consumer, and returns how many pending entries went with it."),
}

const consumerCreated = "xgroup-createconsumer"

const errGroupNeedsKey = "ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

// parseGroupOptions reads what follows the ID in CREATE and SETID.
func parseGroupOptions(c *command.Context, creates bool) (read int64, makesStream, ok bool) {
	read, ok = stream.Unknown, true
	for rest := c.Args[5:]; ok && len(rest) > 0; rest = rest[1:] {
		switch {
		case creates && command.Is(rest[0], "mkstream"):
			makesStream = true
		case len(rest) > 1 && command.Is(rest[0], "entriesread"):
			rest = rest[1:]
			read, ok = parseAtLeast(c, rest[0], stream.Unknown, "ERR value for ENTRIESREAD must be positive or -1")
		default:
			ok = failSubcommand(c, "XGROUP")
		}
	}
	return read, makesStream, ok
}

// openForGroup returns a subcommand's stream, which must exist.
func openForGroup(c *command.Context) (*keyspace.Stream, bool) {
	s, ok := open(c, c.Args[2], keyspace.ForWriting)
	return s, ok && (s != nil || c.Fail(errGroupNeedsKey))
}

// openGroup returns a subcommand's stream and group, which must exist.
func openGroup(c *command.Context) (s *keyspace.Stream, g *stream.Group, ok bool) {
	if s, ok = openForGroup(c); !ok {
		return nil, nil, false
	}
	g = s.EditGroup(c.Args[3])
	return s, g, g != nil || failNoGroup(c)
}

func createGroup(c *command.Context) {
	const event, mostArguments = "xgroup-create", 8
	read, makesStream, ok := parseGroupOptions(c, true)
	if !ok {
		return
	}
	key := c.Args[2]
	s, ok := open(c, key, keyspace.ForWriting)
	commit := c.DB().CommitState
	switch {
	case !ok:
		return
	case s == nil && !makesStream:
		c.Fail(errGroupNeedsKey)
		return
	case len(c.Args) > mostArguments:
		failSubcommand(c, "XGROUP")
		return
	case s == nil:
		s, commit = keyspace.NewStream(stream.New()), c.DB().CommitEntries
	}
	last := s.LastID
	if string(c.Args[4]) != "$" {
		last, ok = parseID(c, c.Args[4])
	}
	if ok && (s.AddGroup(c.Args[3], last, read) != nil || c.Fail("BUSYGROUP Consumer Group name already exists")) {
		commit(key, s, event, c.Args)
		c.Reply.OK()
	}
}

func moveGroup(c *command.Context) {
	const mostArguments = 7
	read, _, ok := parseGroupOptions(c, false)
	if !ok {
		return
	}
	s, g, ok := openGroup(c)
	if !ok || len(c.Args) > mostArguments && !failSubcommand(c, "XGROUP") {
		return
	}
	last := s.LastID
	if string(c.Args[4]) != "$" {
		last, ok = parseBound(c, c.Args[4], 0)
	}
	if ok {
		g.LastID, g.Read = last, read
		c.DB().CommitState(c.Args[2], s, "xgroup-setid", c.Args)
		c.Reply.OK()
	}
}

func destroyGroup(c *command.Context) {
	if s, ok := openForGroup(c); ok {
		found := s.RemoveGroup(c.Args[3])
		if found {
			c.DB().CommitState(c.Args[2], s, keyspace.GroupDestroyed, c.Args)
		}
		c.Reply.Flag(found)
	}
}

func createConsumer(c *command.Context) {
	if s, g, ok := openGroup(c); ok {
		consumer, added := s.EditConsumer(g, c.Args[4])
		if added {
			consumer.Seen = c.Store.Now()
			c.DB().CommitState(c.Args[2], s, consumerCreated, c.Args)
		}
		c.Reply.Flag(added)
	}
}

func deleteConsumer(c *command.Context) {
	if s, g, ok := openGroup(c); ok {
		pending, found := s.RemoveConsumer(g, c.Args[4])
		if found {
			c.DB().CommitState(c.Args[2], s, "xgroup-delconsumer", c.Args)
		}
		c.Reply.Count(pending)
	}
}

package connection

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

var clientCommands = []command.Spec{
	command.Define("client", nil, -2, command.NoScript, command.NoKeys, "", "Manages the connections of this node."),
	command.Define("client|id", clientID, 2, 0, command.NoKeys, "", "Returns the connection's id on this node."),
	command.Define("client|setname", clientSetName, 3, 0, command.NoKeys, "name", "Names the connection."),
	command.Define("client|getname", clientGetName, 2, 0, command.NoKeys, "", "Returns the connection's name."),
	command.Define("client|setinfo", clientSetInfo, 4, 0, command.NoKeys, "LIB-NAME|LIB-VER value", "Records the client library's name or version."),
	command.Define("client|info", clientInfo, 2, 0, command.NoKeys, "", "Describes this connection."),
	command.Define("client|list", clientList, -2, command.Admin, command.NoKeys, "[TYPE type | ID id [id ...]]", "Describes the connections of this node."),
	command.Define("client|kill", clientKill, -3, command.Admin, command.NoKeys, "addr | [ID id] [ADDR addr] [LADDR addr] [TYPE type] [USER username] [SKIPME yes|no]", "Closes the connections of this node that match."),
	command.Define("client|no-evict", clientSwitch(func(c *engine.Client) *bool { return &c.NoEvict }), 3, command.Admin, command.NoKeys, "ON|OFF", "Spares the connection when clients together exceed maxmemory-clients."),
	command.Define("client|no-touch", clientSwitch(func(c *engine.Client) *bool { return &c.NoTouch }), 3, 0, command.NoKeys, "ON|OFF", "Keeps the connection's commands, except TOUCH, from counting as uses of keys."),
	command.Define("client|reply", clientReply, 3, 0, command.NoKeys, "ON|OFF|SKIP", "Turns replies on or off, or skips the next one."),
}

func clientID(c *command.Context) { c.Reply.Int(c.Client.ID) }

func clientInfo(c *command.Context) { c.Reply.Verbatim(c.State.Describe(c.Client)) }

// isOneWord reports whether text can stand as a field of CLIENT LIST.
func isOneWord(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' })
}

// fitsAsName answers with an error if the text cannot be a client's name.
func fitsAsName(c *command.Context, name []byte) bool {
	if !isOneWord(name) {
		c.Fail("ERR Client names cannot contain spaces, newlines or special characters.")
	}
	return isOneWord(name)
}

func clientSetName(c *command.Context) {
	if fitsAsName(c, c.Args[2]) {
		c.Client.Name = string(c.Args[2])
		c.Reply.OK()
	}
}

func clientGetName(c *command.Context) {
	if c.Client.Name == "" {
		c.Reply.Null()
	} else {
		c.Reply.BulkString(c.Client.Name)
	}
}

func clientSetInfo(c *command.Context) {
	library := *c.Client.Library
	field := &library.Name
	if command.Is(c.Args[2], "lib-ver") {
		field = &library.Version
	} else if !command.Is(c.Args[2], "lib-name") {
		c.Failf("ERR Unrecognized option '%s'", command.Excerpt(c.Args[2]))
		return
	}
	if !isOneWord(c.Args[3]) {
		c.Failf("ERR %s cannot contain spaces, newlines or special characters.", c.Args[2])
		return
	}
	*field, c.Client.Library = string(c.Args[3]), &library
	c.Reply.OK()
}

func clientReply(c *command.Context) {
	// Inside EXEC the reply is already under way, and keeps an element for this command.
	mute := func(muted bool) {
		if !c.Nested() {
			c.Reply.SetMuted(muted)
		}
		c.Reply.OK()
	}
	switch mode := c.Args[2]; {
	case command.Is(mode, "on"):
		c.Client.Replies = engine.RepliesOn
		mute(false)
	case command.Is(mode, "off"):
		c.Client.Replies = engine.RepliesOff
		mute(true)
	case command.Is(mode, "skip"):
		if c.Client.Replies != engine.RepliesOff {
			c.Client.Replies = engine.SkipNextReply
		}
		mute(true)
	default:
		c.Fail(command.ErrSyntax)
	}
}

func clientSwitch(field func(*engine.Client) *bool) command.Handler {
	return func(c *command.Context) {
		if on := command.Is(c.Args[2], "on"); on || command.Is(c.Args[2], "off") {
			*field(c.Client) = on
			c.Reply.OK()
		} else {
			c.Fail(command.ErrSyntax)
		}
	}
}

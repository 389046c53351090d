package node

import (
	"fmt"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

func clientCommands() []*commandEntry {
	return inGroup(command.Connection,
		define("client", -2, 0, nil, "", "Manages the connections of this node."),
		define("client|id", 2, 0, func(c *client, _ [][]byte) { c.out.Int(c.id) }, "", "Returns the connection's id on this node."),
		define("client|setname", 3, 0, clientSetName, "name", "Names the connection."),
		define("client|getname", 2, 0, clientGetName, "", "Returns the connection's name."),
		define("client|setinfo", 4, 0, clientSetInfo, "LIB-NAME|LIB-VER value", "Records the client library's name or version."),
		define("client|info", 2, 0, func(c *client, _ [][]byte) { c.out.Verbatim(c.describe()) }, "", "Describes this connection."),
		define("client|list", -2, command.Admin, clientList, "[TYPE type | ID id [id ...]]", "Describes the connections of this node."),
		define("client|kill", -3, command.Admin, clientKill, "addr | [ID id] [ADDR addr] [LADDR addr] [TYPE type] [USER username] [SKIPME yes|no]", "Closes the connections of this node that match."),
		define("client|reply", 3, 0, clientReply, "ON|OFF|SKIP", "Turns replies on or off, or skips the next one."),
	)
}

// isOneWord reports whether text can stand as a field of CLIENT LIST.
func isOneWord(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' })
}

// fitsAsName answers with an error if the text cannot be a client's name.
func (c *client) fitsAsName(name []byte) bool {
	if !isOneWord(name) {
		c.out.Error("ERR Client names cannot contain spaces, newlines or special characters.")
	}
	return isOneWord(name)
}

func clientSetName(c *client, args [][]byte) {
	if c.fitsAsName(args[2]) {
		c.name = string(args[2])
		c.out.OK()
	}
}

func clientGetName(c *client, _ [][]byte) {
	if c.name == "" {
		c.out.Null()
	} else {
		c.out.BulkString(c.name)
	}
}

func clientSetInfo(c *client, args [][]byte) {
	field := &c.libName
	if is(args[2], "lib-ver") {
		field = &c.libVersion
	} else if !is(args[2], "lib-name") {
		c.out.Error(fmt.Sprintf("ERR Unrecognized option '%s'", excerpt(args[2], maxQuoted)))
		return
	}
	if !isOneWord(args[3]) {
		c.out.Error(fmt.Sprintf("ERR %s cannot contain spaces, newlines or special characters.", args[2]))
		return
	}
	*field = string(args[3])
	c.out.OK()
}

func clientReply(c *client, args [][]byte) {
	// Inside EXEC the reply is already under way, and keeps an element for this command.
	mute := func(muted bool) {
		if c.transaction == nil {
			c.out.SetMuted(muted)
		}
		c.out.OK()
	}
	switch mode := args[2]; {
	case is(mode, "on"):
		c.replies = repliesOn
		mute(false)
	case is(mode, "off"):
		c.replies = repliesOff
		mute(true)
	case is(mode, "skip"):
		if c.replies != repliesOff {
			c.replies = skipNextReply
		}
		mute(true)
	default:
		c.out.Error(errSyntax)
	}
}

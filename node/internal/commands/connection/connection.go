// Package connection implements the commands that log in, and that inspect or change connections.
package connection

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Commands lists the commands on connections.
func Commands() []command.Spec {
	const greets = command.Fast | command.NoAuth | command.NoScript | command.WhileBusy
	const always = greets | command.WhileSubscribed | command.Unqueued | command.EndsMulti
	return command.InGroup(command.Connection, []command.Spec{
		command.Define("hello", hello, -1, greets|command.ShapesCommands, command.NoKeys, "[protover [AUTH username password] [SETNAME name]]", "Chooses RESP2 or RESP3 and describes the server."),
		command.Define("auth", auth, -2, greets, command.NoKeys, "[username] password", "Logs in as a user, or as the default one."),
		command.Define("ping", ping, -1, command.Fast|command.WhileSubscribed, command.NoKeys, "[message]", "Answers PONG, or the message."),
		command.Define("echo", echo, 2, command.Fast, command.NoKeys, "message", "Answers with the message."),
		command.Define("quit", quit, -1, always, command.NoKeys, "", "Closes the connection after the replies so far."),
		command.Define("reset", reset, 1, always, command.NoKeys, "", "Returns the connection to the state of a new one."),
	}, clientCommands, waitCommands, trackingCommands)
}

func echo(c *command.Context) { c.Reply.Bulk(c.Args[1]) }

func ping(c *command.Context) {
	switch {
	case len(c.Args) > 2:
		c.Fail(command.ErrArity("ping"))
	case c.Client.Restricted():
		c.Reply.Array(2)
		c.Reply.BulkString("pong")
		if len(c.Args) == 2 {
			c.Reply.Bulk(c.Args[1])
		} else {
			c.Reply.Bulk(nil)
		}
	case len(c.Args) == 2:
		c.Reply.Bulk(c.Args[1])
	default:
		c.Reply.Status("PONG")
	}
}

func quit(c *command.Context) {
	c.Reply.OK()
	c.State.Finish(c.Client)
}

func reset(c *command.Context) {
	client := c.Client
	c.Repeat(func() bool { return c.State.ReleaseStep(client) }, func(c *command.Context) {
		client.Out.SetVersion(resp.RESP2)
		if client.Replies == engine.RepliesOff { // after CLIENT REPLY SKIP, this is still the reply to skip
			c.Reply.SetMuted(false)
		}
		client.DB, client.Name, client.Replies = 0, "", engine.RepliesOn
		client.NoEvict, client.NoTouch = false, false
		c.State.LogOut(client)
		c.Reply.Status("RESET")
	})
}

func auth(c *command.Context) {
	switch {
	case len(c.Args) > 3:
		c.Fail(command.ErrSyntax)
	case len(c.Args) == 3:
		if logIn(c, c.Args[1], c.Args[2]) {
			c.Reply.OK()
		}
	case c.State.Users.Default.Rules.NoPassword():
		c.Fail("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	case logIn(c, []byte(acl.DefaultName), c.Args[1]):
		c.Reply.OK()
	}
}

// logIn checks credentials, and answers with an error if they are wrong.
func logIn(c *command.Context, user, password []byte) bool {
	return c.State.LogIn(c.Client, user, password, c.Place()) || c.Fail("WRONGPASS invalid username-password pair or user is disabled.")
}

func hello(c *command.Context) {
	version := c.Reply.Version()
	if len(c.Args) > 1 {
		number, ok := resp.ParseInt(c.Args[1])
		if !ok {
			c.Fail("ERR Protocol version is not an integer or out of range")
			return
		}
		if number != int64(resp.RESP2) && number != int64(resp.RESP3) {
			c.Fail("NOPROTO unsupported protocol version")
			return
		}
		version = resp.Version(number)
	}
	var credentials, naming [][]byte
	for options := c.Args[min(2, len(c.Args)):]; len(options) > 0; {
		switch {
		case command.Is(options[0], "auth") && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case command.Is(options[0], "setname") && len(options) >= 2:
			if naming, options = options[1:2], options[2:]; !fitsAsName(c, naming[0]) {
				return
			}
		default:
			c.Failf("ERR Syntax error in HELLO option '%s'", command.Excerpt(options[0]))
			return
		}
	}
	if credentials != nil && !logIn(c, credentials[0], credentials[1]) {
		return
	}
	if c.State.NeedsAuth(c.Client) {
		c.Fail("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
		return
	}
	if naming != nil {
		c.Client.Name = string(naming[0])
	}
	c.Client.Out.SetVersion(version)

	c.Reply.Map(7)
	c.Reply.TextField("server", "redis")
	c.Reply.TextField("version", engine.RedisVersion)
	c.Reply.IntField("proto", int64(version))
	c.Reply.IntField("id", c.Client.ID)
	c.Reply.TextField("mode", "standalone")
	c.Reply.TextField("role", "master")
	c.Reply.BulkString("modules")
	c.Reply.Array(0)
}

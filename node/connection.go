package node

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// redisVersion is the Redis that a node presents itself as.
const redisVersion = "7.2.0"

func connectionCommands() []*commandEntry {
	const always = command.Fast | command.NoAuth | command.WhileSubscribed | command.Unqueued
	return inGroup(command.Connection,
		define("hello", -1, command.Fast|command.NoAuth, hello, "[protover [AUTH username password] [SETNAME name]]", "Chooses RESP2 or RESP3 and describes the server."),
		define("auth", -2, command.Fast|command.NoAuth, auth, "[username] password", "Gives the password. The only user is \"default\"."),
		define("ping", -1, command.Fast|command.WhileSubscribed, ping, "[message]", "Answers PONG, or the message."),
		define("echo", 2, command.Fast, func(c *client, args [][]byte) { c.out.Bulk(args[1]) }, "message", "Answers with the message."),
		define("quit", -1, always, quit, "", "Closes the connection after the replies so far."),
		define("reset", 1, always, reset, "", "Returns the connection to the state of a new one."),
	)
}

func ping(c *client, args [][]byte) {
	switch {
	case len(args) > 2:
		c.out.Error(errArity("ping"))
	case c.restricted():
		c.out.Array(2)
		c.out.BulkString("pong")
		if len(args) == 2 {
			c.out.Bulk(args[1])
		} else {
			c.out.Bulk(nil)
		}
	case len(args) == 2:
		c.out.Bulk(args[1])
	default:
		c.out.Status("PONG")
	}
}

func quit(c *client, _ [][]byte) {
	c.out.OK()
	c.finish()
}

func reset(c *client, _ [][]byte) {
	c.letGo(c.subscriber.Total())
	c.out.SetVersion(resp.RESP2)
	if c.replies == repliesOff { // after CLIENT REPLY SKIP, this is still the reply to skip
		c.out.SetMuted(false)
	}
	c.db, c.name, c.replies, c.authenticated = 0, "", repliesOn, c.node.config.RequirePass == ""
	c.out.Status("RESET")
}

func auth(c *client, args [][]byte) {
	switch {
	case len(args) > 3:
		c.out.Error(errSyntax)
	case len(args) == 3:
		if c.logIn(args[1], args[2]) {
			c.out.OK()
		}
	case c.node.config.RequirePass == "":
		c.out.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	case c.logIn([]byte("default"), args[1]):
		c.out.OK()
	}
}

// logIn checks credentials, and answers with an error if they are wrong.
func (c *client) logIn(user, password []byte) bool {
	if string(user) != "default" || !passwordMatches(c.node.config.RequirePass, password) {
		c.node.stats.failedLogins++
		c.out.Error("WRONGPASS invalid username-password pair or user is disabled.")
		return false
	}
	c.authenticated = true
	return true
}

// passwordMatches compares digests, so that its time tells nothing of the
// password, not even its length. Without a password, anything matches.
func passwordMatches(required string, given []byte) bool {
	want, got := sha256.Sum256([]byte(required)), sha256.Sum256(given)
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1 || required == ""
}

func hello(c *client, args [][]byte) {
	version := c.out.Version()
	if len(args) > 1 {
		number, ok := resp.ParseInt(args[1])
		if !ok {
			c.out.Error("ERR Protocol version is not an integer or out of range")
			return
		}
		if number != int64(resp.RESP2) && number != int64(resp.RESP3) {
			c.out.Error("NOPROTO unsupported protocol version")
			return
		}
		version = resp.Version(number)
	}
	var credentials, naming [][]byte
	for options := args[min(2, len(args)):]; len(options) > 0; {
		switch {
		case is(options[0], "auth") && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case is(options[0], "setname") && len(options) >= 2:
			if naming, options = options[1:2], options[2:]; !c.fitsAsName(naming[0]) {
				return
			}
		default:
			c.out.Error(fmt.Sprintf("ERR Syntax error in HELLO option '%s'", excerpt(options[0], maxQuoted)))
			return
		}
	}
	if credentials != nil && !c.logIn(credentials[0], credentials[1]) {
		return
	}
	if c.needsAuth() {
		c.out.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
		return
	}
	if naming != nil {
		c.name = string(naming[0])
	}
	c.node.broker.Settle() // messages so far go out in the old protocol
	c.out.SetVersion(version)

	c.out.Map(7)
	c.textField("server", "redis")
	c.textField("version", redisVersion)
	c.intField("proto", int64(version))
	c.intField("id", c.id)
	c.textField("mode", "standalone")
	c.textField("role", "master")
	c.out.BulkString("modules")
	c.out.Array(0)
}

func (c *client) textField(name, value string) {
	c.out.BulkString(name)
	c.out.BulkString(value)
}

func (c *client) intField(name string, value int64) {
	c.out.BulkString(name)
	c.out.Int(value)
}

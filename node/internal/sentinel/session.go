package sentinel

import (
	"strings"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// The commands with which clients open, check and end any connection.

var clientCommands = []command{
	{name: "id", arity: 2, run: clientID, summary: "Returns the connection's id."},
	{name: "getname", arity: 2, run: clientGetName, summary: "Returns the connection's name."},
	{name: "setname", arity: 3, run: clientSetName, usage: "name", summary: "Names the connection."},
	// Libraries send these on every connection. With no keys and no list of clients, they have nothing to change.
	{name: "setinfo", arity: 4, run: accept},
	{name: "tracking", arity: -3, run: accept},
	{name: "no-evict", arity: 3, run: accept},
	{name: "no-touch", arity: 3, run: accept},
}

func accept(c *connection, _ []string)   { c.status("OK") }
func clientID(c *connection, _ []string) { c.integer(c.id) }

func clientGetName(c *connection, _ []string) {
	if c.name == "" {
		c.null()
	} else {
		c.bulks(c.name)
	}
}

func clientSetName(c *connection, args []string) {
	if c.checkName(args[0]) {
		c.name = args[0]
		c.status("OK")
	}
}

func (c *connection) checkName(name string) bool {
	unfit := strings.ContainsFunc(name, func(r rune) bool { return r < '!' || r > '~' })
	if unfit {
		c.fail("ERR Client names cannot contain spaces, newlines or special characters.")
	}
	return !unfit
}

func auth(c *connection, args []string) {
	switch {
	case len(args) > 2:
		c.fail("ERR syntax error")
	case len(args) == 1 && c.server.options.Password == "":
		c.fail("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	case len(args) == 1 && c.logIn("default", args[0]), len(args) == 2 && c.logIn(args[0], args[1]):
		c.status("OK")
	}
}

// logIn replies only if it fails. A port without a password takes any, as Redis does.
func (c *connection) logIn(user, password string) bool {
	if user != acl.DefaultName || !acl.Everything.WithOnlyPassword(c.server.options.Password).Admits([]byte(password)) {
		c.server.options.Logger.Warn("a login on the Sentinel port failed", zap.Stringer("address", c.socket.RemoteAddr()))
		c.fail("WRONGPASS invalid username-password pair or user is disabled.")
		return false
	}
	c.authenticated = true
	return true
}

func hello(c *connection, args []string) {
	version, name := c.version, c.name
	if len(args) > 0 {
		number, ok := resp.ParseInt([]byte(args[0]))
		if !ok {
			c.fail("ERR Protocol version is not an integer or out of range")
			return
		}
		if number != 2 && number != 3 {
			c.fail("NOPROTO unsupported protocol version")
			return
		}
		version, args = resp.Version(number), args[1:]
	}
	var login []string
	for len(args) > 0 {
		switch {
		case strings.EqualFold(args[0], "auth") && len(args) >= 3:
			login, args = args[1:3], args[3:]
		case strings.EqualFold(args[0], "setname") && len(args) >= 2:
			if name, args = args[1], args[2:]; !c.checkName(name) {
				return
			}
		default:
			c.fail("ERR Syntax error in HELLO option '%s'", excerpt(args[0]))
			return
		}
	}
	if login != nil && !c.logIn(login[0], login[1]) {
		return
	}
	if !c.authenticated {
		c.fail("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> " +
			"option can be used to authenticate the client and select the RESP protocol version at the same time")
		return
	}
	c.version, c.name = version, name
	c.out = resp.AppendMap(c.out, version, 6)
	c.bulks("server", "redis", "version", c.server.options.Version, "proto")
	c.integer(int64(version))
	c.bulks("id")
	c.integer(c.id)
	c.bulks("mode", "sentinel", "modules")
	c.array(0)
}

func ping(c *connection, args []string) {
	switch {
	case len(args) > 1:
		c.failArity("ping")
	case c.onlyListens():
		c.array(2)
		c.bulks("pong", strings.Join(args, ""))
	case len(args) == 1:
		c.bulks(args[0])
	default:
		c.status("PONG")
	}
}

func quit(c *connection, _ []string) {
	c.status("OK")
	c.quitting = true
}

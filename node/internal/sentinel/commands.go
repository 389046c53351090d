package sentinel

import (
	"fmt"
	"slices"
	"strings"
)

// maxQuoted bounds the client's text in an error, as in Redis.
const maxQuoted = 128

// command is a command or a subcommand. Its handler runs on the reading goroutine with the
// connection's lock, and gets the words after the name.
type command struct {
	name string
	// arity counts all words, as in Redis: -2 is at least two.
	arity       int
	run         func(c *connection, args []string)
	subcommands []command
	// usage and summary are for HELP, which leaves out a subcommand that has no summary.
	usage, summary string

	beforeLogin, whileSubscribed bool
}

var commands = []command{
	{name: "sentinel", arity: -2, subcommands: sentinelCommands},
	{name: "client", arity: -2, subcommands: clientCommands},
	{name: "auth", arity: -2, run: auth, beforeLogin: true},
	{name: "hello", arity: -1, run: hello, beforeLogin: true},
	{name: "quit", arity: -1, run: quit, beforeLogin: true, whileSubscribed: true},
	{name: "ping", arity: -1, run: ping, whileSubscribed: true},
	{name: "role", arity: 1, run: role},
	{name: "info", arity: -1, run: info},
	{name: "subscribe", arity: -2, run: channels.subscribe, whileSubscribed: true},
	{name: "psubscribe", arity: -2, run: patterns.subscribe, whileSubscribed: true},
	{name: "unsubscribe", arity: -1, run: channels.unsubscribe, whileSubscribed: true},
	{name: "punsubscribe", arity: -1, run: patterns.unsubscribe, whileSubscribed: true},
	{name: "publish", arity: 3, run: refuse("a Sentinel port carries only its own events; publish on the master")},
	{name: "shutdown", arity: -1, run: refuse("this Sentinel is part of a node; send SHUTDOWN to the node's client port")},
}

// dispatch makes its checks in Redis's order.
func (c *connection) dispatch(input [][]byte) {
	words := make([]string, len(input))
	for i, word := range input {
		words[i] = string(word)
	}
	cmd, found := find(commands, words[0])
	if !found {
		c.failUnknown(words)
		return
	}
	name, args := cmd.name, words[1:]
	if cmd.subcommands != nil && len(args) > 0 {
		if cmd, found = find(append(slices.Clip(cmd.subcommands), cmd.help()), args[0]); !found {
			c.fail("ERR unknown subcommand '%s'. Try %s HELP.", excerpt(args[0]), strings.ToUpper(name))
			return
		}
		name, args = name+"|"+cmd.name, args[1:]
	}
	switch {
	case len(words) < -cmd.arity || cmd.arity > 0 && len(words) != cmd.arity:
		c.failArity(name)
	case !c.authenticated && !cmd.beforeLogin:
		c.fail("NOAUTH Authentication required.")
	case c.onlyListens() && !cmd.whileSubscribed:
		c.fail("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", name)
	default:
		cmd.run(c, args)
	}
}

func find(table []command, name string) (command, bool) {
	if i := slices.IndexFunc(table, func(c command) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
		return table[i], true
	}
	return command{}, false
}

// help returns a command's subcommand HELP.
func (cmd command) help() command {
	return command{name: "help", arity: 2, run: func(c *connection, _ []string) {
		listed := slices.DeleteFunc(slices.Clone(cmd.subcommands), func(sub command) bool { return sub.summary == "" })
		c.array(1 + 2*len(listed))
		c.status(strings.ToUpper(cmd.name) + " has these subcommands:")
		for _, sub := range listed {
			c.status(strings.TrimSpace(strings.ToUpper(sub.name) + " " + sub.usage))
			c.status("    " + sub.summary)
		}
	}}
}

func refuse(reason string) func(*connection, []string) {
	return func(c *connection, _ []string) { c.fail("ERR %s", reason) }
}

func (c *connection) failArity(name string) {
	c.fail("ERR wrong number of arguments for '%s' command", name)
}

func (c *connection) failUnknown(words []string) {
	var quoted strings.Builder
	for _, word := range words[1:] {
		if room := maxQuoted - quoted.Len(); room > 0 {
			fmt.Fprintf(&quoted, "'%s' ", word[:min(len(word), room)])
		}
	}
	c.fail("ERR unknown command '%s', with args beginning with: %s", excerpt(words[0]), &quoted)
}

func excerpt(word string) string { return word[:min(len(word), maxQuoted)] }

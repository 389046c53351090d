package server

import (
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

var introspectionCommands = []command.Spec{
	command.Define("command", commandInfo, -1, 0, command.NoKeys, "", "Describes every command."),
	command.Define("command|count", commandCount, 2, 0, command.NoKeys, "", "Counts the commands."),
	command.Define("command|info", commandInfo, -2, 0, command.NoKeys, "[name ...]", "Gives the arity, flags and key positions of commands."),
	command.Define("command|docs", commandDocs, -2, 0, command.NoKeys, "[name ...]", "Gives the summary and arguments of commands."),
	command.Define("command|getkeys", commandGetKeys, -3, 0, command.NoKeys, "command [argument ...]", "Lists the keys in a call of a command."),
}

// named returns the commands that follow a subcommand, nil for unknown ones, or all if none follows.
func named(c *command.Context) []*command.Spec {
	if len(c.Args) <= 2 {
		return c.Table.Commands()
	}
	entries := make([]*command.Spec, len(c.Args)-2)
	for i, name := range c.Args[2:] {
		entries[i] = c.Table.Find(name)
	}
	return entries
}

func commandCount(c *command.Context) { c.Reply.Count(len(c.Table.Commands())) }

func commandInfo(c *command.Context) { writeInfo(c, named(c)) }

func writeInfo(c *command.Context, entries []*command.Spec) {
	c.Reply.Array(len(entries))
	for _, e := range entries {
		if e == nil {
			c.Reply.Null()
			continue
		}
		c.Reply.Array(10)
		c.Reply.BulkString(e.Name)
		c.Reply.Int(int64(e.Arity))
		statusSet(c, e.FlagNames())
		c.Reply.Int(int64(e.Keys.First))
		c.Reply.Int(int64(e.Keys.Last))
		c.Reply.Int(int64(e.Keys.Step))
		// ACL categories, tips and key specifications serve ACLs and Redis Cluster.
		c.Reply.Set(0)
		c.Reply.Set(0)
		c.Reply.Set(0)
		if len(e.Subcommands) == 0 {
			c.Reply.Set(0)
		} else {
			writeInfo(c, e.Subcommands)
		}
	}
}

func commandGetKeys(c *command.Context) {
	call := c.Args[2:]
	spec, _ := c.Table.Resolve(call)
	switch {
	case spec == nil:
		c.Fail("ERR Invalid command specified")
	case !spec.Keys.Any():
		c.Fail("ERR The command has no key arguments")
	case !spec.Accepts(len(call)):
		c.Fail("ERR Invalid number of arguments specified for command")
	case !spec.Keys.Valid(call):
		c.Fail("ERR Invalid arguments specified for command")
	default:
		keys := slices.Collect(spec.Keys.In(call))
		c.Reply.Array(len(keys))
		for _, key := range keys {
			c.Reply.Bulk(key)
		}
	}
}

func statusSet(c *command.Context, words []string) {
	c.Reply.Set(len(words))
	for _, word := range words {
		c.Reply.Status(word)
	}
}

func commandDocs(c *command.Context) {
	var known []*command.Spec
	for _, e := range named(c) {
		if e != nil {
			known = append(known, e)
		}
	}
	writeDocs(c, known)
}

func writeDocs(c *command.Context, entries []*command.Spec) {
	c.Reply.Map(len(entries))
	for _, e := range entries {
		arguments := syntaxParts(e.Syntax)
		c.Reply.BulkString(e.Name)
		c.Reply.Map(2 + min(len(arguments), 1) + min(len(e.Subcommands), 1))
		c.Reply.TextField("summary", e.Summary)
		c.Reply.TextField("group", string(e.Group))
		if len(arguments) > 0 {
			c.Reply.BulkString("arguments")
			c.Reply.Array(len(arguments))
		}
		for _, argument := range arguments {
			name, optional := strings.CutPrefix(argument, "[")
			if optional {
				name = strings.TrimSuffix(name, "]")
				c.Reply.Map(3)
			} else {
				c.Reply.Map(2)
			}
			c.Reply.TextField("name", name)
			c.Reply.TextField("type", "string")
			if optional {
				c.Reply.BulkString("flags")
				statusSet(c, []string{"optional"})
			}
		}
		if len(e.Subcommands) > 0 {
			c.Reply.BulkString("subcommands")
			writeDocs(c, e.Subcommands)
		}
	}
}

// syntaxParts splits a command's syntax at the spaces outside brackets, which
// is all that redis-cli needs for its hints.
func syntaxParts(syntax string) (parts []string) {
	depth := 0
	for word := range strings.FieldsSeq(syntax) {
		if depth == 0 {
			parts = append(parts, word)
		} else {
			parts[len(parts)-1] += " " + word
		}
		depth += strings.Count(word, "[") - strings.Count(word, "]")
	}
	return parts
}

package node

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

func introspectionCommands() []*commandEntry {
	return inGroup(command.Server,
		define("command", -1, 0, commandInfo, "", "Describes every command."),
		define("command|count", 2, 0, func(c *client, _ [][]byte) { c.out.Int(int64(len(c.node.commands.top))) }, "", "Counts the commands."),
		define("command|info", -2, 0, commandInfo, "[name ...]", "Gives the arity, flags and key positions of commands."),
		define("command|docs", -2, 0, commandDocs, "[name ...]", "Gives the summary and arguments of commands."),
	)
}

// named returns the commands that follow a subcommand, nil for unknown ones, or all if none follows.
func (t *commandTable) named(args [][]byte) []*commandEntry {
	if len(args) <= 2 {
		return t.top
	}
	entries := make([]*commandEntry, len(args)-2)
	for i, name := range args[2:] {
		entries[i] = t.find("", name)
	}
	return entries
}

func commandInfo(c *client, args [][]byte) { c.writeInfo(c.node.commands.named(args)) }

func (c *client) writeInfo(entries []*commandEntry) {
	c.out.Array(len(entries))
	for _, e := range entries {
		if e == nil {
			c.out.Null()
			continue
		}
		c.out.Array(10)
		c.out.BulkString(e.Name)
		c.out.Int(int64(e.Arity))
		c.statusSet(e.Flags.Names())
		c.out.Int(int64(e.Keys.First))
		c.out.Int(int64(e.Keys.Last))
		c.out.Int(int64(e.Keys.Step))
		// ACL categories, tips and key specifications serve ACLs and Redis Cluster.
		c.out.Set(0)
		c.out.Set(0)
		c.out.Set(0)
		if len(e.subcommands) == 0 {
			c.out.Set(0)
		} else {
			c.writeInfo(e.subcommands)
		}
	}
}

func (c *client) statusSet(words []string) {
	c.out.Set(len(words))
	for _, word := range words {
		c.out.Status(word)
	}
}

func commandDocs(c *client, args [][]byte) {
	var known []*commandEntry
	for _, e := range c.node.commands.named(args) {
		if e != nil {
			known = append(known, e)
		}
	}
	c.writeDocs(known)
}

func (c *client) writeDocs(entries []*commandEntry) {
	c.out.Map(len(entries))
	for _, e := range entries {
		arguments := syntaxParts(e.Syntax)
		c.out.BulkString(e.Name)
		c.out.Map(2 + min(len(arguments), 1) + min(len(e.subcommands), 1))
		c.textField("summary", e.Summary)
		c.textField("group", string(e.Group))
		if len(arguments) > 0 {
			c.out.BulkString("arguments")
			c.out.Array(len(arguments))
		}
		for _, argument := range arguments {
			name, optional := strings.CutPrefix(argument, "[")
			if optional {
				name = strings.TrimSuffix(name, "]")
				c.out.Map(3)
			} else {
				c.out.Map(2)
			}
			c.textField("name", name)
			c.textField("type", "string")
			if optional {
				c.out.BulkString("flags")
				c.statusSet([]string{"optional"})
			}
		}
		if len(e.subcommands) > 0 {
			c.out.BulkString("subcommands")
			c.writeDocs(e.subcommands)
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

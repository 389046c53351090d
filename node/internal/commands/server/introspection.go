package server

import (
	"bytes"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

var introspectionCommands = []command.Spec{
	command.InCategories(acl.Connection, command.Define("command", commandInfo, -1, 0, command.NoKeys, "", "Describes every command.")),
	command.Define("command|count", commandCount, 2, 0, command.NoKeys, "", "Counts the commands."),
	command.Define("command|list", commandList, -2, 0, command.NoKeys, "[FILTERBY MODULE name|ACLCAT category|PATTERN pattern]",
		"Names the commands and subcommands. None is in a module."),
	command.Define("command|info", commandInfo, -2, 0, command.NoKeys, "[name ...]", "Gives the arity, flags and key positions of commands."),
	command.Define("command|docs", commandDocs, -2, 0, command.NoKeys, "[name ...]", "Gives the summary and arguments of commands."),
	command.Define("command|getkeys", commandGetKeys, -3, 0, command.NoKeys, "command [argument ...]", "Lists the keys in a call of a command."),
}

func commandCount(c *command.Context) { c.Reply.Count(len(c.Table.Commands())) }

func commandList(c *command.Context) {
	matches := func(*command.Spec) bool { return true }
	if options := c.Args[2:]; len(options) > 0 {
		switch filters := len(options) == 3 && command.Is(options[0], "filterby"); {
		case filters && command.Is(options[1], "pattern"):
			if !c.NameFits(gossip.Pattern, options[2]) {
				return
			}
			filter := pattern.Compile(string(bytes.ToLower(options[2])))
			matches = func(e *command.Spec) bool { return filter.MatchString(e.Name) }
		case filters && command.Is(options[1], "aclcat"):
			category := acl.CategoryNamed(string(command.Excerpt(options[2])))
			matches = func(e *command.Spec) bool { return e.Categories&category != 0 }
		case filters && command.Is(options[1], "module"):
			matches = func(*command.Spec) bool { return false }
		default:
			c.Fail(command.ErrSyntax)
			return
		}
	}
	var names []string
	for _, parent := range c.Table.Commands() {
		for _, e := range append([]*command.Spec{parent}, parent.Subcommands...) {
			if matches(e) {
				names = append(names, e.Name)
			}
		}
	}
	c.Reply.Strings(names)
}

// withNamed looks up the names that follow a subcommand, within the budget, and passes on
// their commands, nil for unknown ones. Without names it passes all.
func withNamed(c *command.Context, then func(c *command.Context, entries []*command.Spec)) {
	if len(c.Args) <= 2 {
		then(c, c.Table.Commands())
		return
	}
	table, entries := c.Table, make([]*command.Spec, 0, len(c.Args)-2)
	c.Each(c.Args[2:], func(name []byte) bool {
		entries = append(entries, table.Find(name))
		return true
	}, func(c *command.Context) { then(c, entries) })
}

// writeEach writes entries, which may repeat any number of times. A reply is written in one hold
// of the lock, or messages would land inside it, so each is encoded once and then shared.
func writeEach(w *reply.Writer, entries []*command.Spec, write func(*reply.Writer, *command.Spec)) {
	encoded := map[*command.Spec]*socket.Chunk{}
	for _, e := range entries {
		if w.Discarding() {
			break
		}
		chunk := encoded[e]
		if chunk == nil {
			one := reply.NewWriter(nil)
			one.SetVersion(w.Version())
			write(&one, e)
			chunk = socket.NewChunk(one.Buffer.Len(), w.Buffer.Account, func(b []byte) []byte { return append(b, one.Buffer.Joined()...) })
			one.Buffer.Reset()
			encoded[e] = chunk
		}
		w.Buffer.Share(chunk)
	}
	for _, chunk := range encoded {
		chunk.Release()
	}
}

func commandInfo(c *command.Context) {
	withNamed(c, func(c *command.Context, entries []*command.Spec) {
		c.Reply.Array(len(entries))
		writeEach(c.Reply, entries, writeInfo)
	})
}

func writeInfo(w *reply.Writer, e *command.Spec) {
	if e == nil {
		w.Null()
		return
	}
	w.Array(10)
	w.BulkString(e.Name)
	w.Int(int64(e.Arity))
	statusSet(w, e.FlagNames())
	w.Int(int64(e.Keys.First))
	w.Int(int64(e.Keys.Last))
	w.Int(int64(e.Keys.Step))
	categories := e.Categories.Names()
	for i, name := range categories {
		categories[i] = "@" + name
	}
	statusSet(w, categories)
	// Tips and key specifications serve Redis Cluster.
	w.Set(0)
	w.Set(0)
	if len(e.Subcommands) == 0 {
		w.Set(0)
	} else {
		w.Array(len(e.Subcommands))
	}
	for _, sub := range e.Subcommands {
		writeInfo(w, sub)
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
		keys := 0
		for range spec.Keys.In(call) {
			keys++
		}
		c.Reply.Array(keys)
		for key := range spec.Keys.In(call) {
			c.Reply.Bulk(key)
		}
	}
}

func statusSet(w *reply.Writer, words []string) {
	w.Set(len(words))
	for _, word := range words {
		w.Status(word)
	}
}

func commandDocs(c *command.Context) {
	withNamed(c, func(c *command.Context, entries []*command.Spec) {
		known := slices.DeleteFunc(slices.Clone(entries), func(e *command.Spec) bool { return e == nil })
		c.Reply.Map(len(known))
		writeEach(c.Reply, known, writeDocs)
	})
}

// writeDocs writes a key of a map and its value.
func writeDocs(w *reply.Writer, e *command.Spec) {
	arguments := syntaxParts(e.Syntax)
	w.BulkString(e.Name)
	w.Map(2 + min(len(arguments), 1) + min(len(e.Subcommands), 1))
	w.TextField("summary", e.Summary)
	w.TextField("group", string(e.Group))
	if len(arguments) > 0 {
		w.BulkString("arguments")
		w.Array(len(arguments))
	}
	for _, argument := range arguments {
		name, optional := strings.CutPrefix(argument, "[")
		if optional {
			name = strings.TrimSuffix(name, "]")
			w.Map(3)
		} else {
			w.Map(2)
		}
		w.TextField("name", name)
		w.TextField("type", "string")
		if optional {
			w.BulkString("flags")
			statusSet(w, []string{"optional"})
		}
	}
	if len(e.Subcommands) > 0 {
		w.BulkString("subcommands")
		w.Map(len(e.Subcommands))
	}
	for _, sub := range e.Subcommands {
		writeDocs(w, sub)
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

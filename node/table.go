package node

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// handler runs a command whose arity has been checked, and writes its reply.
// The arguments alias the read buffer, so it copies what it keeps.
type handler func(c *client, args [][]byte)

// commandEntry is a command's description and its code.
type commandEntry struct {
	command.Spec
	run         handler // nil where a subcommand is required
	subcommands []*commandEntry
	plain       bool // its name alone identifies it: it is no subcommand and has none
	isExec      bool
}

// define describes a command, or a subcommand if its name is "parent|child".
func define(name string, arity int, flags command.Flags, run handler, syntax, summary string) *commandEntry {
	return &commandEntry{Spec: command.Spec{Name: name, Arity: arity, Flags: flags, Syntax: syntax, Summary: summary}, run: run}
}

// withKeys marks the arguments from the first to the last as keys, for COMMAND.
func (e *commandEntry) withKeys(last int) *commandEntry {
	e.Keys = command.Keys{First: 1, Last: last, Step: 1}
	return e
}

func inGroup(group command.Group, entries ...*commandEntry) []*commandEntry {
	for _, e := range entries {
		e.Group = group
	}
	return entries
}

// commandTable drives dispatch, arity checks, what is allowed when, COMMAND,
// the HELP subcommands and docs/commands.md.
type commandTable struct {
	top    []*commandEntry          // in the order of the reference
	byName map[string]*commandEntry // subcommands too
}

func newCommandTable() *commandTable {
	t := &commandTable{byName: map[string]*commandEntry{}}
	for _, e := range slices.Concat(
		pubsubCommands(), historyCommands(), connectionCommands(), clientCommands(), trackingCommands(), transactionCommands(),
		serverCommands(), meshCommands(), configCommands(), persistenceCommands(), introspectionCommands(), keyCommands(),
	) {
		t.add(e)
	}
	for _, e := range t.top {
		if e.plain, e.isExec = len(e.subcommands) == 0, e.Name == "exec"; !e.plain {
			t.add(inGroup(e.Group, define(e.Name+"|help", 2, 0, e.help, "", "Lists the subcommands."))[0])
		}
	}
	return t
}

func (t *commandTable) add(e *commandEntry) {
	t.byName[e.Name] = e
	if parent, _, isSub := strings.Cut(e.Name, "|"); isSub {
		t.byName[parent].subcommands = append(t.byName[parent].subcommands, e)
	} else {
		t.top = append(t.top, e)
	}
}

// maxCommandName is longer than any name in the table.
const maxCommandName = 32

// find looks up a name in any letter case, after a prefix in lower case.
func (t *commandTable) find(prefix string, name []byte) *commandEntry {
	if len(prefix)+1+len(name) > maxCommandName {
		return nil
	}
	key := append(make([]byte, 0, maxCommandName), prefix...)
	if prefix != "" {
		key = append(key, '|')
	}
	for _, b := range name {
		key = append(key, lower(b))
	}
	return t.byName[string(key)]
}

// resolve returns the command that the arguments call, or Redis's error if there is none.
func (t *commandTable) resolve(args [][]byte) (e *commandEntry, refusal string) {
	if e = t.find("", args[0]); e == nil || slices.Contains(args[0], '|') {
		var quoted strings.Builder
		for _, arg := range args[1:] {
			if quoted.Len() >= maxQuoted {
				break
			}
			fmt.Fprintf(&quoted, "'%s' ", excerpt(arg, maxQuoted-quoted.Len()))
		}
		return nil, fmt.Sprintf("ERR unknown command '%s', with args beginning with: %s", excerpt(args[0], maxQuoted), &quoted)
	}
	if len(e.subcommands) == 0 || len(args) == 1 {
		return e, ""
	}
	if sub := t.find(e.Name, args[1]); sub != nil {
		return sub, ""
	}
	return nil, fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.", excerpt(args[1], maxQuoted), strings.ToUpper(e.Name))
}

// usage returns the command as a person would type it.
func (e *commandEntry) usage() string {
	return strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(e.Name, "|", " ")) + " " + e.Syntax)
}

func (e *commandEntry) help(c *client, _ [][]byte) {
	c.out.Array(1 + 2*len(e.subcommands))
	c.out.Status(strings.ToUpper(e.Name) + " has these subcommands:")
	for _, sub := range e.subcommands {
		c.out.Status(sub.usage()[len(e.Name)+1:])
		c.out.Status("    " + sub.Summary)
	}
}

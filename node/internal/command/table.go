package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
)

// Table is every command that a node has. It never changes once made.
type Table struct {
	top     []*Spec // in the order of the reference
	byID    []*Spec // subcommands too
	byName  map[string]*Spec
	catalog acl.Catalog // with the same ids
}

// NewTable makes a table, in which a subcommand must follow its parent. It adds the HELP subcommands.
func NewTable(specs []Spec) *Table {
	t := &Table{byName: map[string]*Spec{}}
	for _, spec := range specs {
		t.add(&spec)
	}
	for _, parent := range t.top {
		if parent.Plain = len(parent.Subcommands) == 0; !parent.Plain {
			t.add(&Spec{Name: parent.Name + "|help", Run: parent.help, Arity: 2, Group: parent.Group, Summary: "Lists the subcommands."})
		}
	}
	return t
}

func (t *Table) add(spec *Spec) {
	if t.byName[spec.Name] != nil || len(spec.Name) >= maxName {
		panic("command: a repeated or overlong name: " + spec.Name)
	}
	spec.ID, spec.upper = multi.CommandID(len(t.byID)), strings.ToUpper(spec.Name)
	t.byID, t.byName[spec.Name] = append(t.byID, spec), spec
	if parent, _, isSub := strings.Cut(spec.Name, "|"); isSub {
		if spec.Name != parent+"|help" {
			spec.Flags |= t.byName[parent].Flags & NoScript
		}
		spec.Categories |= t.byName[parent].Categories &^ acl.Slow
		t.byName[parent].Subcommands = append(t.byName[parent].Subcommands, spec)
	} else {
		t.top = append(t.top, spec)
	}
	spec.completePermissions()
	t.catalog.Add(spec.Name, spec.Categories)
}

// Commands lists the commands without their subcommands, for reading only.
func (t *Table) Commands() []*Spec { return t.top }

// All lists the commands and subcommands, for reading only.
func (t *Table) All() []*Spec { return t.byID }

// Catalog returns the commands as ACL rules name them.
func (t *Table) Catalog() *acl.Catalog { return &t.catalog }

// ByID returns the command with an id.
func (t *Table) ByID(id multi.CommandID) *Spec { return t.byID[id] }

// maxName is longer than any name in the table.
const maxName = 32

// Find looks up a name in any letter case, and returns nil if there is no such command.
func (t *Table) Find(name []byte) *Spec { return t.find("", name) }

func (t *Table) find(parent string, name []byte) *Spec {
	if len(parent)+1+len(name) > maxName {
		return nil
	}
	key := append(make([]byte, 0, maxName), parent...)
	if parent != "" {
		key = append(key, '|')
	}
	for _, b := range name {
		key = append(key, lower(b))
	}
	return t.byName[string(key)]
}

// Resolve returns the command that the arguments call, or Redis's error if there is none.
func (t *Table) Resolve(args [][]byte) (spec *Spec, refusal string) {
	if spec = t.Find(args[0]); spec == nil || slices.Contains(args[0], '|') {
		var quoted strings.Builder
		for _, arg := range args[1:] {
			if quoted.Len() >= maxQuoted {
				break
			}
			fmt.Fprintf(&quoted, "'%s' ", excerpt(arg, maxQuoted-quoted.Len()))
		}
		return nil, fmt.Sprintf("ERR unknown command '%s', with args beginning with: %s", Excerpt(args[0]), &quoted)
	}
	if spec.Plain || len(args) == 1 {
		return spec, ""
	}
	if sub := t.find(spec.Name, args[1]); sub != nil {
		return sub, ""
	}
	return nil, fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.", Excerpt(args[1]), strings.ToUpper(spec.Name))
}

func (s *Spec) help(c *Context) {
	c.Reply.Array(1 + 2*len(s.Subcommands))
	c.Reply.Status(strings.ToUpper(s.Name) + " has these subcommands:")
	for _, sub := range s.Subcommands {
		c.Reply.Status(sub.Usage()[len(s.Name)+1:])
		c.Reply.Status("    " + sub.Summary)
	}
}

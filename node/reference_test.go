package node_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

var updateReference = flag.Bool("update", false, "rewrite the tables of docs/commands.md and docs/settings.md")

// referenceMark stands in a page between the prose and the tables that end it.
const referenceMark = "<!-- The rest is generated: go test ./node -run Reference -update -->\n"

// referenceTables is a table for each group, in the order in which the groups first appear.
type referenceTables struct {
	columns []string
	groups  []string
	rows    map[string]string
}

func newReferenceTables(columns ...string) *referenceTables {
	return &referenceTables{columns: columns, rows: map[string]string{}}
}

func (r *referenceTables) add(group string, cells ...string) {
	if !slices.Contains(r.groups, group) {
		r.groups = append(r.groups, group)
	}
	for _, cell := range cells {
		r.rows[group] += "| " + strings.ReplaceAll(cell, "|", `\|`) + " "
	}
	r.rows[group] += "|\n"
}

func (r *referenceTables) String() (text string) {
	for _, group := range r.groups {
		text += fmt.Sprintf("\n## %s\n\n| %s |\n|%s\n%s", group, strings.Join(r.columns, " | "), strings.Repeat("---|", len(r.columns)), r.rows[group])
	}
	return text
}

// checkReference compares, or with -update replaces, what follows the mark in a page.
func checkReference(t *testing.T, path, generated string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(content), "\r\n", "\n") // as Git may check it out on Windows
	prose, _, found := strings.Cut(page, referenceMark)
	if !found {
		t.Fatalf("%s lacks the line %q", path, referenceMark)
	}
	want := prose + referenceMark + generated
	if *updateReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != want {
		t.Errorf("%s is out of step with the code; run: go test ./node -run Reference -update", path)
	}
}

func TestCommandReference(t *testing.T) {
	titles := map[string]string{
		"pubsub": "Pub/sub", "connection": "Connections", "transactions": "Transactions", "scripting": "Scripts", "server": "Server", "generic": "Keys",
		"bitmap": "Bits", "hyperloglog": "HyperLogLog",
		"string": "Strings", "hash": "Hashes", "list": "Lists", "set": "Sets", "sorted-set": "Sorted sets", "stream": "Streams",
	}
	// The others have Redis's syntax and meaning, so their names are enough.
	ownCommands := []string{"HISTORY", "PRESENCE", "WAIT", "MESH"}

	own := newReferenceTables("Command", "What it does")
	var families []string
	names := map[string][]string{}
	for _, c := range documentedCommands(nodetest.Start(t).Dial().Do("COMMAND", "DOCS")) {
		family, known := titles[c.group]
		switch {
		case !known:
			t.Fatalf("the group of %s needs a title", c.name)
		case slices.Contains(ownCommands, c.name):
			forms := c.subcommands
			if len(forms) == 0 {
				forms = []documentedCommand{c}
			}
			for _, form := range forms {
				own.add("Grapevine's own commands", "`"+form.name+form.arguments+"`", form.summary)
			}
		case !strings.HasPrefix(c.summary, "Is refused"): // those stand among the departures
			if !slices.Contains(families, family) {
				families = append(families, family)
			}
			names[family] = append(names[family], c.listing())
		}
	}
	fromRedis := newReferenceTables("Family", "Commands, with subcommands in brackets")
	for _, family := range families {
		fromRedis.add("Commands from Redis", family, strings.Join(names[family], ", "))
	}
	checkReference(t, "../docs/commands.md", own.String()+fromRedis.String())
}

// documentedCommand is an entry of COMMAND DOCS.
type documentedCommand struct {
	name, group, summary string
	arguments            string // each after a space
	subcommands          []documentedCommand
}

// documentedCommands leaves out HELP, which every command with subcommands has.
func documentedCommands(docs redistest.Frame) (commands []documentedCommand) {
	for pair := range slices.Chunk(docs.Items, 2) {
		doc := pair[1]
		c := documentedCommand{
			name:        strings.ToUpper(strings.ReplaceAll(pair[0].Text, "|", " ")),
			group:       doc.Field("group").Text,
			summary:     doc.Field("summary").Text,
			subcommands: documentedCommands(doc.Field("subcommands")),
		}
		for _, argument := range doc.Field("arguments").Items {
			if name := argument.Field("name").Text; argument.Field("flags").Null {
				c.arguments += " " + name
			} else {
				c.arguments += " [" + name + "]"
			}
		}
		if !strings.HasSuffix(c.name, " HELP") {
			commands = append(commands, c)
		}
	}
	return commands
}

// listing returns the command's name, and those of its subcommands in brackets.
func (c documentedCommand) listing() string {
	if len(c.subcommands) == 0 {
		return "`" + c.name + "`"
	}
	var names []string
	for _, sub := range c.subcommands {
		names = append(names, "`"+strings.TrimPrefix(sub.name, c.name+" ")+"`")
	}
	return "`" + c.name + "` (" + strings.Join(names, ", ") + ")"
}

func TestSettingReference(t *testing.T) {
	tables := newReferenceTables("Setting", "Default", "Live", "What it does")
	for _, s := range setting.Of(new(node.Config)) {
		initial, live, help := "", "", s.Help
		if s.Default != "" {
			initial = "`" + s.Default + "`"
		}
		if s.Live {
			live = "yes"
		}
		switch {
		case s.Min == s.Max:
		case s.Max == "":
			help += " At least " + s.Min + "."
		case s.Min == "":
			help += " At most " + s.Max + "."
		default:
			help += " From " + s.Min + " to " + s.Max + "."
		}
		tables.add(s.Group, "`--"+s.Name+" "+s.Placeholder+"`", initial, live, help)
	}
	checkReference(t, "../docs/settings.md", tables.String())
}

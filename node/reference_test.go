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

func (r *referenceTables) check(t *testing.T, path string) {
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
	want := prose + referenceMark
	for _, group := range r.groups {
		want += fmt.Sprintf("\n## %s\n\n| %s |\n|%s\n%s", group, strings.Join(r.columns, " | "), strings.Repeat("---|", len(r.columns)), r.rows[group])
	}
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
	tables := newReferenceTables("Command", "What it does")
	var add func(docs redistest.Frame)
	add = func(docs redistest.Frame) {
		for pair := range slices.Chunk(docs.Items, 2) {
			usage, doc := strings.ToUpper(strings.ReplaceAll(pair[0].Text, "|", " ")), pair[1]
			for _, argument := range doc.Field("arguments").Items {
				if name := argument.Field("name").Text; argument.Field("flags").Null {
					usage += " " + name
				} else {
					usage += " [" + name + "]"
				}
			}
			title, known := titles[doc.Field("group").Text]
			if !known {
				t.Fatalf("the group of %s needs a title", usage)
			}
			tables.add(title, "`"+usage+"`", doc.Field("summary").Text)
			add(doc.Field("subcommands"))
		}
	}
	add(nodetest.Start(t).Dial().Do("COMMAND", "DOCS"))
	tables.check(t, "../docs/commands.md")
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
	tables.check(t, "../docs/settings.md")
}

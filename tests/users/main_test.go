// Package users tests ACL users as clients and operators meet them.
package users

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) {
	proctest.Parallel(4)
	m.Run()
}

// say sends a command whose words have no spaces.
func say(c *redistest.Client, line string) redistest.Frame { return c.Do(strings.Fields(line)...) }

// check expects the reply to such a command.
func check(c *redistest.Client, line, want string) { c.Check(want, strings.Fields(line)...) }

// logIn makes a user with the password "pw", and returns a connection of its own.
func logIn(n *nodetest.Node, name, rules string) *redistest.Client {
	c := n.Dial()
	check(c, "ACL SETUSER "+name+" reset on >pw "+rules, "+OK")
	check(c, "AUTH "+name+" pw", "+OK")
	return c
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func usersFile(t *testing.T, content string) string {
	return writeFile(t, filepath.Join(t.TempDir(), "users.acl"), content)
}

// logged returns the node's log as text.
func logged(n *nodetest.Node) string {
	var text strings.Builder
	for _, entry := range n.Logs.All() {
		fmt.Fprintln(&text, entry.Message, entry.ContextMap())
	}
	return text.String()
}

func awaitLog(t *testing.T, n *nodetest.Node, part string) {
	t.Helper()
	redistest.Eventually(t, part+" in the log", func() bool { return strings.Contains(logged(n), part) })
}

// refusals spells ACL LOG, the newest entry first.
func refusals(admin *redistest.Client) (entries []string) {
	for _, e := range say(admin, "ACL LOG 100").Items {
		entries = append(entries, fmt.Sprintf("%s %s %s %s %s",
			e.Field("count"), e.Field("username").Text, e.Field("context").Text, e.Field("reason").Text, e.Field("object").Text))
	}
	return entries
}

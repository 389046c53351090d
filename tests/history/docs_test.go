package history_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// documentedLoop returns the first block of code under a heading of the guide.
func documentedLoop(t *testing.T, heading string) string {
	t.Helper()
	guide, err := os.ReadFile("../../docs/history.md")
	must(t, err)
	_, section, found := strings.Cut(string(guide), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("the guide has no section %q", heading)
	}
	_, code, _ := strings.Cut(strings.Split(section, "```")[1], "\n")
	return code
}

// checkLoop takes a reader through old messages, new ones and a gap.
func checkLoop(t *testing.T, command ...string) {
	t.Helper()
	s := start(t, nil, "--history", "orders.*", "--history-bytes", "4kb")
	c := redistest.Dial(t, s.Address)
	c.Check(":0", "PUBLISH", "orders.1", "first")
	loop := proctest.Start(t, []string{"REDIS_URL=redis://" + s.Address}, command...)
	loop.AwaitOutput(`"orders.1","first"`)
	c.Check(":0", "PUBLISH", "orders.2", "two\nlines")
	loop.AwaitOutput(`"orders.2","two\nlines"`)
	c.Check(":0", "PUBLISH", "orders.3", strings.Repeat("x", 5000))
	loop.AwaitOutput("may be missing")
	c.Check(":0", "PUBLISH", "orders.4", "last")
	loop.AwaitOutput(`"orders.4","last"` + "\n")
	if output := loop.Output(); strings.Count(output, "\n") != 4 {
		t.Errorf("want three messages and a gap, got:\n%s", output)
	}
	s.Crash() // ends a redis-cli that would outlive its shell
}

func TestTheDocumentedShellLoop(t *testing.T) {
	redistest.Tool(t, "redis-cli")
	checkLoop(t, redistest.Tool(t, "sh"), "-c", documentedLoop(t, "A loop for redis-cli"))
}

func TestTheDocumentedGoLoop(t *testing.T) {
	redistest.Long(t)
	dir := t.TempDir()
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "loop.exe")
	must(t, os.WriteFile(source, []byte(documentedLoop(t, "A loop for Go")), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	checkLoop(t, program)
}

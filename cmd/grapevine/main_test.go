package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// launch runs the program on free ports, unless env or args name others.
func launch(t *testing.T, env []string, args ...string) *proctest.Process {
	t.Helper()
	return launchWritingTo(t, nil, env, args...)
}

func launchWritingTo(t *testing.T, output *os.File, env []string, args ...string) *proctest.Process {
	t.Helper()
	free := []string{"GRAPEVINE_PORT=0", "GRAPEVINE_GOSSIP_PORT=0", "GRAPEVINE_HTTP_PORT=0"}
	return proctest.StartWritingTo(t, output, append(free, env...), append([]string{proctest.Binary(t)}, args...)...)
}

// logEntry is the part of a line of the log that the tests read.
type logEntry struct{ Level, TS, Msg, Address, Mesh string }

// readLog fails the test unless each complete line of output is a JSON entry.
func readLog(t *testing.T, p *proctest.Process) (entries []logEntry) {
	t.Helper()
	for line := range strings.Lines(p.Output()) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		var entry logEntry
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level == "" || entry.TS == "" || entry.Msg == "" {
			t.Fatalf("not a log entry: %q", line)
		}
		entries = append(entries, entry)
	}
	return entries
}

// server is a process that is ready, and where it listens.
type server struct {
	*proctest.Process
	addr, mesh string
}

func serve(t *testing.T, env []string, args ...string) server {
	t.Helper()
	s := server{Process: launch(t, env, args...)}
	redistest.Eventually(t, "the node to be ready", func() bool {
		for _, entry := range readLog(t, s.Process) {
			if entry.Msg == "ready for clients" {
				s.addr, s.mesh = entry.Address, entry.Mesh
			}
		}
		return s.addr != ""
	})
	return s
}

// expectRefusal checks that the process fails with a message that has all the given parts.
func expectRefusal(t *testing.T, p *proctest.Process, parts ...string) {
	t.Helper()
	if p.Wait() == 0 {
		t.Error("the exit code is 0")
	}
	_, message, _ := strings.Cut(p.Output(), "grapevine: error: ")
	for _, part := range parts {
		if !strings.Contains(message, part) {
			t.Errorf("the error %q does not mention %q", message, part)
		}
	}
}

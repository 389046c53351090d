// Package durability_test checks what the grapevine program leaves on disk, with real processes.
package durability_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) {
	proctest.Parallel(4)
	proctest.Main(m)
}

// always is the flags of the safest mode.
var always = []string{"--appendonly", "yes", "--appendfsync", "always"}

// server is a node that is ready for clients.
type server struct {
	*proctest.Node
	t testing.TB
}

// launch runs a node on a folder, and does not wait for it.
func launch(t testing.TB, dir string, flags ...string) *proctest.Process {
	t.Helper()
	return proctest.Start(t, nil, proctest.NodeCommand(t, dir, flags...)...)
}

func start(t testing.TB, dir string, flags ...string) *server {
	t.Helper()
	return awaitReady(t, launch(t, dir, flags...))
}

func awaitReady(t testing.TB, p *proctest.Process) *server {
	t.Helper()
	return &server{p.AwaitReady(), t}
}

func (s *server) dial() *redistest.Client { return redistest.Dial(s.t, s.Address) }

// stop shuts the node down as an operator would.
func (s *server) stop() {
	s.t.Helper()
	if err := s.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
	if code := s.Wait(); code != 0 {
		s.t.Fatalf("exit code %d", code)
	}
}

// inline turns commands that are separated by semicolons into one pipeline.
func inline(commands string) []byte {
	return []byte(strings.ReplaceAll(commands, ";", "\r\n") + "\r\n")
}

// run sends commands that are separated by semicolons, none of which may fail.
func run(t testing.TB, c *redistest.Client, commands string) {
	t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		if reply := c.Do(strings.Fields(command)...); reply.Type == '-' {
			t.Fatalf("%.80s: %s", command, reply)
		}
	}
}

// awaitJobs waits until a node or a Redis has no save or rewrite to do.
func awaitJobs(t testing.TB, c *redistest.Client) {
	t.Helper()
	redistest.Eventually(t, "the end of saves and rewrites", func() bool { return !showsJob(c.Do("INFO", "persistence")) })
}

func showsJob(info redistest.Frame) bool {
	return strings.Contains(info.Text, "_in_progress:1") || strings.Contains(info.Text, "_scheduled:1")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents returns every file under a folder by its relative path.
func contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}

func copyOf(t testing.TB, dir string) string {
	t.Helper()
	clone := t.TempDir()
	must(t, os.CopyFS(clone, os.DirFS(dir)))
	return clone
}

// onlyFile returns the path and content of the one file under a folder that matches a pattern.
func onlyFile(t testing.TB, dir, pattern string) (path string, data []byte) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(paths) != 1 {
		t.Fatalf("%s matches %q, error %v", pattern, paths, err)
	}
	data, err = os.ReadFile(paths[0])
	must(t, err)
	return paths[0], data
}

const incrementFile = "appendonlydir/*.incr.aof"

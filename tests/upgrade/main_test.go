// Package upgrade_test runs the released program, built from this repository's
// history, beside the present one.
package upgrade_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	releasedCommit = "4c4e76d5e55d6035fa943835ff7d88e53820233b"
	repository     = "../.."
)

func TestMain(m *testing.M) { proctest.Main(m) }

type version string

const (
	released version = "released"
	present  version = "present"
)

func releasedSource() string { return filepath.Join(proctest.Folder(), "released") }

var (
	haveRelease = sync.OnceValue(func() bool {
		return exec.Command("git", "-C", repository, "cat-file", "-e", releasedCommit+"^{commit}").Run() == nil
	})
	buildRelease = sync.OnceValues(func() (string, error) {
		archive, err := exec.Command("git", "-C", repository, "archive", "--format=zip", releasedCommit).Output()
		if err != nil {
			return "", fmt.Errorf("git archive: %w", err)
		}
		files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
		if err != nil {
			return "", err
		}
		if err := os.CopyFS(releasedSource(), files); err != nil {
			return "", err
		}
		path := filepath.Join(releasedSource(), "grapevine.exe")
		// Go's cache does not help in a new folder, so the flags make the build quicker.
		build := exec.Command("go", "build", "-C", releasedSource(), "-buildvcs=false", "-ldflags=-s -w",
			"-gcflags=github.com/grapevine-pubsub/grapevine/...=-l -dwarf=false", "-o", path, "./cmd/grapevine")
		if out, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building the release: %w\n%s", err, out)
		}
		return path, nil
	})
)

func (v version) binary(t *testing.T) string {
	t.Helper()
	redistest.Long(t) // the release has to be built
	redistest.Tool(t, "git")
	if !haveRelease() {
		redistest.Missing(t, "commit "+releasedCommit+", which a shallow clone or a source archive lacks,")
	}
	if v == present {
		return proctest.Binary(t)
	}
	path, err := buildRelease()
	must(t, err)
	return path
}

// inBothOrders runs a test with each version in each role.
func inBothOrders(t *testing.T, test func(t *testing.T, first, second version)) {
	for first, second := range map[version]version{released: present, present: released} {
		t.Run(string(first)+" first", func(t *testing.T) {
			t.Parallel()
			test(t, first, second)
		})
	}
}

// server is a node that is ready for clients.
type server struct {
	*proctest.Process
	t                   *testing.T
	client              *redistest.Client
	Address, Mesh, HTTP string
}

func (v version) start(t *testing.T, flags ...string) *server {
	t.Helper()
	env := []string{"GRAPEVINE_PORT=0", "GRAPEVINE_GOSSIP_PORT=0", "GRAPEVINE_HTTP_PORT=0"}
	s := &server{Process: proctest.Start(t, env, slices.Concat([]string{v.binary(t)}, flags)...), t: t}
	redistest.Eventually(t, "the "+string(v)+" node to be ready", func() bool {
		for line := range strings.Lines(s.Output()) {
			if strings.Contains(line, "ready for clients") {
				return json.Unmarshal([]byte(line), s) == nil
			}
		}
		return false
	})
	s.client = s.dial()
	return s
}

func (s *server) dial() *redistest.Client { return redistest.Dial(s.t, s.Address) }

// run sends commands that are separated by semicolons, none of which may fail.
func (s *server) run(commands string) {
	s.t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		if reply := s.client.Do(strings.Fields(command)...); reply.Type == '-' {
			s.t.Fatalf("%.80s: %s", command, reply)
		}
	}
}

func (s *server) meshFigure(name string) int {
	s.t.Helper()
	figure, err := strconv.Atoi(s.client.Do("MESH", "INFO").InfoField("mesh_" + name))
	must(s.t, err)
	return figure
}

func (s *server) stop() {
	s.t.Helper()
	must(s.t, s.Signal(syscall.SIGTERM))
	if code := s.Wait(); code != 0 {
		s.t.Fatalf("the exit code is %d", code)
	}
}

func awaitLinks(t *testing.T, nodes ...*server) {
	t.Helper()
	for _, s := range nodes {
		redistest.Eventually(t, "a link to every peer", func() bool { return s.meshFigure("links") == len(nodes)-1 })
	}
}

func expectNoGaps(t *testing.T, nodes ...*server) {
	t.Helper()
	for _, s := range nodes {
		if gaps := s.meshFigure("gaps"); gaps != 0 {
			t.Errorf("the node at %s reports %d gaps", s.Address, gaps)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

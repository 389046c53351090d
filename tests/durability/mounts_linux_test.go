package durability_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// launchTampered runs a node whose system calls on the given paths are changed as
// strace's inject expression says. The process that it returns is the node itself.
func launchTampered(t *testing.T, injection string, paths []string, dir string, flags ...string) *proctest.Process {
	call, _, _ := strings.Cut(injection, ":")
	command := []string{redistest.Tool(t, "strace"), "-D", "-f", "-qq", "-o", os.DevNull, "-e", "trace=" + call}
	if exec.Command(command[0], append(command[1:], "true")...).Run() != nil {
		redistest.Missing(t, "an strace that may trace")
	}
	for _, path := range paths {
		command = append(command, "-P", path)
	}
	return proctest.Start(t, nil, slices.Concat(command, []string{"-e", "inject=" + injection}, proctest.NodeCommand(t, dir, flags...))...)
}

func TestAMountThatCannotSyncOrLockAFolderWorks(t *testing.T) {
	t.Parallel()
	for _, injection := range []string{"fsync:error=EINVAL", "fsync:error=EBADF", "fsync:error=EOPNOTSUPP", "flock:error=ENOLCK", "flock:error=ENOSYS"} {
		t.Run(injection, func(t *testing.T) {
			parent := t.TempDir()
			dir := filepath.Join(parent, "data")
			paths := []string{parent, dir, filepath.Join(dir, "appendonlydir"), filepath.Join(dir, "grapevine.lock")}
			for _, count := range []string{":1", ":2"} {
				s := awaitReady(t, launchTampered(t, injection, paths, dir, always...))
				c := s.dial()
				c.Check(count, "INCR", "n")
				run(t, c, "SAVE; BGREWRITEAOF")
				awaitJobs(t, c)
				s.stop()
				if strings.Contains(s.Output(), `"error","`) || strings.Contains(s.Output(), "has no locks") != strings.HasPrefix(injection, "flock") {
					t.Error("want no error, and a warning only for a missing lock")
				}
			}
		})
	}
}

func TestAFolderWhoseSyncFailsStopsTheStart(t *testing.T) {
	dir := t.TempDir()
	if p := launchTampered(t, "fsync:error=EIO", []string{dir}, dir, always...); p.Wait() == 0 || !strings.Contains(p.Output(), "input/output error") {
		t.Error("want a failure that names the cause")
	}
}

func TestSigtermDuringALoadIsNoFailureAndChangesNothing(t *testing.T) {
	original := t.TempDir()
	s := start(t, original, "--appendonly", "yes")
	run(t, s.dial(), strings.Repeat("RPUSH list "+strings.Repeat("x", 100_000)+";", 200)+"SAVE")
	s.stop()
	for name, c := range map[string]struct{ slowFile, without, appendOnly string }{
		"snapshot":                 {"dump.rdb", "appendonlydir", "no"},
		"snapshot for a first log": {"dump.rdb", "appendonlydir", "yes"},
		"log":                      {incrementFile, "dump.rdb", "yes"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, original)
			must(t, os.RemoveAll(filepath.Join(dir, c.without)))
			before := contents(t, dir)
			path, _ := onlyFile(t, dir, c.slowFile)
			p := launchTampered(t, "pread64:delay_exit=100ms", []string{path}, dir, "--appendonly", c.appendOnly, "--save", "1 0")
			redistest.Eventually(t, "the load to begin", func() bool { return hasOpen(p, path) })
			must(t, p.Signal(syscall.SIGTERM))
			if code := p.Wait(); code != 0 || strings.Contains(p.Output(), "error") || strings.Contains(p.Output(), "ready for clients") {
				t.Errorf("the exit code is %d; want 0, no error and no clients", code)
			}
			if !maps.Equal(contents(t, dir), before) {
				t.Error("the folder has changed")
			}
		})
	}
}

func hasOpen(p *proctest.Process, path string) bool {
	descriptors, _ := filepath.Glob("/proc/" + strconv.Itoa(p.Pid) + "/fd/*")
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		return target == path
	})
}

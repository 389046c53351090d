package durability_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// unloadedFileReport returns the line in which a start has reported a file that it did not load.
func (s *server) unloadedFileReport() string {
	for line := range strings.Lines(s.Output()) {
		if strings.Contains(line, "KEYS MAY BE MISSING") {
			return line
		}
	}
	return ""
}

func (s *server) expectUnloadedFileReport(dir string) {
	s.t.Helper()
	for _, part := range []string{`"level":"error"`, filepath.Join(dir, "dump.rdb"), filepath.Join(dir, "appendonlydir")} {
		if !strings.Contains(s.unloadedFileReport(), part) {
			s.t.Errorf("the report %q lacks %s", s.unloadedFileReport(), part)
		}
	}
}

// backdate moves a folder's files into the past, so that no two runs share a tick of the file system's clock.
func backdate(t *testing.T, dir string) {
	for name := range contents(t, dir) {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, info.ModTime().Add(-time.Hour)))
	}
}

func TestALogSwitchedOffAndOnIsReportedAndLosesNoSnapshot(t *testing.T) {
	dir, saving := t.TempDir(), []string{"--save", "3600 1"}
	both := append([]string{"--appendonly", "yes"}, saving...)
	s := start(t, dir, always...)
	run(t, s.dial(), "SET k logged")
	s.stop()
	backdate(t, dir)

	s = start(t, dir, saving...)
	s.expectUnloadedFileReport(dir)
	run(t, s.dial(), "SET k saved")
	s.stop()

	s = start(t, dir, both...)
	s.expectUnloadedFileReport(dir)
	s.dial().Check(`"logged"`, "GET", "k")
	s.stop() // which replaces the snapshot

	kept, _ := onlyFile(t, dir, "dump.rdb.ignored-*")
	if !strings.Contains(s.unloadedFileReport(), kept) {
		t.Errorf("the report %q does not name %s", s.unloadedFileReport(), kept)
	}
	must(t, os.RemoveAll(filepath.Join(dir, "appendonlydir")))
	must(t, os.Rename(kept, filepath.Join(dir, "dump.rdb")))
	start(t, dir, both...).dial().Check(`"saved"`, "GET", "k")
}

func TestOrdinaryUseOfBothFilesIsNotReported(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	restart := func(appendOnly string) *server {
		t.Helper()
		backdate(t, dir)
		s := start(t, dir, "--appendonly", appendOnly, "--save", "3600 1")
		if s.unloadedFileReport() != "" {
			t.Fatal(s.unloadedFileReport())
		}
		return s
	}
	for _, commands := range []string{"INCR n", "PING", "INCR n; SAVE; INCR n", "INCR n; CONFIG SET appendonly no"} {
		s := restart("yes")
		run(t, s.dial(), commands)
		s.Crash()
		restart("yes").stop()
		s = restart("no")
		run(t, s.dial(), "SAVE")
		s.stop()
	}
}

func TestASnapshotThatRedisSavedAfterItsLogIsNotReported(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	fill(t, redistest.Dial(t, redistest.StartRedis(t, append([]string{"--dir", dir}, always...)...)))
	dir = copyOf(t, dir)
	backdate(t, filepath.Join(dir, "appendonlydir"))
	if report := start(t, dir, always...).unloadedFileReport(); report != "" {
		t.Error(report)
	}
}

func TestTheSingleFileOfRedis6IsDeletedOnceReplaced(t *testing.T) {
	for _, firstRun := range []string{"grapevine", "redis 7"} {
		t.Run(firstRun, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, "appendonly.aof"), redistest.Encode("SET", "k", "old"), 0o600))
			if firstRun == "redis 7" { // which makes the file the base of a log with a manifest
				redistest.StartRedis(t, append([]string{"--dir", dir}, always...)...)
				dir = copyOf(t, dir)
			}
			s := start(t, dir, always...)
			run(t, s.dial(), "BGREWRITEAOF")
			awaitJobs(t, s.dial())
			s.Crash()
			for name := range contents(t, dir) {
				if filepath.Base(name) == "appendonly.aof" {
					t.Errorf("%s is still there", name)
				}
			}
			start(t, dir, always...).dial().Check(`"old"`, "GET", "k")
		})
	}
}

func TestASnapshotThatDiffersOnlyInAStreamIsReported(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir, always...)
	run(t, s.dial(), "XADD s 1-1 f logged")
	s.stop()
	backdate(t, dir)
	s = start(t, dir)
	run(t, s.dial(), "XADD s 1-1 f saved; SAVE")
	s.stop()
	start(t, dir, always...).expectUnloadedFileReport(dir)
}

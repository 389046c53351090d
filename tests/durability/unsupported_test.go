package durability_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var skipping = []string{"--skip-unsupported", "yes"}

func TestWhatANodeCannotHoldStopsTheStartUnlessSkipped(t *testing.T) {
	for name, c := range map[string]struct {
		commands [][]string
		cause    string
	}{
		"a function": {
			[][]string{{"FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('f', function() end)"}},
			"functions are not supported",
		},
		"a high database": {
			[][]string{{"SELECT", "20"}, {"SET", "far", "1"}, {"SELECT", "0"}},
			`key "far": databases past the last are not supported \(database 20, and --databases is 16\)`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			source := redistest.Dial(t, redistest.StartRedis(t, slices.Concat([]string{"--dir", dir, "--databases", "32"}, always)...))
			run(t, source, "SET before 1")
			for _, args := range c.commands {
				if reply := source.Do(args...); reply.Type == '-' {
					t.Fatalf("%q: %s", args, reply)
				}
			}
			run(t, source, "SET after 2; SAVE")
			eachFormat(t, dir, func(t *testing.T, dir string, flags ...string) {
				pattern := "dump.rdb"
				if flags != nil {
					pattern = incrementFile
				}
				path, _ := onlyFile(t, dir, pattern)
				checkRefusedStart(t, dir, path, c.cause+".*--skip-unsupported yes", flags...)
				s := start(t, dir, slices.Concat(flags, skipping)...)
				s.dial().Check(`*["1" "2"]`, "MGET", "before", "after")
				if !strings.Contains(s.Output(), "skipped ") {
					t.Error("the log does not say that something was skipped")
				}
			})
		})
	}
}

func TestLoggedFieldDeadlinesAndModuleCommandsStopTheStartUnlessSkipped(t *testing.T) {
	t.Parallel()
	for logged, cause := range map[string]string{
		"HPEXPIREAT h 4102444800000 FIELDS 1 f": `key "h": deadlines on hash fields`,
		"JSON.SET doc $ {}":                     `key "doc": modules`,
	} {
		dir := t.TempDir()
		s := start(t, dir, always...)
		run(t, s.dial(), "HSET h f v")
		s.stop()
		path, log := onlyFile(t, dir, incrementFile)
		must(t, os.WriteFile(path, append(log, redistest.Encode(strings.Fields(logged)...)...), 0o600))
		checkRefusedStart(t, dir, path, cause+".*--skip-unsupported yes", always...)

		s = start(t, dir, slices.Concat(always, skipping)...)
		c := s.dial()
		run(t, c, "BGREWRITEAOF")
		awaitJobs(t, c)
		s.stop()
		start(t, dir, always...).dial().Check(`"v"`, "HGET", "h", "f")
	}
}

// folderWith returns a new folder with these files, by their relative paths.
func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func TestAVersionFromTheFutureStopsTheStart(t *testing.T) {
	for header, cause := range map[string]string{"REDIS0013": "RDB version 13", "VALKEY081": "version 81 of Valkey's format"} {
		dir := folderWith(t, map[string]string{"dump.rdb": header + "\xff"})
		checkRefusedStart(t, dir, filepath.Join(dir, "dump.rdb"), cause+".*copy the keys", skipping...)
	}
}

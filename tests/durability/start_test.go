package durability_test

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// checkRefusedStart checks that a node exits, names a file and an offset, and changes nothing.
func checkRefusedStart(t *testing.T, dir, path string, flags ...string) {
	t.Helper()
	before := contents(t, dir)
	p := launch(t, dir, flags...)
	if p.Wait() == 0 || !regexp.MustCompile(regexp.QuoteMeta(path)+`: .*offset \d+`).MatchString(p.Output()) {
		t.Errorf("want a failure that names %s and an offset", path)
	}
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the failed start changed the folder")
	}
}

func TestDamageStopsTheStartAndChangesNothing(t *testing.T) {
	original := t.TempDir()
	s := start(t, original, always...)
	c := s.dial()
	run(t, c, "SET first value; BGREWRITEAOF")
	awaitJobs(t, c)
	run(t, c, "SET second value; MULTI; INCR a; INCR b; EXEC; SET last value; SAVE")
	s.stop()

	for _, damage := range []struct{ name, file, from, to string }{
		{"snapshot's checksum", "dump.rdb", "value", "valve"},
		{"snapshot's version", "dump.rdb", "REDIS0010", "REDIS0099"},
		{"snapshot's type", "dump.rdb", "\x00\x05first", "\x63\x05first"},
		{"base's checksum", baseFile, "value", "valve"},
		{"log's framing", incrementFile, "$6\r\nsecond", "?6\r\nsecond"},
		{"log's length", incrementFile, "$6\r\nsecond", "$6000\r\nsecond"},
		{"log's command", incrementFile, "SET", "XYZ"},
		{"zeros inside the log", incrementFile, "MULTI\r\n", "\x00\x00\x00\x00\x00\x00\x00"},
	} {
		t.Run(damage.name, func(t *testing.T) {
			dir, flags := copyOf(t, original), always
			if damage.file == "dump.rdb" {
				flags = []string{"--save", "1 1"}
			}
			path, data := onlyFile(t, dir, damage.file)
			must(t, os.WriteFile(path, bytes.Replace(data, []byte(damage.from), []byte(damage.to), 1), 0o600))
			checkRefusedStart(t, dir, path, flags...)
		})
	}
}

func TestAStreamFromRedisStopsTheStart(t *testing.T) {
	dir := t.TempDir()
	run(t, redistest.Dial(t, redistest.StartRedis(t, append([]string{"--dir", dir}, always...)...)), "SET a 1; XADD s * f v; SET b 1; SAVE")
	snapshot, _ := onlyFile(t, dir, "dump.rdb")
	checkRefusedStart(t, dir, snapshot)
	log, _ := onlyFile(t, dir, incrementFile)
	checkRefusedStart(t, dir, log, always...)
}

func TestTwoNodesCannotPersistToOneFolder(t *testing.T) {
	const cause = "another node persists to this folder"
	dir := t.TempDir()
	first := start(t, dir, always...)
	run(t, first.dial(), "SET owner first")
	before := contents(t, dir)
	for _, flags := range [][]string{always, {"--save", "60 1"}} {
		if p := launch(t, dir, flags...); p.Wait() == 0 || !strings.Contains(p.Output(), cause) {
			t.Errorf("a second node with %q did not fail for the folder's lock", flags)
		}
	}

	second := start(t, dir)
	c := second.dial()
	if reply := c.Do("SAVE"); !strings.Contains(reply.Text, cause) {
		t.Errorf("SAVE: got %s", reply)
	}
	run(t, c, "CONFIG SET appendonly yes")
	redistest.Eventually(t, "writes to be refused", func() bool { return c.Do("DEL", "owner").IsError("MISCONF") })
	second.Crash()
	if !maps.Equal(contents(t, dir), before) {
		t.Error("a second node changed the folder")
	}
	first.Crash()
	start(t, dir, always...).dial().Check(`"first"`, "GET", "owner")
}

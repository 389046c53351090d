package durability_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// checkRefusedStart checks that a node exits, names a file, an offset and a cause, and changes nothing.
func checkRefusedStart(t *testing.T, dir, path, cause string, flags ...string) {
	t.Helper()
	before := contents(t, dir)
	p := launch(t, dir, flags...)
	if p.Wait() == 0 || !regexp.MustCompile(regexp.QuoteMeta(path)+`: .*offset \d+: .*`+cause).MatchString(p.Output()) {
		t.Errorf("want a failure that names %s, an offset and %s", path, cause)
	}
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the failed start changed the folder")
	}
}

func TestTwoNodesCannotPersistToOneFolder(t *testing.T) {
	const cause = "another node persists to this folder"
	dir := filepath.Join(t.TempDir(), "new", "folder")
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
	if reply := c.Do("SAVE"); !reply.IsError("ERR") || !strings.Contains(reply.Text, cause) {
		t.Errorf("SAVE: got %s", reply)
	}
	run(t, c, "CONFIG SET appendonly yes")
	redistest.Eventually(t, "writes to be refused", func() bool { return c.Do("DEL", "owner").IsError("MISCONF") })
	second.Crash()
	if !maps.Equal(contents(t, dir), before) {
		t.Error("a second node changed the folder")
	}
	first.Crash()
	first = start(t, dir, always...)
	first.dial().Check(`"first"`, "GET", "owner")

	c = start(t, dir).dial()
	if reply := c.Do("SAVE"); !strings.Contains(reply.Text, cause) {
		t.Errorf("SAVE: got %s", reply)
	}
	first.stop()
	c.Check("+OK", "SAVE")
}

//go:build linux

package shared

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
)

// The voter has missed a write, and its leader is gone. Only the next can tell it so.
func TestASaveWaitsOutAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 0)
	leader, behind, other := c.Leader(), c.Followers()[0], c.Followers()[1]
	behind.Crash()
	leader.Dial().Check("+OK", "SET", "k", "acknowledged")
	freeze(t, other)
	leader.Crash()
	behind.Start()
	saver := behind.Dial()
	saver.Send("SAVE")
	thaw(t, other)
	saver.Expect("+OK")
	dump, err := os.ReadFile(filepath.Join(behind.Dir, "dump.rdb"))
	if must(t, err); !strings.Contains(string(dump), "acknowledged") {
		t.Error("the backup lacks a write that was acknowledged before it")
	}
}

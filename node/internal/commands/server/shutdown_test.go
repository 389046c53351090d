package server_test

import (
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestNoScriptBeginsBetweenShutdownAndItsSnapshot(t *testing.T) {
	dir := t.TempDir()
	n := nodetest.Start(t, "dir", dir)
	c, other := n.Dial(), n.Dial()
	c.Check("+OK", "SET", "a", "1")
	// The push wakes the other client in the turn that runs SHUTDOWN.
	other.SendRaw(slices.Concat(redistest.Encode("BLPOP", "q", "0"), redistest.Encode("EVAL", "redis.call('SET', 'a', 2) while true do end", "0")))
	redistest.Eventually(t, "BLPOP", func() bool { return c.Do("INFO").InfoField("blocked_clients") == "1" })
	c.SendRaw(slices.Concat(redistest.Encode("RPUSH", "q", "x"), redistest.Encode("SHUTDOWN", "SAVE")))
	c.Expect(":1")
	other.Expect(`*["q" "x"]`)
	if c.ExpectClosed(); n.Close() != nil {
		t.Fatal(n.Close())
	}
	nodetest.Start(t, "dir", dir).Dial().Check(`"1"`, "GET", "a")
}

package server_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestNoScriptBeginsBetweenShutdownAndItsSnapshot(t *testing.T) {
	for range 10 {
		dir := t.TempDir()
		n := nodetest.Start(t, "dir", dir, "busy-reply-threshold", "10")
		c, other := n.Dial(), n.Dial()
		c.Check("+OK", "SET", "a", "1")
		// The push wakes the other client in the turn that runs SHUTDOWN.
		other.SendRaw(slices.Concat(redistest.Encode("BLPOP", "q", "0"), redistest.Encode("EVAL", "redis.call('SET', 'a', 2) while true do end", "0")))
		redistest.Eventually(t, "BLPOP", func() bool { return c.Do("INFO").InfoField("blocked_clients") == "1" })
		c.SendRaw(slices.Concat(redistest.Encode("RPUSH", "q", "x"), redistest.Encode("SHUTDOWN", "SAVE")))
		c.Expect(":1")
		reply, err := c.Read()
		if err == nil && strings.HasPrefix(reply.Text, "BUSY") {
			_ = n.Close() // on a busy machine the turn ended after the push, and the script came first
			continue
		}
		if !errors.Is(err, io.EOF) {
			t.Fatalf("SHUTDOWN gave %v, %v", reply, err)
		}
		other.Expect(`*["q" "x"]`)
		if err := n.Close(); err != nil {
			t.Fatal(err)
		}
		nodetest.Start(t, "dir", dir).Dial().Check(`"1"`, "GET", "a")
		return
	}
	t.Fatal("SHUTDOWN never ran in the turn of the push")
}

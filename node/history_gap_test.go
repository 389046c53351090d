package node_test

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
)

func TestAGapCoversWhatIsEvictedBeforeTheNextCall(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "history", "k", "history-bytes", "16kb").Dial()
	publish := func(messages int) {
		for range messages {
			c.Check(":0", "PUBLISH", "k", strings.Repeat("x", 100))
		}
	}
	start := c.Do("HISTORY", "$", "CHANNELS", "k").Items[0].Text
	publish(200)
	next := cursorAfterGap(t, c.Do("HISTORY", start, "CHANNELS", "k"))

	publish(10)
	if reply := c.Do("HISTORY", next, "CHANNELS", "k"); len(reply.Items) != 2 || len(reply.Items[1].Items) < 10 {
		t.Fatalf("going on while the buffer rolls gave %.200s", reply)
	}
	// Messages published after the gap are another matter.
	publish(200)
	cursorAfterGap(t, c.Do("HISTORY", next, "CHANNELS", "k"))
}

func TestACursorFromANodeWithOtherPatternsIsAGap(t *testing.T) {
	t.Parallel()
	a := nodetest.Start(t, "name", "a", "history", "k,other")
	b := nodetest.Start(t, "name", "b", "history", "other", "join", a.MeshAddr())
	cursor := b.Dial().Do("HISTORY", "$", "CHANNELS", "other").Items[0].Text
	c := a.Dial()
	if reply := c.Do("HISTORY", cursorAfterGap(t, c.Do("HISTORY", cursor, "CHANNELS", "k")), "CHANNELS", "k"); reply.Type != '*' {
		t.Fatalf("going on gave %s", reply)
	}
}

func TestMeshEventsAreNeverKept(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "history", "*").Dial()
	if reply := c.Do("HISTORY", "0", "CHANNELS", "__grapevine__:events"); !reply.IsError("ERR channel '__grapevine__:events' is not kept") {
		t.Fatalf("got %s", reply)
	}
}

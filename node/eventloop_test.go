package node_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// It counts the process's goroutines, so it does not run beside other tests.
func TestIdleSubscribersHaveAGoroutineOnlyWithoutTheEventLoop(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH == "386" {
		t.Skip("this system has no event loop")
	}
	const subscribers = 300
	for _, loop := range []string{"yes", "no"} {
		t.Run(loop, func(t *testing.T) {
			n := nodetest.Start(t, "event-loop", loop)
			before := runtime.NumGoroutine()
			for range subscribers {
				nodetest.Subscriber(t, n, "SUBSCRIBE c")
			}
			redistest.Eventually(t, "the number of goroutines", func() bool {
				added := runtime.NumGoroutine() - before
				return loop == "yes" && added < subscribers/10 || loop == "no" && added > subscribers/10*9
			})
		})
	}
}

func TestNodesOnEitherTransportMesh(t *testing.T) {
	t.Parallel()
	a := nodetest.Start(t, "event-loop", "yes", "cluster-key", "one-key-for-both-of-them")
	b := nodetest.Start(t, "event-loop", "no", "cluster-key", "one-key-for-both-of-them", "join", a.MeshAddr())
	subscribers := []*redistest.Client{nodetest.Subscriber(t, a, "SUBSCRIBE c"), nodetest.Subscriber(t, b, "SUBSCRIBE c")}
	payload := strings.Repeat("x", 1<<20)
	for _, n := range []*nodetest.Node{a, b} {
		publisher := n.Dial()
		redistest.Eventually(t, "the link", func() bool { return publisher.Do("PUBSUB", "NUMSUB", "c").String() == `*["c" :2]` })
		publisher.Check(":2", "PUBLISH", "c", payload)
		for _, c := range subscribers {
			if got := c.Next().Items[2].Text; got != payload {
				t.Fatalf("got %d bytes", len(got))
			}
		}
	}
}

// A pipeline's publishes skip the checks that the first has passed, so each must meet those that depend on it.
func TestEveryPublishOfAPipelineIsCheckedAndCounted(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "max-channel-len", "32", "user", "default on nopass +@all ~* &ok* &__grapevine__:*")
	subscriber, c := nodetest.Subscriber(t, n, "SUBSCRIBE ok"), n.Dial()
	var input []byte
	var want []string
	for i, other := range []struct {
		args  []string
		reply string
	}{
		{[]string{"PUBLISH", "denied", "m"}, "-NOPERM"},
		{[]string{"PUBLISH", "__grapevine__:events", "m"}, "-ERR channel '__grapevine__:events' is reserved"},
		{[]string{"PUBLISH", "ok" + strings.Repeat("k", 31), "m"}, "-ERR"},
		{[]string{"PUBLISH", "ok"}, "-ERR wrong number"},
		{[]string{"SPUBLISH", "ok", "m"}, ":0"},
		{[]string{"LPUSHX", "ok", "m"}, ":0"},
	} {
		ordinary := redistest.Encode("PUBLISH", "ok", fmt.Sprint(i))
		input = slices.Concat(input, bytes.Repeat(ordinary, 3), redistest.Encode(other.args...))
		want = append(want, ":1", ":1", ":1", other.reply)
	}
	ordinary := redistest.Encode("PUBLISH", "ok", "6")
	c.SendRaw(slices.Concat(input, ordinary, ordinary, ordinary[:len(ordinary)-4]))
	for i, start := range append(want, ":1", ":1") {
		if got := c.Next().String(); !strings.HasPrefix(got, start) {
			t.Fatalf("reply %d is %s, want %s", i, got, start)
		}
	}
	c.SendRaw(slices.Concat(ordinary[len(ordinary)-4:], []byte("*3\r\n$7\r\nPUBLISH\r\n$x\r\n")))
	c.Expect(":1", "-ERR Protocol error: invalid bulk length")
	for i := range 21 {
		subscriber.Expect(fmt.Sprintf(`*["message" "ok" "%d"]`, i/3))
	}
	stats := n.Dial().Do("INFO", "commandstats").InfoField("cmdstat_publish")
	if !strings.HasPrefix(stats, "calls=23,") || !strings.HasSuffix(stats, "rejected_calls=2,failed_calls=2") {
		t.Errorf("cmdstat_publish is %s", stats)
	}
}

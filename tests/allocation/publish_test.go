// Package allocation counts what the path of a message allocates, with the nodes inside the test's process.
// It imports no client library, so that it is quick to build a second time, without the race detector.
package allocation

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	loadBatch   = 1000
	loadChannel = "user:7:x"
)

var loadPayload = strings.Repeat("x", 100)

// publishLoad returns a function that publishes one batch and reads every reply
// and delivery, without allocating. Each subscriber has one subscription that matches.
func publishLoad(t testing.TB, from *nodetest.Node, subscribers ...*redistest.Client) func() {
	t.Helper()
	publisher := redistest.Dial(t, from.Addr())
	reply := fmt.Sprint(":", len(subscribers))
	publisher.Check(reply, "PUBLISH", loadChannel, loadPayload)
	owed := map[*redistest.Client][]byte{publisher: make([]byte, loadBatch*len(reply+"\r\n"))}
	for _, c := range subscribers {
		var fields []string
		for _, item := range c.Next().Items {
			fields = append(fields, item.Text)
		}
		owed[c] = make([]byte, loadBatch*len(redistest.Encode(fields...)))
	}
	batch := bytes.Repeat(redistest.Encode("PUBLISH", loadChannel, loadPayload), loadBatch)
	return func() {
		publisher.SendRaw(batch)
		for c, room := range owed {
			_ = c.Socket.SetReadDeadline(time.Now().Add(redistest.Patience))
			if _, err := io.ReadFull(c.Socket, room); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestPublishingAllocatesNothingPerMessage(t *testing.T) {
	t.Run("plain", func(t *testing.T) { checkAllocations(t) })
	t.Run("beside kept channels", func(t *testing.T) { checkAllocations(t, "history", "*.kept") })
	t.Run("with a cluster key", func(t *testing.T) { checkAllocations(t, "cluster-key", "a-key-for-this-test") })
}

func checkAllocations(t *testing.T, settings ...string) {
	nodes := nodetest.Cluster(t, 2, append(settings, "replay-bytes", "1mb")...)
	var subscribers []*redistest.Client
	for _, n := range nodes {
		subscribers = append(subscribers,
			nodetest.Subscriber(t, n, "SUBSCRIBE "+loadChannel),
			nodetest.Subscriber(t, n, "HELLO 3", "SUBSCRIBE "+loadChannel),
			nodetest.Subscriber(t, n, "PSUBSCRIBE user:?:*"))
	}
	publishBatch := publishLoad(t, nodes[0], subscribers...)
	for range 20 { // fills the pools and the replay log
		publishBatch()
	}
	allocs := testing.AllocsPerRun(30, publishBatch)
	t.Logf("%v allocations for %d messages", allocs, loadBatch)
	if allocs > maxBatchAllocations {
		t.Errorf("want at most %d", maxBatchAllocations)
	}
}

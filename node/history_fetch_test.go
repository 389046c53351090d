package node_test

import (
	"context"
	"io"
	"iter"
	"net/netip"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// slowHistoryPeer keeps the channel k, and leaves a fetch unanswered until resumed is closed.
type slowHistoryPeer struct{ resumed chan struct{} }

func (p slowHistoryPeer) ServeFetch(io.ReadWriter) error {
	<-p.resumed
	return nil
}

func (slowHistoryPeer) Patterns() []string            { return []string{"k"} }
func (slowHistoryPeer) Keep(_, _ uint64, _, _ []byte) {}
func (slowHistoryPeer) Linked(_, _ uint64)            {}
func (slowHistoryPeer) Left(uint64)                   {}
func (slowHistoryPeer) Lost(uint64)                   {}
func (slowHistoryPeer) Evict()                        {}
func (slowHistoryPeer) Deliver(gossip.Message)        {}
func (slowHistoryPeer) Report(gossip.Event)           {}
func (slowHistoryPeer) Congested() bool               { return false }
func (slowHistoryPeer) Settle() gossip.Flusher        { return nil }
func (slowHistoryPeer) Interest() iter.Seq2[gossip.Topic, int] {
	return func(func(gossip.Topic, int) bool) {}
}

// joinSlowHistoryPeer makes a node fetch from a new peer until resume is called.
func joinSlowHistoryPeer(t *testing.T, n *nodetest.Node) (resume func()) {
	peer := slowHistoryPeer{make(chan struct{})}
	mesh, err := gossip.New(gossip.Config{
		Name: "slow", ClusterName: "grapevine", Bind: netip.MustParseAddrPort("127.0.0.1:0"), Join: []string{n.MeshAddr()},
		LinkTimeout: time.Minute, ReplayBytes: 1 << 20, ReplayAge: time.Minute, History: peer, Logger: zap.NewNop(),
	}, peer)
	if err != nil {
		t.Fatal(err)
	}
	resume = sync.OnceFunc(func() { close(peer.resumed) })
	t.Cleanup(func() {
		resume()
		mesh.Leave(context.Background())
		mesh.Close()
	})
	if err := mesh.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	return resume
}

func TestHistoryBlockTimesOutDuringAFetch(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "k", "link-timeout", "1m")
	c := n.Dial()
	fetching := func() bool {
		c.Do("MULTI")
		askHistory(c, "$", "CHANNELS k")
		return c.Do("EXEC").Items[0].IsError("LOADING")
	}
	cursor := checkHistoryPage(t, askHistory(c, "$", "CHANNELS k"))
	c.Check(":0", "PUBLISH", "k", "before")
	resume := joinSlowHistoryPeer(t, n)
	redistest.Eventually(t, "a fetch", fetching)

	cursor = checkHistoryPage(t, askHistory(c, cursor, "BLOCK 10 CHANNELS k"))
	now := checkHistoryPage(t, askHistory(c, "$", "BLOCK 10 CHANNELS k"))
	if !fetching() {
		t.Fatal("the calls waited for the fetch to end")
	}

	// Neither cursor has passed a message.
	c.Check(":0", "PUBLISH", "k", "during")
	reader := n.Dial()
	reader.Send("HISTORY", now, "BLOCK", "0", "CHANNELS", "k")
	awaitBlockedClients(t, c, 1)
	resume()
	checkHistoryPage(t, reader.Next(), "k=during")
	checkHistoryPage(t, askHistory(c, cursor, "CHANNELS k"), "k=before", "k=during")
}

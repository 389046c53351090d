package gossip

import (
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// entries encodes topics of one kind with a subscriber each.
func entries(kind uint8, names ...string) (stream []byte) {
	for _, name := range names {
		stream = wire.AppendInterest(stream, kind, name, 1)
	}
	return stream
}

var ready = frame(wire.TypeReady, nil, 0, 0, 0)

// reopen replaces a lone link, and feeds the new one a stream.
func reopen(t *testing.T, old *link, stream ...[]byte) *link {
	t.Helper()
	m := old.mesh
	near, far := net.Pipe()
	m.workers.Go(func() { _, _ = io.Copy(io.Discard, far) })
	m.Lock()
	m.openLinkLocked(old.peer, near, linkTerms{generation: old.generation + 1})
	l := old.peer.link
	m.Unlock()
	m.await(t.Context(), func() bool { return l.readySent })
	if err := feed(l, slices.Concat(stream...), 7); err != nil {
		t.Fatal(err)
	}
	return l
}

func checkInterest(t *testing.T, m *Mesh, want ...Topic) {
	t.Helper()
	m.Lock()
	defer m.Unlock()
	got, wanted, patterns := map[Topic]int{}, map[Topic]int{}, 0
	for kind := Channel; kind <= Pattern; kind++ {
		for name := range m.TopicsLocked(kind) {
			got[Topic{kind, name}] = m.SubscribersLocked(kind, []byte(name))
		}
	}
	for _, topic := range want {
		if wanted[topic] = 1; topic.Kind == Pattern {
			patterns++
		}
	}
	if !maps.Equal(got, wanted) || m.PatternsLocked() != patterns {
		t.Errorf("peers want %v with %d patterns, not %v", got, m.PatternsLocked(), wanted)
	}
}

func TestANewTableReplacesTheOldOne(t *testing.T) {
	l, _ := loneLink(t)
	l = reopen(t, l, entries(wire.KindChannel, "stale", "both"), entries(wire.KindPattern, "stale*"), ready)
	l = reopen(t, l, entries(wire.KindChannel, "half"))
	// Until a table is whole, a member's earlier subscriptions stand.
	checkInterest(t, l.mesh, Topic{Channel, "stale"}, Topic{Channel, "both"}, Topic{Pattern, "stale*"}, Topic{Channel, "half"})
	reopen(t, l, entries(wire.KindChannel, "both", "new"), ready)
	checkInterest(t, l.mesh, Topic{Channel, "both"}, Topic{Channel, "new"})
}

func TestHalfATableFromAFailedPeerDoesNotCount(t *testing.T) {
	l, _ := loneLink(t)
	m := l.mesh
	l = reopen(t, l, entries(wire.KindChannel, "old"), ready)
	m.Lock()
	l.close(errStalled)
	m.stopCountingLocked(l.peer, failed)
	m.Unlock()
	l = reopen(t, l, entries(wire.KindChannel, "half"), entries(wire.KindPattern, "half*"))
	m.Lock()
	l.close(errStalled)
	m.Unlock()
	checkInterest(t, m)
}

func TestKeptPatternsCountOnlyWithSubscribers(t *testing.T) {
	l, _ := loneLink(t)
	l = reopen(t, l, entries(wire.KindPattern, "both*", "read*"), entries(wire.KindKept, "both*", "kept*"), ready)
	checkInterest(t, l.mesh, Topic{Pattern, "both*"}, Topic{Pattern, "read*"})
	if err := feed(l, wire.AppendInterest(nil, wire.KindPattern, "both*", 0), 7); err != nil {
		t.Fatal(err)
	}
	checkInterest(t, l.mesh, Topic{Pattern, "read*"})
	reopen(t, l, entries(wire.KindPattern, "kept*"), entries(wire.KindKept, "other*"), ready)
	checkInterest(t, l.mesh, Topic{Pattern, "kept*"})
}

func TestATopicWithTooLongANameIsNotAnnounced(t *testing.T) {
	l, _ := openLink(t)
	l.mesh.SetInterestLocked(Topic{Channel, strings.Repeat("x", MaxTopicName+1)}, 1)
	if l.out.Len() > 0 || l.mesh.ConfirmedLocked() != l.mesh.VersionLocked() {
		t.Error("it was sent, or waits for the peer")
	}
	if l.mesh.SetInterestLocked(Topic{Channel, strings.Repeat("x", MaxTopicName)}, 1); l.out.Len() < MaxTopicName {
		t.Error("the longest legal name was not sent")
	}
}

func TestHeartbeatsLeaveTheAckCounterAlone(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, _ := c.pair(t)
		acksAfter := func(d time.Duration) (acks uint64) {
			time.Sleep(d)
			a.locked(func() { acks = a.mesh.AcksLocked() })
			return acks
		}
		if before := acksAfter(0); acksAfter(5*simTimeout) != before {
			t.Error("it changed on an idle link")
		}
	})
}

func TestTheInterestTableAgreesWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var table interestTable
	var tables [4]*peerTable
	var model [4]map[string]int
	for step := range 20000 {
		i, name := random.IntN(len(tables)), strconv.Itoa(random.IntN(12))
		switch roll := random.IntN(100); {
		case tables[i] == nil:
			tables[i], model[i] = newPeerTable(new(peer), false), map[string]int{}
		case roll < 3:
			table.drop(tables[i])
			tables[i], model[i] = nil, nil
		case roll < 30:
			table.removeDropped(Pattern, name, table.find(Pattern, []byte(name)))
		default:
			model[i][name] = random.IntN(3)
			table.set(tables[i], Pattern, []byte(name), uint32(model[i][name]))
		}
		want := map[string]int{}
		for _, counts := range model {
			for name, subscribers := range counts {
				if subscribers > 0 {
					want[name] += subscribers
				}
			}
		}
		if got := table.find(Pattern, []byte(name)).total(); got != want[name] {
			t.Fatalf("step %d: %d subscribers, want %d", step, got, want[name])
		}
		if random.IntN(4) == 0 && table.patternCount.total() != len(want) {
			t.Fatalf("step %d: %d patterns, want %d", step, table.patternCount.total(), len(want))
		}
	}
}

func BenchmarkApplyATable(b *testing.B) {
	const topics = 1 << 20
	var stream []byte
	for i := range topics {
		stream = wire.AppendInterest(stream, wire.KindChannel, "channel:"+strconv.Itoa(i), 1)
	}
	liveBytes := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := liveBytes()
	for b.Loop() {
		l, _ := loneLink(b)
		if err := feed(l, stream, maxRead); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*topics), "ns/topic")
	b.ReportMetric((liveBytes()-before)/float64(b.N*topics), "B/topic")
	runtime.KeepAlive(stream)
}

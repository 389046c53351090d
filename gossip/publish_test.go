package gossip

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// batchSize is the number of messages in one hold of the lock.
const batchSize = 64

// openLink returns a live link whose peer wants news, with its mesh locked.
func openLink(tb testing.TB) (*link, *countingHost) {
	tb.Helper()
	l, host := loneLink(tb)
	if err := feed(l, opening, len(opening)); err != nil {
		tb.Fatal(err)
	}
	l.mesh.Lock()
	tb.Cleanup(l.mesh.Unlock)
	return l, host
}

// publisher returns a function that publishes a batch, encodes it for the peer
// and takes the peer's ack. It leaves the socket out.
func publisher(tb testing.TB, channel string, grouped bool) (batch func(), m *Mesh) {
	l, _ := openLink(tb)
	m, msg := l.mesh, Message{Channel: []byte(channel), Payload: noise[:64]}
	return func() {
		m.lock.(*ownLock).Reset()
		if grouped {
			m.BeginLocked()
		}
		for range batchSize {
			m.PublishLocked(msg)
		}
		if grouped {
			m.CommitLocked()
		}
		for l.encodeFrames(); !l.live; {
			l.encodeFrames()
		}
		l.out.Reset()
		_ = l.acknowledged(m.HeadLocked(), 1, 0, 0)
	}, m
}

// recipient returns a function that encodes a batch of records and receives it.
func recipient(tb testing.TB) (batch func(), host *countingHost) {
	l, host := openLink(tb)
	var frames []byte
	return func() {
		frames = frames[:0]
		for i := range uint64(batchSize) {
			frames = wire.AppendFrame(frames, wire.TypeRecord, aMessage, l.peer.received+1+i)
		}
		l.mesh.lock.(*ownLock).Reset()
		for rest := frames; len(rest) > 0; {
			n, _, err := l.receive(rest)
			if err != nil {
				tb.Fatal(err)
			}
			rest = rest[n:]
		}
	}, host
}

func TestPublishingAndReceivingDoNotAllocate(t *testing.T) {
	const runs = 1000 // enough to fill the log, after which it reuses its memory
	single, singles := publisher(t, news.Name, false)
	grouped, groups := publisher(t, news.Name, true)
	receive, host := recipient(t)
	for name, batch := range map[string]func(){"publish": single, "publish a group": grouped, "receive": receive} {
		for range runs {
			batch()
		}
		// Under the race detector, sync.Pool drops items at random, which allocates.
		if allocations := testing.AllocsPerRun(runs-1, batch); allocations > 0 && !raceDetector {
			t.Errorf("%s: %v allocations for %d messages", name, allocations, batchSize)
		}
	}
	if want := 2 * runs * batchSize; int(singles.stats.MessagesSent) != want || int(groups.stats.MessagesSent) != want || host.messages != want {
		t.Errorf("sent %d and %d, received %d, want %d", singles.stats.MessagesSent, groups.stats.MessagesSent, host.messages, want)
	}
}

func benchmarkBatches(b *testing.B, batch func()) {
	b.ReportAllocs()
	for b.Loop() {
		batch()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchSize), "ns/message")
}

func BenchmarkPublish(b *testing.B) {
	for _, bench := range []struct {
		name, channel string
		grouped       bool
	}{{"unwanted", "other", false}, {"wanted", news.Name, false}, {"grouped", news.Name, true}} {
		b.Run(bench.name, func(b *testing.B) {
			batch, _ := publisher(b, bench.channel, bench.grouped)
			benchmarkBatches(b, batch)
		})
	}
}

func BenchmarkReceive(b *testing.B) {
	batch, _ := recipient(b)
	benchmarkBatches(b, batch)
}

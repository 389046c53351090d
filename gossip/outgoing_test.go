package gossip

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestALargeRecordIsHeldOnceByEachSide(t *testing.T) {
	const messages, size = 40, 1 << 20
	l, _ := openLink(t)
	m := l.mesh
	sending := allocatedBy(func() {
		m.BeginLocked()
		m.ReserveLocked(messages * size)
		for i := range messages {
			m.PublishLocked(Message{Channel: []byte([]string{news.Name, "other"}[i%2]), Payload: noise[:size]})
		}
		m.CommitLocked()
		for !l.live {
			l.encodeFrames()
			l.out.Reset()
		}
	})
	// Under the race detector, sync.Pool drops the chunks of output at random.
	if sending > messages*size*9/8 && !raceDetector || m.stats.MessagesSent != messages/2 {
		t.Errorf("sending %d messages took %d bytes", m.stats.MessagesSent, sending)
	}

	l, host := openLink(t)
	record := slices.Repeat(wire.AppendMessage(nil, wire.KindChannel, []byte(news.Name), noise[:size]), messages)
	receiving := allocatedBy(func() {
		for len(record) > wire.MaxData {
			_ = l.apply(&wire.Frame{Type: wire.TypePart, Data: record[:wire.MaxData]})
			record = record[wire.MaxData:]
		}
		_ = l.receiveRecord(1, record)
	})
	if receiving > messages*size*7/4 || host.messages != messages {
		t.Errorf("receiving %d messages took %d bytes", host.messages, receiving)
	}
}

func TestASubscriptionMadeDuringTheSelectionGetsAllOfARecordOrNone(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const messages = 3000
		a, b := c.pair(t)
		// The selection takes many holds, and the subscription arrives among them.
		a.locked(func() { a.lock.holdTime = 100 * time.Microsecond })
		confirmed := b.subscribe(news, 1)
		a.publish(slices.Repeat([]draft{{news, 1}}, messages)...)
		<-confirmed
		a.locked(func() { a.lock.holdTime = 0 })
		time.Sleep(time.Second)
		if got := b.count(); got != 0 && got != messages {
			t.Errorf("it got %d of the %d messages", got, messages)
		}
	})
}

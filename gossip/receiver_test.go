package gossip

import (
	"errors"
	"io"
	"iter"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// countingHost wants news, and counts what it gets. The mesh's lock guards it.
type countingHost struct{ messages, bytes int }

func (h *countingHost) Deliver(m Message) {
	h.messages++
	h.bytes += len(m.Channel) + len(m.Payload)
}

func (*countingHost) Interest() iter.Seq2[Topic, int] {
	return func(yield func(Topic, int) bool) { yield(news, 1) }
}

func (*countingHost) Report(Event)    {}
func (*countingHost) Congested() bool { return false }
func (*countingHost) Settle() Flusher { return nil }

var loopback = netip.MustParseAddrPort("127.0.0.1:0")

// loneLink returns a link of a mesh that was never started, for the caller to
// feed. Its output is discarded.
func loneLink(tb testing.TB) (*link, *countingHost) {
	tb.Helper()
	host := new(countingHost)
	config := testConfig("a", loopback)
	config.ReplayBytes = 1 << 20
	m, err := New(config, host)
	if err != nil {
		tb.Fatal(err)
	}
	near, far := net.Pipe()
	m.workers.Go(func() { _, _ = io.Copy(io.Discard, far) })
	tb.Cleanup(m.Close)
	m.Lock()
	p := &peer{boot: 1, name: "b"}
	m.peers[p.boot] = p
	m.openLinkLocked(p, near, linkTerms{generation: 1, takesPresence: true})
	l := p.link
	m.Unlock()
	for sent := false; !sent; runtime.Gosched() {
		m.Lock()
		sent = l.readySent
		m.Unlock()
	}
	return l, host
}

func frame(t wire.Type, data []byte, numbers ...uint64) []byte {
	return wire.AppendFrame(nil, t, data, numbers...)
}

var (
	aMessage = wire.AppendMessage(nil, wire.KindChannel, []byte(news.Name), noise[:64])
	opening  = slices.Concat(
		wire.AppendInterest(nil, wire.KindChannel, news.Name, 1),
		frame(wire.TypeReady, nil, 0, 0, 0), frame(wire.TypeSkip, nil, 0, 0))
)

// feed passes a stream to a link in reads of the given size, as its reader does.
func feed(l *link, stream []byte, readSize int) (err error) {
	for start, end, more := 0, 0, false; (more || end < len(stream)) && err == nil; {
		if !more {
			end = min(end+readSize, len(stream))
		}
		l.mesh.Lock()
		var n int
		if n, more, err = l.receive(stream[start:end]); err != nil {
			l.close(err)
		}
		l.mesh.Unlock()
		start += n
	}
	return err
}

func TestFramesOutOfTurnEndALinkAndDeliverNothing(t *testing.T) {
	for name, stream := range map[string][]byte{
		"a record before the table":  frame(wire.TypeRecord, aMessage, 1),
		"a record before a position": slices.Concat(frame(wire.TypeReady, nil, 0, 0, 0), frame(wire.TypeRecord, aMessage, 1)),
		"a position in the future":   frame(wire.TypeReady, nil, 1, 9, 0),
		"a second table":             slices.Concat(opening, opening),
		"an old record":              slices.Concat(opening, frame(wire.TypeMark, nil, 5, 1, 1), frame(wire.TypeRecord, aMessage, 5)),
		"a record with a bad end":    slices.Concat(opening, frame(wire.TypeRecord, slices.Concat(aMessage, aMessage[:9]), 1)),
		"a user without a key":       frame(wire.TypePresence, []byte{1, 0, 0, 0}),
		"an ack of nothing":          slices.Concat(opening, frame(wire.TypeAck, nil, 9, 1, 0, 0)),
	} {
		l, host := loneLink(t)
		if err := feed(l, stream, 7); !errors.Is(err, wire.ErrMalformed) || host.messages > 0 {
			t.Errorf("%s gave %v and %d messages", name, err, host.messages)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(slices.Concat(opening, frame(wire.TypeRecord, aMessage, 1), frame(wire.TypeGoodbye, nil, 1)), uint8(0))
	f.Add(slices.Concat(opening, frame(wire.TypePart, aMessage[:5]), frame(wire.TypeRecord, aMessage[5:], 2), frame(wire.TypePace, nil)), uint8(6))
	f.Add(slices.Concat(wire.AppendInterest(nil, wire.KindPattern, "n[a-e]*", 2), frame(wire.TypeReady, nil, 1, 1, 5),
		frame(wire.TypeSkip, nil, 3, 1), frame(wire.TypeMark, nil, 4, 1, 1), frame(wire.TypeAck, nil, 2, 1, 9, 1), frame(wire.TypeResume, nil, 1)), uint8(30))
	f.Add(slices.Concat(wire.AppendPresence(nil, true, wire.PresenceKey("room", "one"), []byte("1")), opening,
		wire.AppendPresence(nil, false, wire.PresenceKey("room", "one"), nil)), uint8(3))
	f.Fuzz(func(t *testing.T, stream []byte, readSize uint8) {
		var outcomes [2]countingHost
		for i, size := range []int{len(stream), 1 + int(readSize)} {
			l, host := loneLink(t)
			l.mesh.Lock()
			for range 3 {
				l.mesh.PublishLocked(Message{Channel: []byte(news.Name)})
			}
			l.mesh.Unlock()
			if err := feed(l, stream, size); err != nil && !errors.Is(err, wire.ErrMalformed) && !errors.Is(err, errGoodbye) {
				t.Errorf("unexpected error %v", err)
			}
			outcomes[i] = *host
		}
		if outcomes[0] != outcomes[1] || outcomes[0].bytes > len(stream) {
			t.Errorf("%d bytes delivered %+v in one read and %+v in several", len(stream), outcomes[0], outcomes[1])
		}
	})
}

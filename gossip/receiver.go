package gossip

import (
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// receiver is the half of a link that takes in the peer's interest and messages.
type receiver struct {
	partial  []byte // the parts of a record, until it is whole
	consumed uint64 // bytes of whole frames
	arrived  uint64 // those, and the start of the next frame
	applied  uint64 // the peer's interest version

	keeps []string          // the patterns that the peer keeps, sorted
	paths map[string]string // of its own links

	owesAck     bool
	echo        uint64 // the clock of the mark that the ack answers
	owedResumes uint64
}

// receive applies the whole frames in data and returns their size.
func (l *link) receive(data []byte) (consumed int, err error) {
	l.mesh.stats.BytesReceived += l.consumed + uint64(len(data)) - l.arrived
	l.arrived = l.consumed + uint64(len(data))
	var frame wire.Frame
	for err == nil {
		var size int
		if size, err = frame.Decode(data[consumed:]); size == 0 {
			break
		}
		consumed += size
		err = l.apply(&frame)
	}
	l.consumed += uint64(consumed)
	// The peer acks with every heartbeat. Bytes that bring no ack mean that its
	// acks are queued behind them on a slow path, not that ours are being lost.
	if now := l.mesh.nowLocked(); now-l.ackAt > l.mesh.config.LinkTimeout/2 {
		l.progressAt = now
	}
	return consumed, err
}

func (l *link) apply(f *wire.Frame) error {
	p, n := l.peer, &f.Numbers
	if f.Type != wire.TypeInterest && l.started == (f.Type == wire.TypeReady) {
		return fmt.Errorf("%w: a frame of type %d is out of place", wire.ErrMalformed, f.Type)
	}
	switch f.Type {
	case wire.TypeRecord:
		return l.receiveRecord(n[0], f.Data)
	case wire.TypePart:
		if len(l.partial) > wire.MaxRecord-2*wire.MaxData {
			return fmt.Errorf("%w: a record exceeds %d bytes", wire.ErrMalformed, wire.MaxRecord)
		}
		l.partial = appendDoubling(l.partial, f.Data)
	case wire.TypeInterest:
		return l.receiveInterest(f.Data)
	case wire.TypeReady:
		l.endTable()
		return l.start(n[0] != 0, n[1], time.Duration(n[2]))
	case wire.TypeSkip:
		var skipped uint64
		if n[0] > p.received {
			skipped = n[0]
		}
		l.mesh.keeper.Linked(uint64(p.boot), skipped)
		p.received, p.positioned = max(p.received, n[0]), true
		if n[1] != 0 {
			l.mesh.reportGapLocked(p, ReasonOverrun)
		}
	case wire.TypeMark:
		p.received = max(p.received, n[0])
		l.applied, l.echo, l.owesAck = n[1], n[2], true
		l.markDirty()
	case wire.TypeAck:
		return l.acknowledged(n[0], n[1], n[2], time.Duration(n[3]))
	case wire.TypePace:
		l.owedResumes++
		l.markDirty()
	case wire.TypeResume:
		l.unansweredPaces -= min(n[0], l.unansweredPaces)
		l.markDirty()
	case wire.TypePaths:
		return l.receivePaths(f.Data)
	case wire.TypeGoodbye:
		p.received = max(p.received, n[0])
		l.mesh.peerLeftLocked(p)
		return errGoodbye
	}
	return nil
}

func (l *link) receiveRecord(seq uint64, record []byte) error {
	m, p := l.mesh, l.peer
	if !p.positioned || seq <= p.received {
		return fmt.Errorf("%w: record %d follows position %d", wire.ErrMalformed, seq, p.received)
	}
	if len(l.partial) > 0 {
		record = appendDoubling(l.partial, record)
		l.partial = reusable(record)
	}
	for first := true; len(record) > 0; first = false {
		kind, channel, payload, rest, err := wire.CutMessage(record)
		if err == nil && first {
			err = wire.CheckMessages(rest) // nothing is delivered from a bad record
		}
		if err != nil {
			return err
		}
		m.stats.MessagesReceived++
		m.keepLocked(p.boot, seq, Kind(kind), channel, payload)
		m.host.Deliver(Message{Kind(kind), channel, payload})
		record = rest
	}
	p.received = seq
	return nil
}

// appendDoubling copies a large record far less often than append, which grows by a quarter.
func appendDoubling(to, data []byte) []byte {
	if need := len(to) + len(data); need > cap(to) {
		to = append(make([]byte, 0, max(need, 2*len(to))), to...)
	}
	return append(to, data...)
}

func (l *link) receiveInterest(data []byte) error {
	entry, err := wire.DecodeInterest(data)
	switch {
	case err != nil:
	case entry.Kind == wire.KindKept && l.started:
		err = fmt.Errorf("%w: a kept pattern after the table", wire.ErrMalformed)
	case entry.Kind == wire.KindKept:
		l.keeps = append(l.keeps, string(entry.Name))
	default:
		// The opening table too is applied as it comes, which keeps each hold of the lock short.
		l.mesh.interest.set(l.peer, Kind(entry.Kind), entry.Name, int(entry.Count))
	}
	return err
}

// endTable drops what the peer was last known to want and has not repeated.
func (l *link) endTable() {
	m := l.mesh
	m.interest.dropStale(l.peer)
	for _, pattern := range l.keeps {
		m.interest.keep(l.peer, pattern)
	}
	l.compareKeeps()
	m.peerJoinedLocked(l.peer)
}

func (l *link) sealReceiver() {
	if l.owesAck {
		l.send(wire.TypeAck, nil, l.peer.received, l.applied, l.arrived, l.echo)
		l.owesAck, l.echo = false, 0
	}
	if l.owedResumes > 0 && !l.mesh.host.Congested() {
		l.send(wire.TypeResume, nil, l.owedResumes)
		l.owedResumes = 0
	}
}

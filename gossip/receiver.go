package gossip

import (
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// compileWork is the work, for the time budget, of compiling one byte of a pattern.
const compileWork = 64

// receiver is the part of a link that takes in the peer's interest and messages.
type receiver struct {
	table     *peerTable     // what the peer has said on this link
	peerReady bool           // its opening table is applied
	parts     wire.Assembler // of a record that is not yet whole
	consumed  uint64         // bytes of the frames applied
	taken     uint64         // those, and the start of a frame that waits for its rest
	arrived   uint64         // those, and the frames that wait for a later hold of the lock
	applied   uint64         // the peer's interest version

	keptPatterns []string          // the peer's, sorted
	paths        map[string]string // of its own links

	owesAck     bool
	echo        uint64 // the clock of the mark that the ack answers
	owedResumes uint64
}

// receive applies whole frames from data and returns their size. If the hold of the
// lock has had its time it reports more, and the rest is for the next call.
func (l *link) receive(data []byte) (consumed int, more bool, err error) {
	m, now := l.mesh, l.mesh.nowLocked()
	m.stats.BytesReceived += l.consumed + uint64(len(data)) - l.arrived
	l.arrived = l.consumed + uint64(len(data))
	var frame wire.Frame
	var keepalives int
	prefetched := len(data)
	host, prefetches := m.host.(prefetcher)
	if prefetches && host.GainsByPrefetch() {
		prefetched = 0
	}
	for err == nil && !more && consumed < len(data) {
		if consumed >= prefetched {
			prefetched = consumed + m.prefetchFor(host, data[consumed:])
		}
		var size int
		if size, err = frame.Decode(data[consumed:]); size == 0 {
			break
		}
		if more = frame.Type == wire.TypeInterest && !l.selectMessages(); more {
			break
		}
		if frame.Type == wire.TypeResume && frame.Numbers[0] == 0 {
			keepalives += size
			l.heardAt = now
		}
		if consumed += size; frame.Type == wire.TypeRecord && l.peerReady { // nearly all are
			err = l.receiveRecord(frame.Numbers[0], frame.Data)
		} else {
			err = l.apply(&frame)
		}
		more = consumed < len(data) && m.lock.Spent()
	}
	// Acks report only what has been dealt with, so that a node which is slow over
	// one read goes on showing progress.
	if l.consumed += uint64(consumed); more {
		l.taken = max(l.taken, l.consumed)
	} else {
		l.taken = l.arrived
	}
	// The peer acks with every heartbeat. Other bytes that bring no ack mean that its
	// acks are queued behind them, not that ours are being lost.
	onlyKeepalives := keepalives > 0 && keepalives == consumed
	if now-l.ackAt > m.config.LinkTimeout/2 && !onlyKeepalives {
		l.noteProgress(now)
	}
	return consumed, more, err
}

// expects reports whether a frame of a type may come next.
func (l *link) expects(t wire.Type) bool {
	switch t {
	case wire.TypeInterest:
		return true
	case wire.TypeFacts:
		return l.takesFacts
	case wire.TypePresence:
		return l.takesPresence
	case wire.TypeReady:
		return !l.peerReady
	case wire.TypeAck, wire.TypeResume:
		return l.peerReady || l.hasRevision1
	default:
		return l.peerReady
	}
}

// mayAck reports whether the peer expects an Ack or a Resume.
func (l *link) mayAck() bool { return l.readySent || l.hasRevision1 }

func (l *link) apply(f *wire.Frame) error {
	p, n := l.peer, &f.Numbers
	if !l.expects(f.Type) {
		return fmt.Errorf("%w: a frame of type %d is out of place", wire.ErrMalformed, f.Type)
	}
	switch f.Type {
	case wire.TypePart:
		l.mesh.lock.Charge(len(f.Data))
		return l.parts.Add(f.Data)
	case wire.TypeInterest:
		return l.receiveInterest(f.Data)
	case wire.TypeReady:
		return l.receiveReady(startRequest{n[0] != 0, n[1], time.Duration(n[2])})
	case wire.TypeSkip:
		var skipped uint64
		if n[0] > p.received {
			skipped = n[0]
		}
		l.mesh.history.Linked(uint64(p.boot), skipped)
		p.received, p.positioned = max(p.received, n[0]), true
		if n[1] == wire.LostUnconfirmed {
			l.mesh.reportGapLocked(p, ReasonUnconfirmed)
		} else if n[1] != 0 {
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
	case wire.TypeFacts:
		return l.receiveFacts(f.Data)
	case wire.TypePresence:
		return l.receivePresence(f.Data)
	case wire.TypeGoodbye:
		p.received = max(p.received, n[0])
		l.mesh.peerLeftLocked(p)
		return errGoodbye
	}
	return nil
}

func (l *link) receiveRecord(seq uint64, record []byte) error {
	p := l.peer
	if !p.positioned || seq <= p.received {
		return fmt.Errorf("%w: record %d follows position %d", wire.ErrMalformed, seq, p.received)
	}
	var err error
	if l.parts.Len() == 0 {
		err = l.deliver(seq, record)
	} else if err = l.parts.Add(record); err == nil {
		err = l.parts.Finish(func(checked []byte) { _ = l.deliver(seq, checked) })
	}
	if err == nil {
		p.received = seq
	}
	return err
}

// deliver hands a run of messages to the host: all of them, or none if one is malformed.
func (l *link) deliver(seq uint64, messages []byte) error {
	m := l.mesh
	for first := true; len(messages) > 0; first = false {
		kind, channel, payload, rest, err := wire.CutMessage(messages)
		if err == nil && first && len(rest) > 0 {
			m.lock.Charge(len(rest))
			err = wire.CheckMessages(rest)
		}
		if err != nil {
			return err
		}
		m.stats.MessagesReceived++
		m.keepLocked(l.peer.boot, seq, Kind(kind), channel, payload)
		m.host.Deliver(Message{Kind(kind), channel, payload})
		messages = rest
	}
	return nil
}

func (l *link) receiveInterest(data []byte) error {
	entry, err := wire.DecodeInterest(data)
	switch {
	case err != nil:
	case entry.Kind == wire.KindKept && l.peerReady:
		err = fmt.Errorf("%w: a kept pattern after the table", wire.ErrMalformed)
	case entry.Kind == wire.KindKept:
		l.keptPatterns = append(l.keptPatterns, string(entry.Name))
	default:
		if l.peerReady && !l.started {
			l.fixStartAtHead()
		}
		if Kind(entry.Kind) == Pattern {
			l.mesh.lock.Charge(compileWork * len(entry.Name))
		}
		l.mesh.lock.Charge(len(entry.Name))
		l.mesh.interest.set(l.table, Kind(entry.Kind), entry.Name, entry.Count)
	}
	return err
}

// receiveReady drops what the peer was last known to want and has not repeated.
func (l *link) receiveReady(request startRequest) error {
	m, p := l.mesh, l.peer
	if request.position > m.log.Head() {
		return fmt.Errorf("%w: position %d was never published", wire.ErrMalformed, request.position)
	}
	kept := p.newTable(true)
	for _, pattern := range l.keptPatterns {
		m.interest.set(kept, Pattern, []byte(pattern), 0)
	}
	m.dropTablesLocked(p, l.table, kept)
	l.compareKeptPatterns()
	l.peerReady, l.request = true, request
	p.startedBy = min(p.startedBy, m.nowLocked()-max(request.age, 0))
	m.peerJoinedLocked(p)
	l.establishIfReady()
	l.startIfReady()
	return nil
}

func (l *link) sendAckAndResume() {
	if l.owesAck && l.mayAck() {
		l.send(wire.TypeAck, nil, l.peer.received, l.applied, l.taken, l.echo)
		l.owesAck, l.echo = false, 0
	}
	if l.owedResumes > 0 && l.mayAck() && !l.mesh.host.Congested() {
		l.send(wire.TypeResume, nil, l.owedResumes)
		l.owedResumes = 0
	}
}

package gossip

import (
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/replay"
	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

const (
	// sendWindow bounds the data queued for a socket, and so how much of it an
	// interest change or an ack can be stuck behind. The rest waits in the log.
	sendWindow = 512 << 10
	// scanLimit bounds the log that a cursor passes in one hold of the lock.
	scanLimit = 1 << 20
	// A replay goes in steps of paceBytes, at most paceAhead ahead of the receiver.
	paceBytes = 256 << 10
	paceAhead = 2
	// pacingTimeouts bounds, in link timeouts, how long a slow subscriber can
	// delay the others on its node.
	pacingTimeouts = 15
)

// sender is the half of a link that sends this node's log.
type sender struct {
	started bool // the peer's table is applied, so data may move
	// live means that the cursor is at the head. It is then not kept up to date:
	// publishers offer each record that the peer wants.
	live      bool
	caughtUp  bool   // the link has been live, so its replay is over
	replayEnd uint64 // the head at that time
	cursor    replay.Cursor
	sent      uint64 // the last record sent whole or, unless live, passed over
	settled   uint64 // the last record that the log need not keep for this link
	rest      []byte // what is left to send of the record before the cursor
	scratch   []byte // holds rest where the log cannot

	// pacesPublishers means that the log keeps what the peer has yet to acknowledge.
	pacesPublishers bool
	overrun         bool // the log has overwritten the cursor before

	pacedUntil      time.Duration // the receiver sets the pace until then, or until the link is live
	unansweredPaces uint64
	backlogLimit    int64 // above it a replay ignores pacing
	wantsMark       bool
	wantsAck        bool // somebody waits for an ack of the head
	saidGoodbye     bool
}

// start places the cursor once the peer's table has been applied.
func (l *link) start(resumes bool, position uint64, age time.Duration) error {
	m := l.mesh
	var lost bool
	switch {
	case position > m.log.Head():
		return fmt.Errorf("%w: position %d was never published", wire.ErrMalformed, position)
	case resumes:
		l.cursor, lost = m.log.After(position)
	case age > 0:
		l.cursor, lost = m.log.Since(l.greeted - age)
	default:
		l.cursor, _ = m.log.After(m.log.Head())
	}
	l.started, l.sent = true, position
	// What came over the last link says nothing for this one.
	l.peer.keepAfter = max(l.peer.keepAfter, position)
	l.skipToCursor(lost)
	if l.cursor.Seq <= m.log.Head() {
		m.stats.Replays++
	}
	l.beginPacing()
	return nil
}

func (l *link) beginPacing() {
	m := l.mesh
	l.pacedUntil = m.nowLocked() + pacingTimeouts*m.config.LinkTimeout
	// Pacing may keep the backlog from shrinking but not make it grow, or one
	// slow subscriber would cost the others on its node a gap.
	l.backlogLimit = min(m.log.Backlog(l.cursor), int64(m.config.ReplayBytes/8*7))
}

// skipToCursor tells the peer that the records before the cursor will not come.
func (l *link) skipToCursor(lost bool) {
	if lost {
		l.peer.recordLoss(l.sent+1, l.cursor.Seq-1)
	}
	l.sent = l.cursor.Seq - 1
	l.settled = l.sent
	l.send(wire.TypeSkip, nil, l.sent, wire.Flag(lost))
}

// offer is the fast path: it queues the record at the head, a single message
// that the peer wants, unless the cursor has to come for it later.
func (l *link) offer(record []byte) {
	head := l.mesh.log.Head()
	switch {
	case !l.live || l.sent == head:
	case len(record) > wire.MaxData || l.room() <= 0:
		l.fallBehind()
	default:
		l.send(wire.TypeRecord, record, head)
		l.sent = head
		l.mesh.stats.MessagesSent++
	}
}

// fallBehind leaves the record at the head, and those after it, to the cursor.
func (l *link) fallBehind() {
	l.live, l.cursor = false, l.mesh.log.Last()
	l.sent = l.cursor.Seq - 1
	l.markDirty()
}

func (l *link) room() int { return sendWindow - int(l.socket.Pending()) - l.out.Len() }

func (l *link) requestMark() {
	l.wantsMark = true
	l.markDirty()
}

func (l *link) sealSender() {
	m := l.mesh
	if l.started && !l.live {
		// Set before advance looks at the socket, so that no write goes unnoticed.
		l.behind.Store(true)
		l.advance()
		l.behind.Store(!l.live)
	}
	if l.live {
		l.sent = m.log.Head()
	}
	if l.wantsMark || l.wantsAck && l.sent > l.settled && l.out.Len() > 0 {
		l.send(wire.TypeMark, nil, l.sent, m.version, uint64(m.nowLocked()))
		l.wantsMark, l.wantsAck = false, l.wantsAck && !l.live
	}
	if m.leaving && l.live && !l.saidGoodbye {
		l.saidGoodbye = true
		l.send(wire.TypeGoodbye, nil, l.sent)
	}
}

// advance moves the cursor as far as the window, the pacing and the scan limit allow.
func (l *link) advance() {
	m, log := l.mesh, l.mesh.log
	// A node that is leaving has no time to wait for subscribers.
	budget, paced := l.room(), m.nowLocked() < l.pacedUntil && !m.leaving
	if paced {
		if l.unansweredPaces >= paceAhead && log.Backlog(l.cursor) <= l.backlogLimit {
			return
		}
		budget = min(budget, paceBytes)
	}
	before := l.out.Len()
	for scanned := 0; l.out.Len()-before < budget; {
		switch {
		case len(l.rest) > 0:
			l.sendPiece()
		case l.cursor.Seq < log.First():
			// The first time, the cursor gets a lead on eviction. If publishers still
			// outrun it, it goes to the head, where the link gets to pace them.
			if l.overrun {
				l.cursor = log.Within(0)
			} else {
				l.cursor, l.overrun = log.Within(int64(m.config.ReplayBytes/4*3)), true
			}
			l.skipToCursor(true)
		case l.cursor.Seq > log.Head():
			if !l.caughtUp {
				l.replayEnd, l.wantsMark = log.Head(), true
			}
			l.wantsMark = l.wantsMark || l.wantsAck
			l.live, l.caughtUp, l.pacedUntil = true, true, 0
			return
		case scanned >= scanLimit:
			signal(l.wake)
			budget = 0
		default:
			record, lasting := log.Next(&l.cursor)
			scanned += len(record)
			l.rest = l.filter(record, lasting)
			l.sendPiece()
		}
	}
	if paced && l.out.Len() > before {
		l.unansweredPaces++
		l.send(wire.TypePace, nil)
	}
}

// sendPiece sends the next frame of the record before the cursor, if it needs any.
func (l *link) sendPiece() {
	if len(l.rest) > wire.MaxData {
		l.send(wire.TypePart, l.rest[:wire.MaxData])
		l.rest = l.rest[wire.MaxData:]
		return
	}
	l.sent = l.cursor.Seq - 1
	if len(l.rest) > 0 {
		l.send(wire.TypeRecord, l.rest, l.sent)
	}
	l.rest, l.scratch = nil, reusable(l.scratch)
}

// filter returns the messages of a record that the peer wants, in memory that
// lasts until they are sent.
func (l *link) filter(record []byte, lasting bool) []byte {
	m := l.mesh
	for rest := record; len(rest) > 0; {
		kind, channel, _, after, _ := wire.CutMessage(rest)
		message := rest[:len(rest)-len(after)]
		if rest = after; !m.interest.wants(l.peer, Kind(kind), channel) {
			continue
		}
		m.stats.MessagesSent++
		if len(message) == len(record) && (lasting || len(record) <= wire.MaxData) {
			return record
		}
		l.scratch = append(l.scratch, message...)
	}
	return l.scratch
}

// acknowledged takes in the peer's report of its progress.
func (l *link) acknowledged(seq, version, bytes uint64, markedAt time.Duration) error {
	m, now := l.mesh, l.mesh.nowLocked()
	if seq > m.log.Head() || version > m.version {
		return fmt.Errorf("%w: an ack of what was never sent", wire.ErrMalformed)
	}
	l.ackAt = now
	if bytes > l.ackedBytes {
		l.ackedBytes, l.progressAt = bytes, now
	}
	if markedAt != 0 {
		l.roundTrip = now - markedAt
	}
	// The peer's table precedes its acks, so its first of a version completes the exchange.
	if version > l.confirmed || version > 0 && !l.established {
		m.pathsChanged = m.pathsChanged || !l.established
		l.established = true
		l.confirm(version)
	}
	l.peer.acked = max(l.peer.acked, seq)
	l.settled = max(l.settled, seq)
	// Queuing a replay does not earn a say in the log, or a path that stalls after
	// each handshake would hold up publishers again and again. Finishing one does,
	// and so does going straight on from a link that had it.
	if p := l.peer; l.caughtUp && l.settled >= l.replayEnd || now < p.keepUntil && seq > p.keepAfter {
		l.pacesPublishers, p.keepUntil = true, 0
	}
	if m.full {
		m.trimLocked()
	}
	return nil
}

package gossip

import (
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/replay"
	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

const (
	// A replay goes in steps of paceBytes, at most paceAhead ahead of the receiver.
	paceBytes = 256 << 10
	paceAhead = 2
	// pacingTimeouts bounds, in link timeouts, how long a slow subscriber can
	// delay the others on its node.
	pacingTimeouts = 15
)

// startRequest is where the peer's Ready asks for delivery to start.
type startRequest struct {
	resumes  bool
	position uint64
	age      time.Duration
}

// sender is the part of a link that sends this node's log.
type sender struct {
	request startRequest
	started bool // the peer's table is applied and ours is sent, so records may move
	// live means that the cursor is at the head. It is then not kept up to date:
	// publishers offer each record that the peer wants.
	live      bool
	caughtUp  bool   // the link has been live, so its replay is over
	replayEnd uint64 // the head at that time
	cursor    replay.Cursor
	sent      uint64 // the last record sent whole or, unless live, passed over
	released  uint64 // the last record that the log need not keep for this link
	outgoing  outgoingRecord

	// owedToChanges is how many bytes of changes may go before the next turn of records: as many as
	// the last took. The time budget cuts a turn of changes after one, but of records after a whole piece.
	owedToChanges int

	// pacesPublishers means that the log keeps what the peer has yet to acknowledge.
	pacesPublishers bool
	overrun         bool // the log has overwritten the cursor before

	pacedUntil      time.Duration // the receiver sets the pace until then, or until the link is live
	unansweredPaces uint64
	stepBytes       int   // sent since the last Pace
	backlogLimit    int64 // above it a replay ignores pacing
	wantsMark       bool
	wantsAck        bool // somebody waits for an ack of the head
	saidGoodbye     bool
}

// fixStartAtHead makes a request for the next record one for the record after the current head.
// It is needed when the peer comes to want something while our table is still on its way.
func (l *link) fixStartAtHead() {
	if r := l.request; !r.resumes && r.age <= 0 {
		l.request = startRequest{resumes: true, position: l.mesh.log.Head()}
	}
}

// startIfReady places the cursor once both sides have sent Ready.
func (l *link) startIfReady() {
	if !l.peerReady || !l.readySent {
		return
	}
	l.fixStartAtHead()
	m, r := l.mesh, l.request
	var lost bool
	if r.resumes {
		l.cursor, lost = m.log.After(r.position)
	} else {
		l.cursor, lost = m.log.Since(l.handshakeAt - r.age)
	}
	l.started, l.sent = true, r.position
	// Only an ack of a record from this link shows that it goes on from the last.
	l.peer.keepAfter = max(l.peer.keepAfter, r.position)
	l.skipToCursor(lost)
	if l.cursor.Seq <= m.log.Head() {
		m.stats.Replays++
	}
	l.beginPacing()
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
		l.mesh.acks++
	}
	l.sent = l.cursor.Seq - 1
	l.released = l.sent
	l.send(wire.TypeSkip, nil, l.sent, wire.Flag(lost))
}

// offer is the fast path: it queues the record at the head, a single message
// that the peer wants, unless it has to be left to the cursor.
func (l *link) offer(record []byte) {
	head := l.mesh.log.Head()
	switch {
	case !l.live || l.sent == head:
	case len(record) > wire.MaxData || l.room() <= 0:
		l.leaveToCursor()
	default:
		l.out.Keep(wire.AppendRecord(l.out.Room(wire.Overhead+len(record)), head, record))
		l.markDirty()
		l.sent = head
		l.mesh.stats.MessagesSent++
		if len(record) >= minChargedBytes {
			l.mesh.lock.Charge(len(record))
		}
	}
}

// leaveToCursor leaves the record at the head, and those after it, to the cursor.
func (l *link) leaveToCursor() {
	l.live, l.cursor = false, l.mesh.log.Last()
	l.sent = l.cursor.Seq - 1
	l.markDirty()
}

func (l *link) requestMark() {
	l.wantsMark = true
	l.markDirty()
}

func (l *link) sendMarkAndGoodbye() {
	if !l.readySent {
		return
	}
	m, version := l.mesh, l.sentVersion()
	if l.live {
		l.sent = m.log.Head()
	}
	// Changes that cancel each other raise the version and send nothing, so
	// their marks wait for room as the changes would have.
	newVersion := version > l.markedVersion && (l.out.Len() > 0 || l.room() > 0)
	if l.wantsMark || newVersion || l.wantsAck && l.sent > l.released && l.out.Len() > 0 {
		l.send(wire.TypeMark, nil, l.sent, version, uint64(m.nowLocked()))
		l.markedVersion, l.wantsMark, l.wantsAck = version, false, l.wantsAck && !l.live
	}
	if m.leaving && l.live && !l.saidGoodbye {
		l.saidGoodbye = true
		l.send(wire.TypeGoodbye, nil, l.sent)
	}
}

// advance moves the cursor as far as the pacing, the time budget and about so many bytes allow.
func (l *link) advance(allowance int) {
	m := l.mesh
	// A node that is leaving has no time to wait for subscribers.
	paced := m.nowLocked() < l.pacedUntil && !m.leaving
	if paced {
		if l.unansweredPaces >= paceAhead && m.log.Backlog(l.cursor) <= l.backlogLimit {
			return
		}
		allowance = min(allowance, paceBytes-l.stepBytes)
	}
	before := l.out.Len()
	l.sendRecords(before + allowance)
	l.outgoing.preserve()
	if !paced || l.live {
		l.stepBytes = 0
	} else if l.stepBytes += l.out.Len() - before; l.stepBytes >= paceBytes {
		l.stepBytes = 0
		l.unansweredPaces++
		l.send(wire.TypePace, nil)
		signal(l.wake) // the next step need not wait for a write
	}
}

// sendRecords fills out up to a length. It takes one step even if the hold has had its time.
func (l *link) sendRecords(limit int) {
	m, log, r := l.mesh, l.mesh.log, &l.outgoing
	for first := true; l.out.Len() < limit; first = false {
		switch {
		case !r.active() && l.cursor.Seq < log.First():
			l.skipOverrun()
		case !r.active() && l.cursor.Seq > log.Head():
			if !l.caughtUp {
				l.replayEnd, l.wantsMark = log.Head(), true
			}
			l.wantsMark = l.wantsMark || l.wantsAck
			l.live, l.caughtUp, l.pacedUntil = true, true, 0
			return
		case !first && m.lock.Spent():
			l.ranOutOfTime.Store(true)
			signal(l.wake)
			return
		default:
			if !r.active() {
				if r.data, r.lasting = log.Next(&l.cursor); len(r.data) == 0 {
					l.sendLoss()
				}
			}
			if l.selectMessages() {
				l.sendPiece()
			}
		}
	}
}

// skipOverrun moves a cursor that the log has overwritten. The first time, it skips a
// quarter of the log, so that eviction does not reach it again at once. After that it
// goes to the head, where the link starts to pace publishers.
func (l *link) skipOverrun() {
	m := l.mesh
	if l.overrun {
		l.cursor = m.log.Within(0)
	} else {
		l.cursor, l.overrun = m.log.Within(int64(m.config.ReplayBytes/4*3)), true
	}
	l.skipToCursor(true)
}

// acknowledged takes in the peer's report of its progress.
func (l *link) acknowledged(seq, version, bytes uint64, markedAt time.Duration) error {
	m, now := l.mesh, l.mesh.nowLocked()
	if seq > m.log.Head() || version > l.markedVersion {
		return fmt.Errorf("%w: an ack of what was never sent", wire.ErrMalformed)
	}
	l.ackAt = now
	if bytes > l.ackedBytes {
		l.ackedBytes = bytes
		l.noteProgress(now)
	}
	if markedAt != 0 {
		l.roundTrip = now - markedAt
	}
	l.versionAcked(version)
	if seq > l.peer.acked {
		l.peer.acked = seq
		m.acks++
	}
	if !l.started {
		return nil
	}
	l.released = max(l.released, seq)
	// A link paces publishers once the peer has acknowledged its replay, or at once if
	// it goes straight on from a link that paced them. If a queued replay were enough,
	// a path that stalls after each handshake would hold publishers up again and again.
	if p := l.peer; l.caughtUp && l.released >= l.replayEnd || now < p.keepUntil && seq > p.keepAfter {
		l.pacesPublishers, p.keepUntil = true, 0
	}
	if m.full {
		m.trimLocked()
	}
	return nil
}

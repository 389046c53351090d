package gossip

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/replay"
	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

const (
	// maxReusedRecord is the largest buffer of an open record that is kept for reuse.
	maxReusedRecord = 2 << 20
	// minChargedBytes is the size from which a copy is worth charging to the time budget.
	minChargedBytes = 1 << 10
)

// openRecord gathers the messages between BeginLocked and CommitLocked.
type openRecord struct {
	open bool
	data []byte // room for the log's header, then the messages
}

// PublishLocked adds a message to the replay log, queues it for each peer that
// wants it, and returns the number of subscriptions that it has on peers.
// Callers that can wait should do so while FullLocked.
func (m *Mesh) PublishLocked(msg Message) (subscribers int) {
	if len(msg.Payload) >= minChargedBytes {
		m.lock.Charge(len(msg.Payload))
	}
	if m.record.open {
		m.record.data = wire.AppendMessage(m.record.data, uint8(msg.Kind), msg.Channel, msg.Payload)
		m.keepLocked(m.boot, m.log.Head()+1, msg.Kind, msg.Channel, msg.Payload)
		return m.ReachLocked(msg)
	}
	body, grew := m.log.Append(wire.MessageSize(msg.Channel, msg.Payload), m.nowLocked())
	wire.AppendMessage(body[:0], uint8(msg.Kind), msg.Channel, msg.Payload)
	m.keepLocked(m.boot, m.log.Head(), msg.Kind, msg.Channel, msg.Payload)
	for _, h := range m.interest.match(msg.Kind, msg.Channel) {
		for ; h != nil; h = h.next {
			if p := h.table.peer; p != nil {
				subscribers += int(h.subscribers)
				if p.link != nil {
					p.link.offer(body)
				}
			}
		}
	}
	if grew {
		m.trimLocked()
	}
	return subscribers
}

// ReachLocked returns what PublishLocked would, and publishes nothing.
func (m *Mesh) ReachLocked(msg Message) (subscribers int) {
	for _, first := range m.interest.match(msg.Kind, msg.Channel) {
		subscribers += first.total()
	}
	return subscribers
}

// BeginLocked makes the messages published until CommitLocked one record, which
// a peer gets whole or not at all. The lock must be held throughout.
func (m *Mesh) BeginLocked() {
	if r := &m.record; !r.open {
		var header [replay.HeaderSize]byte
		r.open, r.data = true, append(r.data[:0], header[:]...)
	}
}

// ReserveLocked says that the messages of the open record will take about so many
// bytes, each a few more than its channel and payload. A large record is then never
// copied, if the figure is at most a quarter too high.
func (m *Mesh) ReserveLocked(bytes int) {
	r := &m.record
	// The margin is for a caller that leaves out the few bytes.
	if need := max(len(r.data), replay.HeaderSize) + bytes; need > cap(r.data) {
		r.data = append(make([]byte, 0, need+need/64), r.data...)
	}
}

// CommitLocked ends the record that BeginLocked began.
func (m *Mesh) CommitLocked() {
	data := m.record.data
	m.record = openRecord{}
	reused := cap(data) <= maxReusedRecord
	if reused {
		m.record.data = data[:0]
	}
	if len(data) <= replay.HeaderSize {
		return
	}
	messages, grew := data[replay.HeaderSize:], true
	if reused || !m.log.Adopt(data, m.nowLocked()) {
		var body []byte
		body, grew = m.log.Append(len(messages), m.nowLocked())
		m.lock.Charge(copy(body, messages))
	}
	// Each link picks what its peer wants as its cursor passes the record.
	for _, l := range m.links {
		if l.live {
			l.leaveToCursor()
		}
	}
	if grew {
		m.trimLocked()
	}
}

// FullLocked reports whether publishers should wait, because the log is full
// of records that a linked peer has yet to acknowledge.
func (m *Mesh) FullLocked() bool { return m.full }

// HeadLocked returns the number of the last record published. The first is 1.
func (m *Mesh) HeadLocked() uint64 { return m.log.Head() }

// RequestAcksLocked asks every peer to report its position now, rather than
// with the next heartbeat.
func (m *Mesh) RequestAcksLocked() {
	for _, l := range m.links {
		l.wantsAck = true
		l.requestMark()
	}
}

// DeliveredLocked counts the peers that have delivered, or did not want, the
// records from first to last.
func (m *Mesh) DeliveredLocked(first, last uint64) (peers int) {
	for _, p := range m.peers {
		missed := p.lostFrom <= last && p.lostThrough >= max(first, 1)
		if p.state == joined && p.acked >= last && !missed {
			peers++
		}
	}
	return peers
}

// AcksLocked returns a number that changes whenever a result of DeliveredLocked may
// have, and not with heartbeats that report nothing new.
func (m *Mesh) AcksLocked() uint64 { return m.acks }

// trimLocked holds the log to its bounds as far as the links allow. A link that
// is still replaying keeps nothing in it, so that a peer which returns slows nobody.
func (m *Mesh) trimLocked() {
	now := m.nowLocked()
	keepAfter, notBefore := uint64(math.MaxUint64), now-m.config.ReplayAge
	for _, p := range m.peers {
		l := p.link
		if l != nil && l.pacesPublishers {
			keepAfter = min(keepAfter, l.released)
		} else if now < p.keepUntil && p.state == joined && !m.leaving {
			keepAfter = min(keepAfter, p.keepAfter)
		}
		if l != nil && l.peerReady && !l.live {
			notBefore = 0 // nothing is evicted by age while a cursor is behind
		}
	}
	m.log.Trim(keepAfter, notBefore)
	wasFull := m.full
	if m.full = m.log.Over(); m.full && !wasFull {
		m.fullSince, m.lateAckWindow = now, m.maxAckGapLocked()
	}
	// Acks free the log, so they are asked for well before it fills.
	if m.full && !wasFull || m.log.Appended()-m.markedAt >= int64(m.config.ReplayBytes/8) {
		m.markedAt = m.log.Appended()
		m.RequestAcksLocked()
	}
}

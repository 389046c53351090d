package gossip

import (
	"math"
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// keptScratch is the largest scratch buffer that is kept for reuse.
const keptScratch = 2 << 20

// group gathers the messages of one record.
type group struct {
	open bool
	body []byte
}

// PublishLocked adds a message to the replay log, queues it for each peer that
// wants it, and returns the number of subscriptions that it has on peers.
// Callers that can wait should do so while FullLocked.
func (m *Mesh) PublishLocked(msg Message) (subscribers int) {
	if m.group.open {
		m.group.body = wire.AppendMessage(m.group.body, uint8(msg.Kind), msg.Channel, msg.Payload)
		return m.ReachLocked(msg)
	}
	body, grew := m.log.Append(wire.MessageSize(msg.Channel, msg.Payload), m.nowLocked())
	wire.AppendMessage(body[:0], uint8(msg.Kind), msg.Channel, msg.Payload)
	m.keepLocked(m.boot, m.log.Head(), msg.Kind, msg.Channel, msg.Payload)
	for _, e := range m.interest.match(msg.Kind, msg.Channel) {
		subscribers += e.total
		for _, h := range e.holders {
			if l := h.peer.link; l != nil {
				l.offer(body)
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
	for _, e := range m.interest.match(msg.Kind, msg.Channel) {
		subscribers += e.total
	}
	return subscribers
}

// BeginLocked makes the messages published until CommitLocked one record, which
// a peer gets whole or not at all. The lock must be held throughout.
func (m *Mesh) BeginLocked() { m.group.open = true }

// ReserveLocked says that the messages of the open record will take about so many
// bytes, which spares a large record the copies of growing.
func (m *Mesh) ReserveLocked(bytes int) { m.group.body = slices.Grow(m.group.body, bytes) }

// CommitLocked ends the record that BeginLocked began.
func (m *Mesh) CommitLocked() {
	if size := len(m.group.body); size > 0 {
		body, grew := m.log.Append(size, m.nowLocked())
		copy(body, m.group.body)
		for len(body) > 0 && len(m.keeps) > 0 {
			kind, channel, payload, rest, _ := wire.CutMessage(body)
			m.keepLocked(m.boot, m.log.Head(), Kind(kind), channel, payload)
			body = rest
		}
		// Each link picks what its peer wants as its cursor passes the record.
		for _, l := range m.links {
			if l.live {
				l.fallBehind()
			}
		}
		if grew {
			m.trimLocked()
		}
	}
	m.group = group{body: reusable(m.group.body)}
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

// trimLocked holds the log to its bounds as far as the links allow. A link that
// is still replaying has no say, so that a peer which returns slows nobody.
func (m *Mesh) trimLocked() {
	now := m.nowLocked()
	keepAfter, notBefore := uint64(math.MaxUint64), now-m.config.ReplayAge
	for _, p := range m.peers {
		l := p.link
		if l != nil && l.pacesPublishers {
			keepAfter = min(keepAfter, l.settled)
		} else if now < p.keepUntil && p.state == joined && !m.leaving {
			keepAfter = min(keepAfter, p.keepAfter)
		}
		if l != nil && l.started && !l.live {
			notBefore = 0 // age alone takes nothing from under a cursor
		}
	}
	m.log.Trim(keepAfter, notBefore)
	wasFull := m.full
	m.full = m.log.Over()
	// Acks free the log, so they are asked for well before it fills.
	if m.full && !wasFull || m.log.Appended()-m.markedAt >= int64(m.config.ReplayBytes/8) {
		m.markedAt = m.log.Appended()
		m.RequestAcksLocked()
	}
}

func reusable(scratch []byte) []byte {
	if cap(scratch) > keptScratch {
		return nil
	}
	return scratch[:0]
}

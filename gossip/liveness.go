package gossip

import (
	"crypto/rand"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const (
	heartbeatsPerTimeout = 8
	// fullRateLinks is how many links a node gives that many heartbeats. More links share
	// the same number, until they are maxHeartbeatStretch times as far apart: that is still under
	// half the timeout, past which a link counts as stalling. A pause then closes a link sooner.
	fullRateLinks       = 32
	maxHeartbeatStretch = 3
	// revision0BusyTimeouts bounds, in link timeouts, the keepalives to a peer of
	// revision 0. It takes them for progress, and holds its publishers while they last.
	revision0BusyTimeouts = 15
)

// A keepalive changes nothing at its receiver. It is a Resume that answers no Pace or,
// since revision 0 allows only interest before Ready, the withdrawal of an unused name.
var (
	keepalive          = wire.AppendFrame(nil, wire.TypeResume, nil, 0)
	revision0Keepalive = wire.AppendInterest(nil, wire.KindShard, rand.Text(), 0)
)

// liveness is what a link knows of whether its peer is there, and working.
type liveness struct {
	ackedBytes  uint64
	progressAt  time.Duration // when ackedBytes last grew, or bytes arrived that acks are queued behind
	heardAt     time.Duration // the same, or when a keepalive arrived
	ackAt       time.Duration // when the last ack arrived
	heartbeatAt time.Duration
	roundTrip   time.Duration
}

func (m *Mesh) heartbeatInterval() time.Duration {
	return max(m.config.LinkTimeout/heartbeatsPerTimeout, 2*m.tickInterval())
}

// linkHeartbeatIntervalLocked is heartbeatInterval, stretched for the number of links.
func (m *Mesh) linkHeartbeatIntervalLocked() time.Duration {
	links := min(max(len(m.links), m.fullRateLinks), maxHeartbeatStretch*m.fullRateLinks)
	return m.heartbeatInterval() * time.Duration(links) / time.Duration(m.fullRateLinks)
}

// maxAckGapLocked is the longest that a running peer goes without sending an ack.
func (m *Mesh) maxAckGapLocked() time.Duration {
	return m.linkHeartbeatIntervalLocked() + m.heartbeatInterval()
}

func (l *link) noteProgress(now time.Duration) { l.progressAt, l.heardAt = now, now }

// progressForPublishers is the time from which waiting publishers give the link a timeout. Progress that is reported
// just after the log has filled may be from before: a peer that no longer hears this node still acks what it had heard.
func (l *link) progressForPublishers() time.Duration {
	if m := l.mesh; m.full && l.progressAt <= m.fullSince+m.lateAckWindow {
		return min(l.progressAt, m.fullSince)
	}
	return l.progressAt
}

// tick closes a link that is silent or holds somebody up, and sends heartbeats.
// Both sides acknowledge the bytes of each other's heartbeats, so a link with
// neither progress nor keepalives is broken in one direction or the other.
func (l *link) tick(now time.Duration) {
	m := l.mesh
	// The next tick may come a little late and must not pass the timeout.
	overdue := now - m.config.LinkTimeout + 2*m.tickInterval()
	holdsConfirmation := l.awaitedSince != 0 && l.awaitedSince <= overdue
	if holdsConfirmation && l.confirmed < l.tableVersion && !l.established {
		// The peer sends nothing until it has applied the table, so no publish can miss what is in it.
		l.confirm(l.tableVersion)
		holdsConfirmation = l.awaitedSince != 0
	}
	holdsPublishers := m.full && m.fullSince <= overdue && l.pacesPublishers && l.released < m.log.Head()
	stuck := l.progressAt <= overdue
	switch {
	case l.heardAt <= overdue, holdsConfirmation && (l.established || stuck), holdsPublishers && l.progressForPublishers() <= overdue:
		l.close(errStalled)
		return
	case l.changes.uncertainWithdrawals > l.announced+maxUncertainWithdrawals:
		l.close(errWithdrawals)
		return
	}
	if l.heartbeatDue(now) {
		l.heartbeatAt = now
		l.owesAck, l.wantsMark = true, true
	}
	if l.started && !l.live && now-l.ackAt > m.maxAckGapLocked() {
		l.beginPacing() // what has piled up during a stall is as large as a replay
	}
	if l.owesAck || l.wantsMark || l.owedResumes > 0 || l.hasBacklog() {
		l.markDirty()
	}
}

// heartbeatDue reports whether to send a Mark and an Ack. One heartbeat and its answer bring
// progress to both sides, so the side that does not lead only answers while the leader's arrive
// and it has no record to be acknowledged. It still sends a few, to measure the round trip.
func (l *link) heartbeatDue(now time.Duration) bool {
	m := l.mesh
	interval := m.linkHeartbeatIntervalLocked()
	answers := l.established && !m.leads(l.peer.boot) && now-l.ackAt < interval+m.heartbeatInterval()/2 && l.peer.acked == m.log.Head()
	if answers {
		interval *= heartbeatsPerTimeout
	}
	return now-l.heartbeatAt >= interval
}

// busyFor returns how long ago maintain last got the lock. It needs no lock.
func (m *Mesh) busyFor() time.Duration { return m.uptime() - time.Duration(m.tickedAt.Load()) }

// sendKeepalives is the goroutine that tells peers that this node is alive while
// a long hold of the lock keeps the heartbeats back. It never takes that lock.
func (m *Mesh) sendKeepalives() {
	for pause(m.ctx, m.heartbeatInterval()) {
		busy := m.busyFor()
		if busy <= m.heartbeatInterval() {
			continue
		}
		for _, l := range m.openLinks() {
			if l.hasRevision1 {
				l.sendKeepalive(keepalive)
			} else if busy < revision0BusyTimeouts*m.config.LinkTimeout {
				l.sendKeepalive(revision0Keepalive)
			}
		}
	}
}

// sendKeepalive needs no lock. It adds nothing to output that is still queued,
// which tells the peer as much when it arrives.
func (l *link) sendKeepalive(frame []byte) {
	if l.takesKeepalive.Load() && l.socket.Pending() == 0 {
		var out socket.Buffer
		out.Append(frame)
		l.socket.Enqueue(&out)
		l.socket.Flush()
		l.mesh.keepaliveBytes.Add(uint64(len(frame)))
	}
}

// discountOwnDelayLocked stops every timeout on peers for as long as maintain is
// more than a heartbeat late: meanwhile the links' readers could not run either.
func (m *Mesh) discountOwnDelayLocked(now time.Duration) {
	delay := now - m.discountedTo - m.heartbeatInterval()
	if delay <= 0 {
		return
	}
	m.discountedTo += delay
	postpone := func(times ...*time.Duration) {
		for _, t := range times {
			if *t != 0 {
				*t += delay
			}
		}
	}
	postpone(&m.fullSince)
	for _, p := range m.peers {
		postpone(&p.downSince, &p.heardAt, &p.keepUntil)
		if l := p.link; l != nil {
			postpone(&l.progressAt, &l.heardAt, &l.ackAt, &l.awaitedSince)
		}
	}
}

package gossip

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// maxUncertainWithdrawals is how many more withdrawals may wait for a link than its
// peer has topics. Only SetInterestLocked can exceed that.
const maxUncertainWithdrawals = 1 << 16

var errWithdrawals = errors.New("topics come and go faster than the link carries them; a new table is shorter")

// ChangeInterestLocked tells the peers that a topic's number of subscribers here has
// changed. Changes that wait for a slow link are merged, and a topic that comes and
// goes meanwhile is never sent.
func (m *Mesh) ChangeInterestLocked(topic Topic, from, to int) {
	before := peerHasTopic
	if from == 0 {
		before = peerLacksTopic
	}
	m.announceLocked(topic, before, to)
}

// SetInterestLocked is ChangeInterestLocked for a host that does not know the number
// before. Each topic that came and went then has to be withdrawn, and a link that
// falls far behind with those is opened anew.
func (m *Mesh) SetInterestLocked(topic Topic, subscribers int) {
	m.announceLocked(topic, peerMayHaveTopic, subscribers)
}

func (m *Mesh) announceLocked(topic Topic, before peerKnowledge, subscribers int) {
	if !m.fitsLink(topic) {
		return
	}
	if m.wantedSince == never {
		m.wantedSince = m.nowLocked()
	}
	m.version++
	for _, l := range m.links {
		l.announce(topic, before, subscribers)
	}
}

func (m *Mesh) fitsLink(topic Topic) bool {
	fits := len(topic.Name) <= MaxTopicName
	if !fits {
		m.sampledLogger.Error("a topic's name is too long; peers will not send its messages", zap.Int("bytes", len(topic.Name)), zap.Int("limit", MaxTopicName))
	}
	return fits
}

// VersionLocked numbers the last change of interest.
func (m *Mesh) VersionLocked() uint64 { return m.version }

// ConfirmedLocked returns the version that every open link has acknowledged.
// Up to it, a later publish on any member sees the changes: a peer with no
// open link learns of them before it replays.
func (m *Mesh) ConfirmedLocked() uint64 {
	confirmed := m.version
	for _, l := range m.links {
		confirmed = min(confirmed, l.confirmed)
	}
	return confirmed
}

// announcer is the part of a link that tells the peer what this node wants: the
// host's topics and presence, the changes made while they were sent, Ready, and later changes.
type announcer struct {
	changes       changeQueue
	topicsSent    bool
	readySent     bool
	wantsAnything bool   // something has been announced
	announced     int    // about how many topics the peer has from this link
	tableVersion  uint64 // the last change that precedes Ready
	markedVersion uint64 // the last that a Mark has named
	tableAcked    bool
	// keepsCountsExact means that the link replaced one that was up, so that even a
	// change in its table waits for the peer, and a change of path shows in no count.
	keepsCountsExact bool

	confirmed    uint64        // the version up to which nothing waits for the peer
	awaitedSince time.Duration // since when confirmed has lagged without moving, or 0
}

func (l *link) announce(topic Topic, before peerKnowledge, subscribers int) {
	m := l.mesh
	switch {
	case topic.Kind == presenceKind && !l.takesPresence: // it confirms the version all the same
	case !l.hasBacklog() && l.room() > 0:
		l.sendChange(topic, subscribers)
	default:
		l.changes.add(topic, before, subscribers, m.version)
	}
	l.markDirty()
	if !l.topicsSent {
		l.tableVersion = m.version
		if !l.keepsCountsExact {
			// The peer sends nothing until it has applied the table, so no publish can miss this.
			l.confirm(m.version)
			return
		}
	}
	if l.awaitedSince == 0 {
		l.awaitedSince = m.nowLocked()
	}
}

// confirm releases the interest changes up to a version.
func (l *link) confirm(version uint64) {
	l.confirmed, l.awaitedSince = max(l.confirmed, version), 0
	if l.confirmed < l.mesh.version {
		l.awaitedSince = l.mesh.nowLocked()
	}
}

// sendTable sends the host's topics and presence as the socket takes them. It releases the lock
// between entries, to wait for room or to let others run.
func (l *link) sendTable() {
	m := l.mesh
	l.changes = changeQueue{} // the topics include those so far
	for topic, subscribers := range m.ownTopicsLocked() {
		if m.wantedSince == never {
			m.wantedSince = 0 // the host had it before it announced any change
		}
		// A topic that has changed since the walk began goes with the changes.
		if !l.closed && m.fitsLink(topic) && !l.changes.has(topic) {
			l.sendInterest(topic, subscribers)
		}
		if !l.awaitTurn() {
			return
		}
	}
	l.topicsSent = !l.takesPresence || l.sendPresenceTable()
}

// awaitTurn follows an entry of the table. It returns when there is time and room
// for the next, and reports whether the link is still open.
func (l *link) awaitTurn() bool {
	if l.mesh.lock.Spent() {
		l.markDirty()
		l.mesh.yieldLocked()
	}
	for l.room() <= 0 && !l.closed {
		l.awaitWake()
	}
	return !l.closed
}

// sendChanges sends about so many bytes of changes, and Ready after the last that belongs to the table.
func (l *link) sendChanges(allowance int) {
	if !l.topicsSent {
		return
	}
	for limit := l.out.Len() + allowance; l.changes.len() > 0 && l.out.Len() < limit; {
		l.sendChange(l.changes.pop())
		if l.mesh.lock.Spent() {
			break // writing these frames wakes runSender for the rest
		}
	}
	if !l.readySent && l.sentVersion() >= l.tableVersion {
		l.sendReady()
	}
}

// sentVersion returns the version up to which every change has been sent or overtaken by a sent one.
func (l *link) sentVersion() uint64 {
	if first := l.changes.first; first != nil {
		return first.version - 1
	}
	return l.mesh.version
}

func (l *link) sendReady() {
	for _, pattern := range l.mesh.keptPatterns {
		l.sendInterest(Topic{wire.KindKept, pattern}, 0)
	}
	// Without a position, the peer replays what our subscribers could have wanted.
	var age time.Duration
	if l.wantsAnything || l.changes.len() > 0 {
		age = l.opened
	}
	l.send(wire.TypeReady, nil, wire.Flag(l.peer.positioned), l.peer.received, uint64(age))
	l.readySent = true
	l.startIfReady()
}

func (l *link) sendChange(topic Topic, subscribers int) {
	if topic.Kind == presenceKind {
		l.sendPresence(topic.Name)
	} else {
		l.sendInterest(topic, subscribers)
	}
}

func (l *link) sendInterest(topic Topic, subscribers int) {
	room := l.out.Room(wire.Overhead + len(topic.Name))
	l.out.Keep(wire.AppendInterest(room, uint8(topic.Kind), topic.Name, uint32(subscribers)))
	l.mesh.lock.Charge(len(topic.Name))
	l.wantsAnything = true
	if subscribers > 0 {
		l.announced++
	} else {
		l.announced = max(l.announced-1, 0)
	}
}

// versionAcked takes in the version that the peer has applied, which is 0 until it has the table.
func (l *link) versionAcked(version uint64) {
	if version > l.confirmed || version > 0 && !l.tableAcked {
		l.tableAcked = true
		l.confirm(version)
		l.establishIfReady()
	}
}

func (l *link) establishIfReady() {
	if l.tableAcked && l.peerReady && !l.established {
		l.established, l.mesh.pathsChanged = true, true
		l.mesh.membersChangedLocked()
	}
}

package gossip

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"go.uber.org/zap"
)

const maxForgotten = 4096

// bootID tells one run of a node from another. Boots have no order in time.
type bootID uint64

func newBootID() bootID { return bootID(rand.Uint64() | 1) }

func (b bootID) String() string {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], uint64(b))
	return hex.EncodeToString(bytes[:])
}

type peerState uint8

const (
	heardOf peerState = iota // known from memberlist or a handshake, but never linked
	joined                   // its subscribers count, linked or not
	failed                   // dead or cut off; a link undoes it
	retired                  // replaced by a namesake; a link undoes it
	left                     // said goodbye, for good
)

// peer is one boot of another node.
type peer struct {
	// Fixed at construction.
	boot   bootID
	name   string
	addr   netip.AddrPort
	redial chan struct{} // signals the dialler that the link has changed

	// Guarded by the mesh's lock.
	clientPort          uint16
	state               peerState
	member              bool // memberlist takes it for alive
	forgotten           bool
	link                *link
	generation          uint64 // of the last link
	downSince           time.Duration
	heardAt             time.Duration     // of the last link
	startedBy           time.Duration     // a time by which it was running, which may be before this node was
	endedBeforeInterest bool              // its address refused it before this node wanted any message
	dialFailed          bool              // an attempt failed by every route
	unreachable         bool              // one has since its last link
	facts               map[string]string // as it last said
	shortLivedLinks     int               // links in a row that were lost soon after they opened
	stalledDirect       bool              // the last link was direct, and stalled
	relayPeriod         time.Duration     // how long to stay on a relay before trying the direct path
	gapReported         bool              // a gap was reported, or found needless, since its last link
	servicesDiffer      bool              // that has been logged
	tables              []*peerTable      // those that count
	presence            peerPresence
	// After a link that paced publishers breaks, the log keeps the records above
	// keepAfter until keepUntil, in case the next link is about to go on from there.
	keepAfter uint64
	keepUntil time.Duration

	positions
}

// positions is how far a peer and this node have got in each other's logs.
type positions struct {
	// Our position in its log, once a link has set one.
	positioned bool
	received   uint64
	// Its position in our log, and a span that covers the records it never got.
	acked                 uint64
	lostFrom, lostThrough uint64
}

// forgottenPeers keeps the last positions of boots that were given up on, so
// that one which returns after all repeats nothing, and its losses still count.
type forgottenPeers []forgottenPeer

type forgottenPeer struct {
	boot bootID
	positions
}

// peerLocked returns the peer of a boot, and starts dialling it if it is new.
func (m *Mesh) peerLocked(boot bootID, name string, addr netip.AddrPort) *peer {
	if p := m.peers[boot]; p != nil {
		return p
	}
	p := &peer{boot: boot, name: name, addr: addr, redial: make(chan struct{}, 1), downSince: m.nowLocked(), startedBy: m.nowLocked()}
	if i := slices.IndexFunc(m.forgotten, func(f forgottenPeer) bool { return f.boot == boot }); i >= 0 {
		p.positions = m.forgotten[i].positions
		m.forgotten = slices.Delete(m.forgotten, i, i+1)
	}
	m.peers[boot] = p
	m.workers.Go(func() { m.keepLinked(p) })
	return p
}

// recordLoss widens the span. A loss can start before an earlier one, when a
// link breaks with records in flight.
func (p *positions) recordLoss(from, through uint64) {
	if p.lostThrough == 0 || from < p.lostFrom {
		p.lostFrom = from
	}
	p.lostThrough = max(p.lostThrough, through)
}

func (p *peer) linkClosed(l *link, cause error, now time.Duration) {
	p.link, p.downSince, p.heardAt = nil, now, l.heardAt
	if p.state != joined {
		l.mesh.dropTablesLocked(p) // part of a table
	}
	timeout := l.mesh.config.LinkTimeout
	if l.pacesPublishers {
		p.keepAfter, p.keepUntil = l.released, min(now+timeout/2, l.progressForPublishers()+timeout*3/4)
	}
	if now-l.opened > timeout/2 {
		p.shortLivedLinks = 0
	} else if !errors.Is(cause, errReplaced) {
		p.shortLivedLinks++
	}
	if l.via == "" {
		// A path that passes handshakes and then stalls is tried ever more rarely.
		// The cause does not tell: the side that gives up second sees only an end.
		if p.stalledDirect = now-l.heardAt > timeout/2; p.stalledDirect && now-l.opened < 4*timeout {
			p.relayPeriod = min(2*max(p.relayPeriod, timeout), 30*timeout)
		} else {
			p.relayPeriod = 0
		}
	}
	signal(p.redial)
}

func (m *Mesh) setStateLocked(p *peer, state peerState) {
	p.state = state
	m.acks++ // DeliveredLocked counts only joined peers
	m.membersChangedLocked()
}

func (m *Mesh) peerJoinedLocked(p *peer) {
	p.gapReported = false
	if p.state != joined {
		m.setStateLocked(p, joined)
		m.reportLocked(EventJoin, p)
	}
	for _, other := range m.peers {
		m.retireIfReplacedLocked(other)
	}
}

func (m *Mesh) peerLeftLocked(p *peer) {
	m.setStateLocked(p, left)
	m.history.Left(uint64(p.boot))
	m.dropTablesLocked(p)
	m.reportLocked(EventLeave, p)
}

// stopCountingLocked takes a peer's subscribers out of the counts. Its position
// stays, since memberlist cannot tell a death from a partition.
func (m *Mesh) stopCountingLocked(p *peer, state peerState) {
	if p.state == joined {
		m.dropTablesLocked(p)
		m.reportLocked(EventFail, p)
	}
	m.setStateLocked(p, state)
}

func (m *Mesh) retireIfReplacedLocked(p *peer) {
	if p.link != nil || p.state >= retired {
		return
	}
	if p.name == m.config.Name && !p.positioned {
		// Our own last boot, which memberlist has yet to find dead.
		p.gapReported = true
		m.stopCountingLocked(p, retired)
		return
	}
	if p.state == heardOf && m.nowLocked()-p.downSince <= m.config.LinkTimeout {
		return // it may be the newer boot, with its first link on the way
	}
	// The link to a boot that crashed looks open for a while, so a namesake counts only if it was heard after p.
	i := slices.IndexFunc(m.links, func(l *link) bool { return l.peerReady && l.peer.name == p.name && l.heardAt >= p.heardAt })
	if i < 0 {
		return
	}
	// A namesake that is running well after we heard of p is the later boot, so p ended before it began.
	next := m.links[i]
	endedBeforeInterest := next.peer.startedBy <= m.wantedSince && next.heardAt > p.downSince+m.config.LinkTimeout/2
	m.stopCountingLocked(p, retired)
	m.giveUpLocked(p, ReasonRestarted, endedBeforeInterest || p.endedBeforeInterest)
}

// giveUpLocked reports, once, that a boot's last messages may never come. A boot that
// never sent any is no gap if it is known to have ended before this node wanted any.
func (m *Mesh) giveUpLocked(p *peer, reason Reason, endedBeforeInterest bool) {
	if !p.gapReported && (p.positioned || m.wantedSince != never && !endedBeforeInterest) {
		m.history.Lost(uint64(p.boot))
		m.reportGapLocked(p, reason)
	}
	p.gapReported = true
}

func (m *Mesh) reportLocked(event EventType, p *peer) {
	m.logger.Info("membership changed", zap.String("event", string(event)), zap.String("peer", p.name), zap.Stringer("boot", p.boot))
	m.host.Report(Event{Type: event, Node: p.name, Boot: p.boot.String()})
}

func (m *Mesh) reportGapLocked(p *peer, reason Reason) {
	m.stats.Gaps++
	m.logger.Warn("gap: messages from a peer may have been lost", zap.String("peer", p.name), zap.String("reason", string(reason)))
	m.host.Report(Event{Type: EventGap, Node: p.name, Reason: reason, Boot: p.boot.String()})
}

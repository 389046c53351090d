package gossip

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const (
	// sendWindow bounds the records and interest queued for a socket, and so how much
	// a change of interest or an ack can be stuck behind. The rest waits unencoded.
	sendWindow = 512 << 10
	// controlWindow is how far past sendWindow the queue takes marks and acks.
	controlWindow = 512 << 10
	// turnBytes is the least share of each when changes of interest and records both wait for room.
	turnBytes = 64 << 10
)

var (
	errStalled  = errors.New("no progress within the link timeout")
	errReplaced = errors.New("replaced by a newer link")
	errGoodbye  = errors.New("the peer said goodbye")
	errClosed   = errors.New("this node is stopping")
)

// linkTerms is what a handshake has agreed.
type linkTerms struct {
	generation    uint64
	via           string        // name of the relaying member, or empty
	handshakeAt   time.Duration // a time before the peer wrote its table
	hasRevision1  bool          // both sides have revision 1; see protocolRevision
	takesFacts    bool          // both sides have factsRevision
	takesPresence bool          // both sides have presenceRevision
}

// link is one stream to a peer. It has a reader, linkReader, and a goroutine, runSender.
// Its other methods need the mesh's lock held, unless they say otherwise.
type link struct {
	// Fixed at construction.
	linkTerms
	mesh   *Mesh
	peer   *peer
	socket socket.Conn
	opened time.Duration
	wake   chan struct{} // makes runSender take the lock

	wakeOnWrite    atomic.Bool // output is waiting for room in the socket
	ranOutOfTime   atomic.Bool // runSender is woken to go on with records that a hold had no time for
	takesKeepalive atomic.Bool // the generation is queued, so frames may follow

	// Guarded by the mesh's lock.
	announcer
	sender
	receiver
	liveness
	out         socket.Buffer // frames of this hold of the lock
	dirty       bool
	closed      bool
	established bool // each side has applied the other's table
	nameChecked bool
	factsSent   bool // the peer has been sent the current ones
}

// openLinkLocked replaces the peer's link in one step: it fences the previous
// reader, which fixes the position, and counts as open. runSender sends the table.
func (m *Mesh) openLinkLocked(p *peer, conn net.Conn, terms linkTerms) {
	now := m.nowLocked()
	l := &link{linkTerms: terms, mesh: m, peer: p, opened: now, wake: make(chan struct{}, 1)}
	l.confirmed, l.tableVersion = m.version, m.version
	l.progressAt, l.heardAt, l.ackAt = now, now, now
	l.wakeOnWrite.Store(true)
	l.socket.Init(conn, maxRead, func() {
		if l.wakeOnWrite.Load() {
			signal(l.wake)
		}
	})
	if old := p.link; old != nil {
		l.confirmed, l.awaitedSince, l.keepsCountsExact = old.confirmed, old.awaitedSince, old.established
		old.close(errReplaced)
	}
	p.link, p.generation, p.endedBeforeInterest, p.unreachable = l, terms.generation, false, false
	l.table = p.newTable(false)
	m.setLinksLocked(append(slices.Clone(m.links), l))
	m.stats.LinksOpened++
	signal(p.redial)

	if m.leads(p.boot) {
		l.out.Append(binary.LittleEndian.AppendUint64(nil, terms.generation))
	}
	l.markDirty()
	m.workers.Add(1)
	l.socket.Serve(&linkReader{link: l})
	m.workers.Go(l.runSender)
	m.logger.Info("link opened", zap.String("peer", p.name), zap.Stringer("address", p.addr), zap.String("path", l.path()))
}

// setLinksLocked replaces the list of open links, which is never changed in place.
func (m *Mesh) setLinksLocked(links []*link) {
	m.links = links
	m.sharedLinks.Store(&links)
	m.membersChangedLocked()
}

// openLinks needs no lock. Without it, only the links' fixed and atomic fields may be used.
func (m *Mesh) openLinks() []*link { return *m.sharedLinks.Load() }

// linkTo returns the open link to a boot, if there is one, on the terms of openLinks.
func (m *Mesh) linkTo(boot bootID) *link {
	for _, l := range m.openLinks() {
		if l.peer.boot == boot {
			return l
		}
	}
	return nil
}

func (l *link) path() string {
	if l.via == "" {
		return "direct"
	}
	return "via " + l.via
}

// close ends the link, which releases whoever was waiting for its peer.
func (l *link) close(cause error) {
	if l.closed {
		return
	}
	m, p := l.mesh, l.peer
	l.closed, m.pathsChanged = true, true
	l.socket.Abort()
	l.markDirty()
	signal(l.wake)
	m.setLinksLocked(slices.DeleteFunc(slices.Clone(m.links), func(open *link) bool { return open == l }))
	p.linkClosed(l, cause, m.nowLocked())
	m.trimLocked()

	expected := errors.Is(cause, errReplaced) || errors.Is(cause, errGoodbye) || m.leaving
	if !expected {
		m.logger.Warn("link lost", zap.String("peer", p.name), zap.String("path", l.path()), zap.Error(cause))
	}
}

// markDirty has queueFrames called at the end of this hold of the lock.
func (l *link) markDirty() {
	if !l.dirty {
		l.dirty = true
		l.mesh.dirty = append(l.mesh.dirty, l)
	}
}

func (l *link) send(t wire.Type, data []byte, numbers ...uint64) {
	l.out.Keep(wire.AppendFrame(l.out.Room(wire.Overhead+len(data)), t, data, numbers...))
	l.markDirty()
}

// room returns what is left of the send window, which may be negative.
func (l *link) room() int { return sendWindow - int(l.socket.Pending()) - l.out.Len() }

// queueFrames does the link's work for this hold of the lock and queues the result, whose size it returns.
func (l *link) queueFrames() (bytes int64) {
	if l.closed {
		l.out.Reset()
	} else {
		l.encodeFrames()
		bytes = int64(l.out.Len())
		l.mesh.stats.BytesSent += uint64(bytes)
		l.socket.Enqueue(&l.out)
		if !l.takesKeepalive.Load() {
			l.takesKeepalive.Store(true)
		}
	}
	l.dirty = false
	return bytes
}

func (l *link) encodeFrames() {
	if l.room() > -controlWindow {
		l.sendFacts()
	}
	if l.hasBacklog() {
		// Set before the room is read, so that no write goes unnoticed.
		l.wakeOnWrite.Store(true)
		l.sendBacklog()
	}
	if l.wakeOnWrite.Load() && !l.hasBacklog() {
		l.wakeOnWrite.Store(false)
	}
	// A mark or an ack that finds no room stays pending, and the next tick tries again.
	if l.room() > -controlWindow {
		l.sendMarkAndGoodbye()
		l.sendAckAndResume()
	}
}

func (l *link) hasBacklog() bool {
	return !l.readySent || l.changes.len() > 0 || l.started && !l.live
}

// sendBacklog shares the socket's room between changes of interest and records.
func (l *link) sendBacklog() {
	room, before := l.room(), l.out.Len()
	if room <= 0 {
		return
	}
	if l.started && !l.live {
		l.sendChanges(max(turnBytes, min(room, l.owedToChanges)))
	} else {
		l.sendChanges(room)
	}
	l.owedToChanges = max(l.owedToChanges-(l.out.Len()-before), 0)
	if l.owedToChanges > 0 && l.changes.len() > 0 {
		return // writing these frames wakes runSender for the rest of their turn
	}
	if l.started && !l.live {
		before = l.out.Len()
		l.advance(max(l.room(), min(room, turnBytes)))
		l.owedToChanges = l.out.Len() - before
	}
}

// runSender is the goroutine that sends the opening table, and then takes the
// lock whenever a backlog may be able to move.
func (l *link) runSender() {
	l.mesh.Lock()
	defer l.mesh.Unlock()
	if !l.closed {
		l.sendTable()
	}
	for !l.closed {
		l.awaitWake()
	}
}

// awaitWake queues what it can and releases the lock until wake is signalled.
func (l *link) awaitWake() {
	l.markDirty()
	l.mesh.Unlock()
	if <-l.wake; l.ranOutOfTime.Swap(false) {
		l.mesh.lockAgain()
	} else {
		l.mesh.Lock()
	}
}

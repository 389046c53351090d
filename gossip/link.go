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

const linkReadSize = 512 << 10

var (
	errStalled  = errors.New("no progress within the link timeout")
	errReplaced = errors.New("replaced by a newer link")
	errGoodbye  = errors.New("the peer said goodbye")
	errClosed   = errors.New("this node is stopping")
)

// link is one stream to a peer. It has two goroutines: one reads, and one
// moves the cursor on while the link is behind. Its methods, apart from those
// two, need the mesh's lock held.
type link struct {
	// Fixed at construction.
	mesh       *Mesh
	peer       *peer
	socket     *socket.Conn
	generation uint64
	via        string        // name of the relaying member, or empty
	greeted    time.Duration // a time before the peer wrote its table
	opened     time.Duration
	wake       chan struct{} // signals that the cursor may be able to move

	behind atomic.Bool // whether a write should signal wake

	// Guarded by the mesh's lock.
	sender
	receiver
	out          socket.Buffer // frames of this hold of the lock
	dirty        bool
	closed       bool
	confirmed    uint64        // the interest version up to which nothing waits for the peer
	awaitedSince time.Duration // since when confirmed has lagged without moving, or 0
	tableVersion uint64        // the interest version of our opening table
	established  bool          // each side has applied the other's table
	ackedBytes   uint64
	progressAt   time.Duration // when ackedBytes last grew, or bytes arrived that acks are queued behind
	ackAt        time.Duration // when the last ack arrived
	heartbeatAt  time.Duration
	roundTrip    time.Duration
	nameChecked  bool
}

// openLinkLocked replaces the peer's link in one step: it fences the previous
// reader, takes the position, snapshots the interest and counts as open.
func (m *Mesh) openLinkLocked(p *peer, conn net.Conn, generation uint64, via string, greeted time.Duration) {
	now := m.nowLocked()
	l := &link{
		mesh: m, peer: p, generation: generation, via: via, greeted: greeted, opened: now,
		wake: make(chan struct{}, 1), confirmed: m.version, tableVersion: m.version, progressAt: now, ackAt: now,
	}
	l.socket = socket.New(conn, linkReadSize, func() {
		if l.behind.Load() {
			signal(l.wake)
		}
	})
	if p.link != nil {
		// Only a change that was already waiting for this peer waits for the table,
		// so that counts stay exact across a change of path.
		l.confirmed, l.awaitedSince = p.link.confirmed, p.link.awaitedSince
		p.link.close(errReplaced)
	}
	p.link, p.generation = l, generation
	p.table++
	m.links = append(m.links, l)
	m.stats.LinksOpened++
	signal(p.redial)

	if m.leads(p.boot) {
		l.out.Append(binary.LittleEndian.AppendUint64(nil, generation))
	}
	// Without a position, the peer replays what our subscribers could have wanted.
	var age time.Duration
	for topic, subscribers := range m.host.Interest() {
		l.sendInterest(topic, subscribers)
		age = now
	}
	for _, pattern := range m.keeps {
		l.sendInterest(Topic{wire.KindKept, pattern}, 0)
		age = now
	}
	l.send(wire.TypeReady, nil, wire.Flag(p.positioned), p.received, uint64(age))
	l.requestMark()

	m.workers.Go(l.read)
	m.workers.Go(l.pump)
	m.logger.Info("link opened", zap.String("peer", p.name), zap.Stringer("address", p.addr), zap.String("path", l.path()))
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
	m.links = slices.DeleteFunc(m.links, func(open *link) bool { return open == l })
	p.linkClosed(l, cause, m.nowLocked())
	m.trimLocked()

	expected := errors.Is(cause, errReplaced) || errors.Is(cause, errGoodbye) || m.leaving
	if !expected {
		m.logger.Warn("link lost", zap.String("peer", p.name), zap.String("path", l.path()), zap.Error(cause))
	}
}

// tick applies the one rule for trouble, and sends heartbeats. Both sides
// acknowledge the bytes of each other's heartbeats, so a link without progress
// is broken in one direction or the other, whatever is waiting for it.
func (l *link) tick(now time.Duration) {
	timeout := l.mesh.config.LinkTimeout
	// The next tick may come a little late and must not pass the timeout.
	overdue := now - timeout + 2*l.mesh.tickInterval()
	holdsUp := l.awaitedSince != 0 && l.awaitedSince <= overdue
	if l.progressAt <= overdue || holdsUp && l.established {
		l.close(errStalled)
		return
	}
	if holdsUp && l.confirmed < l.tableVersion {
		// The peer sends nothing until it has applied the table, so no publish can miss what is in it.
		l.confirm(l.tableVersion)
	}
	if now-l.heartbeatAt >= timeout/heartbeatsPerTimeout {
		l.heartbeatAt = now
		l.owesAck = true
		l.requestMark()
	}
	if l.started && !l.live && now-l.ackAt > timeout/4 {
		l.beginPacing() // what has piled up during a stall is as large as a replay
	}
	if l.owedResumes > 0 || l.behind.Load() {
		l.markDirty()
	}
}

// confirm releases the interest changes up to a version.
func (l *link) confirm(version uint64) {
	l.confirmed, l.awaitedSince = max(l.confirmed, version), 0
	if l.confirmed < l.mesh.version {
		l.awaitedSince = l.mesh.nowLocked()
	}
}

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

func (l *link) sendInterest(topic Topic, subscribers int) {
	room := l.out.Room(wire.Overhead + len(topic.Name))
	l.out.Keep(wire.AppendInterest(room, uint8(topic.Kind), topic.Name, uint32(subscribers)))
}

// seal does the link's work for this hold of the lock and queues the result.
func (l *link) seal() {
	if l.closed {
		l.out.Reset()
	} else {
		l.sealSender()
		l.sealReceiver()
		l.mesh.stats.BytesSent += uint64(l.out.Len())
		l.socket.Enqueue(&l.out)
	}
	l.dirty = false
}

// read is the link's reading goroutine. It never waits for anything but the
// socket and the lock, so interest and acknowledgements always get through.
func (l *link) read() {
	defer l.socket.Linger()
	for open := true; open; {
		data, err := l.socket.Read()
		l.mesh.Lock()
		if err == nil && !l.closed {
			var n int
			n, err = l.receive(data)
			l.socket.Consume(n)
		}
		if err != nil {
			l.close(err)
		}
		open = !l.closed
		l.mesh.Unlock()
	}
}

// pump is the goroutine that gives a lagging cursor its turns.
func (l *link) pump() {
	for open := true; open; {
		<-l.wake
		l.mesh.Lock()
		if open = !l.closed; open {
			l.markDirty()
		}
		l.mesh.Unlock()
	}
}

package gossip

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// HistoryStore stores the messages of some channels, whoever subscribes to them. It
// knows a message by its origin, the boot that published it, and the number of
// its record there. Its methods are called with the mesh's lock held and must
// not block, apart from ServeFetch.
type HistoryStore interface {
	// Patterns match the channels to keep. They never change. Peers send what
	// matches, and count no subscriber for it.
	Patterns() []string
	// Keep is offered every matching Channel message that is published on or sent
	// to this node, and some others. Those of one record come within one hold of the lock.
	Keep(origin, seq uint64, channel, payload []byte)
	// Linked says that an origin's records go on, and that those up to skipped,
	// which may be 0, will not come.
	Linked(origin, skipped uint64)
	// Left says that an origin's last record has come, and Lost that it may never.
	Left(origin uint64)
	Lost(origin uint64)
	// Evict is called before each release of the mesh's own lock. A host that
	// brings the lock calls it itself.
	Evict()
	// ServeFetch answers a peer's FetchHistory, without the lock.
	ServeFetch(stream io.ReadWriter) error
}

// noHistory stands in for a missing HistoryStore.
type noHistory struct{}

func (noHistory) Patterns() []string                  { return nil }
func (noHistory) Keep(uint64, uint64, []byte, []byte) {}
func (noHistory) Linked(uint64, uint64)               {}
func (noHistory) Left(uint64)                         {}
func (noHistory) Lost(uint64)                         {}
func (noHistory) Evict()                              {}
func (noHistory) ServeFetch(io.ReadWriter) error      { return errors.New("nothing is kept") }

func (c *Config) historyStore() HistoryStore {
	switch {
	case c.History != nil:
		return c.History
	case c.Keeper != nil:
		return keeperAdapter{c.Keeper}
	}
	return noHistory{}
}

// Boot returns this node's number as an origin.
func (m *Mesh) Boot() uint64 { return uint64(m.boot) }

// OriginLocked returns the last record of an origin that this node has been sent
// or told to pass, whether the mesh knows that boot, and whether it expects more.
func (m *Mesh) OriginLocked(origin uint64) (position uint64, known, awaited bool) {
	if bootID(origin) == m.boot {
		return m.log.Head(), true, true
	}
	if p := m.peers[bootID(origin)]; p != nil {
		return p.received, true, p.state != left && !p.gapReported
	}
	return 0, false, false
}

// HistoryPeersLocked lists the linked peers that keep the same patterns as this node.
func (m *Mesh) HistoryPeersLocked() (origins []uint64) {
	for _, l := range m.links {
		if l.peerReady && slices.Equal(l.keptPatterns, m.keptPatterns) {
			origins = append(origins, uint64(l.peer.boot))
		}
	}
	return origins
}

// FetchHistory opens a stream to a linked peer's HistoryStore, by the path of the link.
// The stream fails if it stalls for the link timeout, and closes when talk returns.
func (m *Mesh) FetchHistory(ctx context.Context, origin uint64, talk func(io.ReadWriter) error) error {
	l := m.linkTo(bootID(origin))
	if l == nil {
		return errors.New("the peer is not linked")
	}
	return m.reach(m.ctx, m.routeOf(l), hello{Purpose: toFetch, Target: l.peer.boot}, func(stream net.Conn, _ hello) error {
		defer stream.Close()
		defer context.AfterFunc(ctx, func() { stream.Close() })()
		return talk(m.withIdleTimeout(stream))
	})
}

func (m *Mesh) acceptFetch(stream net.Conn, request hello) error {
	if request.Target != m.boot {
		return errors.Join(refusedBoot, m.answer(stream, refusedBoot))
	}
	if err := m.answer(stream, ""); err != nil {
		return err
	}
	return m.history.ServeFetch(m.withIdleTimeout(stream))
}

// idleTimeoutConn bounds each read and write, rather than the whole exchange.
type idleTimeoutConn struct {
	conn    net.Conn
	timeout time.Duration
}

// withIdleTimeout allows a second on top of the link timeout, for a store that waits before it answers.
func (m *Mesh) withIdleTimeout(conn net.Conn) idleTimeoutConn {
	return idleTimeoutConn{conn, m.config.LinkTimeout + time.Second}
}

func (s idleTimeoutConn) Read(p []byte) (int, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(s.timeout))
	return s.conn.Read(p)
}

func (s idleTimeoutConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, wire.MaxData) {
		_ = s.conn.SetWriteDeadline(time.Now().Add(s.timeout))
		n, err := s.conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// keepLocked offers the history store a message.
func (m *Mesh) keepLocked(origin bootID, seq uint64, kind Kind, channel, payload []byte) {
	if len(m.keptPatterns) > 0 { // small enough to be inlined
		m.keepIfWantedLocked(origin, seq, kind, channel, payload)
	}
}

func (m *Mesh) keepIfWantedLocked(origin bootID, seq uint64, kind Kind, channel, payload []byte) {
	if kind == Channel && m.keptPrefilter.Passes(channel) {
		m.history.Keep(uint64(origin), seq, channel, payload)
	}
}

// compareKeptPatterns warns of a peer whose table has other kept patterns than ours.
func (l *link) compareKeptPatterns() {
	if m := l.mesh; !slices.Equal(l.keptPatterns, m.keptPatterns) {
		m.sampledLogger.Warn("a peer keeps the history of other channels; give every node the same patterns",
			zap.String("peer", l.peer.name), zap.Strings("here", m.keptPatterns), zap.Strings("there", l.keptPatterns))
	}
}

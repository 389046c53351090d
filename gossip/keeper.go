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

// Keeper stores the messages of some channels, whoever subscribes to them. It
// knows a message by its origin, the boot that published it, and the number of
// its record there. Its methods are called with the mesh's lock held and must
// not block, apart from Donate.
type Keeper interface {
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
	// Settle is called before each release of the lock.
	Settle()
	// Donate answers a peer's AskKeeper, without the lock.
	Donate(stream io.ReadWriter) error
}

// noKeeper stands in for a missing Keeper.
type noKeeper struct{}

func (noKeeper) Patterns() []string                  { return nil }
func (noKeeper) Keep(uint64, uint64, []byte, []byte) {}
func (noKeeper) Linked(uint64, uint64)               {}
func (noKeeper) Left(uint64)                         {}
func (noKeeper) Lost(uint64)                         {}
func (noKeeper) Settle()                             {}
func (noKeeper) Donate(io.ReadWriter) error          { return errors.New("nothing is kept") }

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

// DonorsLocked lists the linked peers that keep the same patterns as this node.
func (m *Mesh) DonorsLocked() (origins []uint64) {
	for _, l := range m.links {
		if l.started && slices.Equal(l.keeps, m.keeps) {
			origins = append(origins, uint64(l.peer.boot))
		}
	}
	return origins
}

// AskKeeper opens a stream to a linked peer's Keeper, by the path of the link.
// The stream fails if it stalls for the link timeout, and closes when talk returns.
func (m *Mesh) AskKeeper(ctx context.Context, origin uint64, talk func(io.ReadWriter) error) error {
	m.Lock()
	p := m.peers[bootID(origin)]
	linked := p != nil && p.link != nil
	var r route
	if linked {
		r = route{addr: p.addr}
		if i := slices.IndexFunc(m.links, func(l *link) bool { return l.peer.name == p.link.via }); i >= 0 {
			r = route{addr: m.links[i].peer.addr, via: p.link.via}
		}
	}
	m.Unlock()
	if !linked {
		return errors.New("the peer is not linked")
	}
	return m.reach(r, hello{Purpose: toKeeper, Target: p.boot}, func(stream net.Conn, _ hello) error {
		defer stream.Close()
		defer context.AfterFunc(ctx, func() { stream.Close() })()
		return talk(m.patient(stream))
	})
}

func (m *Mesh) acceptKeeper(stream net.Conn, request hello) error {
	if request.Target != m.boot {
		return errors.Join(refusedBoot, m.answer(stream, refusedBoot))
	}
	if err := m.answer(stream, ""); err != nil {
		return err
	}
	return m.keeper.Donate(m.patient(stream))
}

// patientStream bounds each read and write, rather than the whole exchange.
type patientStream struct {
	conn    net.Conn
	timeout time.Duration
}

// patient allows a second on top of the link timeout, for a Keeper that waits before it answers.
func (m *Mesh) patient(conn net.Conn) patientStream {
	return patientStream{conn, m.config.LinkTimeout + time.Second}
}

func (s patientStream) Read(p []byte) (int, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(s.timeout))
	return s.conn.Read(p)
}

func (s patientStream) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, wire.MaxData) {
		_ = s.conn.SetWriteDeadline(time.Now().Add(s.timeout))
		n, err := s.conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// keepLocked offers the Keeper a message.
func (m *Mesh) keepLocked(origin bootID, seq uint64, kind Kind, channel, payload []byte) {
	if kind == Channel && m.keepPrefilter.Passes(channel) {
		m.keeper.Keep(uint64(origin), seq, channel, payload)
	}
}

// compareKeeps warns of a peer whose table has other kept patterns than ours.
func (l *link) compareKeeps() {
	if m := l.mesh; !slices.Equal(l.keeps, m.keeps) {
		m.seldom.Warn("a peer keeps the history of other channels; give every node the same patterns",
			zap.String("peer", l.peer.name), zap.Strings("here", m.keeps), zap.Strings("there", l.keeps))
	}
}

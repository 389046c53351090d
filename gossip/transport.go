package gossip

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/oslimit"
)

// maxPendingHandshakes bounds the incoming streams that have not yet shown themselves
// to be links. Past it the oldest is closed, so that silent connections cannot
// keep peers out. Under a low limit on open files the bound is an eighth of that, which
// is half of what a node keeps from its clients.
const maxPendingHandshakes = 256

// maxMemberlistStream bounds what an unknown sender can make memberlist buffer before
// the key is checked. It has room for the state of more than a thousand members.
const maxMemberlistStream = 512 << 10

// transport shares the mesh port between memberlist and links, by the first
// byte of each stream. It also ends memberlist's streams when the mesh closes,
// which memberlist cannot do.
type transport struct {
	memberlist.Transport
	mesh       *Mesh
	streams    chan net.Conn
	stopped    chan struct{} // closed when the inner transport hands over no more
	maxPending int

	mu                sync.Mutex
	pendingHandshakes []net.Conn // oldest first
}

func newTransport(m *Mesh, inner memberlist.Transport) *transport {
	return &transport{
		Transport: inner, mesh: m, streams: make(chan net.Conn), stopped: make(chan struct{}),
		maxPending: min(maxPendingHandshakes, max(oslimit.Files()/8, 1)),
	}
}

// serve must run until Shutdown has returned, which waits for it to take each stream.
func (t *transport) serve() {
	for {
		select {
		case conn := <-t.Transport.StreamCh():
			t.addPending(conn)
			t.mesh.workers.Go(func() { t.dispatch(conn) })
		case <-t.stopped:
			return
		}
	}
}

func (t *transport) addPending(conn net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pendingHandshakes) == t.maxPending {
		t.mesh.sampledLogger.Warn("too many unfinished connections on the mesh port; closing the oldest", zap.Int("limit", t.maxPending))
		t.pendingHandshakes[0].Close()
		t.pendingHandshakes = t.pendingHandshakes[1:]
	}
	t.pendingHandshakes = append(t.pendingHandshakes, conn)
}

func (t *transport) removePending(conn net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pendingHandshakes = slices.DeleteFunc(t.pendingHandshakes, func(c net.Conn) bool { return c == conn })
}

func (t *transport) dispatch(conn net.Conn) {
	stream := t.watch(conn)
	_ = conn.SetDeadline(time.Now().Add(t.mesh.config.LinkTimeout))
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		stream.Close()
		return
	}
	if first[0] == streamMagic {
		defer stream.unwatch()
		t.mesh.accept(conn, func() { t.removePending(conn) })
		return
	}
	stream.reader = io.MultiReader(bytes.NewReader(first), io.LimitReader(conn, maxMemberlistStream))
	select {
	case t.streams <- stream:
	case <-t.mesh.ctx.Done():
		stream.Close()
	}
}

// watchedStream is a connection that is closed when the mesh closes.
type watchedStream struct {
	net.Conn
	transport *transport
	reader    io.Reader
	unwatch   func() bool
}

func (t *transport) watch(conn net.Conn) *watchedStream {
	return &watchedStream{conn, t, conn, context.AfterFunc(t.mesh.ctx, func() { conn.Close() })}
}

func (s *watchedStream) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *watchedStream) Close() error {
	s.unwatch()
	s.transport.removePending(s.Conn)
	return s.Conn.Close()
}

// The rest implements memberlist.NodeAwareTransport.

func (t *transport) StreamCh() <-chan net.Conn { return t.streams }

func (t *transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.mesh.ctx, timeout)
	defer cancel()
	conn, err := t.mesh.network.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return t.watch(conn), nil
}

func (t *transport) DialAddressTimeout(addr memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return t.DialTimeout(addr.Addr, timeout)
}

func (t *transport) WriteToAddress(packet []byte, addr memberlist.Address) (time.Time, error) {
	return t.WriteTo(packet, addr.Addr)
}

func (t *transport) Shutdown() error {
	defer close(t.stopped)
	return t.Transport.Shutdown()
}

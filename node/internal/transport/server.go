// Package transport serves Redis clients over TCP and TLS, on the event loops or with a goroutine for each.
// It owns the sockets, and never sees the engine's lock.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

const (
	maxRefusals = 64
	refusalTime = time.Second
	// acceptPause is the wait after a failed accept, as for want of file descriptors.
	acceptPause   = 50 * time.Millisecond
	handshakeTime = 10 * time.Second
)

// Options are what a Server needs.
type Options struct {
	Sessions *session.Dispatcher
	Slots    *slots.Pool
	// Loops may be nil.
	Loops *eventloop.Group
	// KeepAlive returns the setting tcp-keepalive.
	KeepAlive func() time.Duration
	// Logger is for what clients can cause without end.
	Logger *zap.Logger
}

// Server is a node's Redis ports.
type Server struct {
	options     Options
	refusals    chan struct{} // a slot for each connection being refused
	connections sync.WaitGroup
}

// NewServer returns a server without ports.
func NewServer(options Options) *Server {
	return &Server{options: options, refusals: make(chan struct{}, maxRefusals)}
}

// Accept takes connections until the listener closes, in TLS unless secure is nil.
// ctx ends the handshakes that are under way.
func (s *Server) Accept(ctx context.Context, listener net.Listener, secure *tls.Config) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			s.admit(ctx, conn, secure)
			continue
		}
		s.options.Logger.Error("cannot accept a client; will keep trying", zap.Error(err))
		select {
		case <-ctx.Done():
		case <-time.After(acceptPause):
		}
	}
}

// Wait returns when every connection has closed. Every Accept must have returned.
func (s *Server) Wait() { s.connections.Wait() }

func (s *Server) admit(ctx context.Context, conn net.Conn, secure *tls.Config) {
	if !s.options.Slots.Enter() {
		s.options.Sessions.CountRefusal()
		s.refuse(conn, secure)
		return
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		setKeepAlive(tcp, s.options.KeepAlive())
	}
	conn = s.options.Loops.Adopt(conn)
	stream := conn
	if secure != nil {
		stream = socket.NewSecure(conn, tls.Server, secure, socket.SmallStep)
	}
	c := &connection{server: s}
	c.socket.Init(stream, socket.QuietRead, nil)
	if s.options.Sessions.Shares() {
		c.socket.KeepInput() // replies leave batch by batch, long before a pipeline has been read
	}
	if err := s.options.Sessions.Open(&c.session, &c.socket, nil); err != nil {
		s.options.Slots.Leave()
		s.refuse(conn, secure)
		return
	}
	s.connections.Add(1)
	if secured, ok := stream.(*socket.Secure); ok {
		go func() {
			s.shakeHands(ctx, secured.Conn)
			c.socket.Serve(c)
		}()
	} else {
		c.socket.Serve(c)
	}
}

// setKeepAlive asks for three probes, as Redis does, which end a dead connection after twice the setting.
func setKeepAlive(conn *net.TCPConn, idle time.Duration) {
	if idle > 0 {
		_ = conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: idle, Interval: max(idle/3, time.Second), Count: 3})
	}
}

// shakeHands bounds the TLS handshake and logs why it failed, in which case reads fail too.
func (s *Server) shakeHands(ctx context.Context, conn *tls.Conn) {
	bounded, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	// A port check connects and hangs up, which is not worth a line.
	if err := conn.HandshakeContext(bounded); err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil {
		s.options.Logger.Info("a client's TLS handshake failed", zap.Stringer("address", conn.RemoteAddr()), zap.Error(err))
	}
}

// refuse tells a client that the node is full. Over TLS that takes a handshake, so
// it is done for a few at a time, and the rest are just closed.
func (s *Server) refuse(conn net.Conn, secure *tls.Config) {
	select {
	case s.refusals <- struct{}{}:
	default:
		conn.Close()
		return
	}
	s.connections.Go(func() {
		defer func() { <-s.refusals }()
		defer conn.Close()
		defer time.AfterFunc(refusalTime, func() { conn.Close() }).Stop()
		stream := conn
		if secure != nil {
			stream = tls.Server(conn, secure)
		}
		_, _ = io.WriteString(stream, "-ERR max number of clients reached\r\n")
	})
}

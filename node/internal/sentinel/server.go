package sentinel

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

const (
	// maxConnections is Redis's default for maxclients.
	maxConnections = 10_000
	// acceptPause is the wait after a failed accept, as for want of file descriptors.
	acceptPause = 50 * time.Millisecond
	// flushTime is how long Close lets clients take their last events.
	flushTime = 200 * time.Millisecond
)

// ServerOptions is what a Server needs.
type ServerOptions struct {
	// TLS is nil for a plain port.
	TLS *tls.Config
	// Password is empty if there is none.
	Password string
	// Slots is the node's pool of open files. Any other connection may take the place of one of the Server's.
	Slots *slots.Pool
	// Boot is the node's boot id, and Version that of the Redis which it presents itself as.
	Boot, Version string
	// DownAfter is how long a silent node counts as live at least.
	DownAfter time.Duration
	// Logger is for what clients can cause without end.
	Logger *zap.Logger
}

// Server is a node's Sentinel port.
type Server struct {
	options  ServerOptions
	listener net.Listener
	watcher  *Watcher
	service  string
	self     instance
	started  time.Time
	// own bounds the memory of all connections together. At the bound the one that has been silent
	// for longest is closed, so that forgotten connections lock nobody out.
	own *slots.Pool

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
	lastID  atomic.Int64
	clients atomic.Int64
}

// Serve answers on a listener until Close.
func Serve(listener net.Listener, watcher *Watcher, options ServerOptions) *Server {
	s := &Server{
		options: options, listener: listener, watcher: watcher, service: watcher.options.Service, self: instance{boot: options.Boot},
		started: time.Now(), own: slots.NewPool(maxConnections),
	}
	s.own.SetMaxClients(maxConnections)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.workers.Go(s.accept)
	return s
}

// Close closes the listener, and each connection once it has been sent the events so far.
func (s *Server) Close() {
	s.listener.Close()
	s.cancel()
	s.workers.Wait()
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			s.admit(conn)
			continue
		}
		s.options.Logger.Error("cannot accept a Sentinel client; will keep trying", zap.Error(err))
		select {
		case <-s.ctx.Done():
		case <-time.After(acceptPause):
		}
	}
}

func (s *Server) admit(conn net.Conn) {
	c := &connection{server: s, socket: conn, stream: conn, id: s.lastID.Add(1)}
	for _, pool := range []*slots.Pool{s.own, s.options.Slots} {
		slot := pool.Take(conn)
		if slot == nil {
			if s.options.TLS == nil { // the send buffer of a new socket has room
				_, _ = io.WriteString(conn, "-ERR max number of clients reached\r\n")
			}
			c.release()
			return
		}
		slot.SetIdle(true)
		c.slots = append(c.slots, slot)
	}
	if s.options.TLS != nil {
		c.stream = tls.Server(conn, s.options.TLS)
	}
	s.workers.Go(func() {
		s.clients.Add(1)
		defer s.clients.Add(-1)
		defer c.release()
		c.serve()
	})
}

package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const (
	clientReadSize = 512 << 10
	maxRefusals    = 64
	refusalTime    = time.Second
	// acceptPause is the wait after a failed accept, as for want of file descriptors.
	acceptPause = 50 * time.Millisecond
	// reservedFiles are kept from clients, for links and files.
	reservedFiles = 512
	// spareHTTPConnections leave room for probes and scrapes on a node that is full.
	spareHTTPConnections = 64
	handshakeTime        = 10 * time.Second
)

// socketBudget keeps the Redis and HTTP ports together from taking the files
// that links and the disk need. It uses no lock, so health checks wait for none.
type socketBudget struct {
	forClients, forHTTP int64 // fixed by Start: how many may be open when each takes one
	open                atomic.Int64
	maxClients          atomic.Int64 // the setting, as the last client to come found it
}

func (b *socketBudget) take(limit int64) bool {
	if b.open.Add(1) > limit {
		b.release()
		return false
	}
	return true
}

func (b *socketBudget) release() { b.open.Add(-1) }

// acceptClients is the goroutine that takes connections until the listener
// closes. It wraps them in TLS if it is given a configuration.
func (n *Node) acceptClients(listener net.Listener, secure *tls.Config) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			n.seldom.Error("cannot accept a client; will keep trying", zap.Error(err))
			select {
			case <-n.running.Done():
			case <-time.After(acceptPause):
			}
			continue
		}
		n.admit(conn, secure)
	}
}

// admit takes the lock itself.
func (n *Node) admit(conn net.Conn, secure *tls.Config) {
	stream := conn
	if secure != nil {
		stream = socket.NewSecure(conn, tls.Server, secure, socket.SmallStep)
	}
	sock, hasFile := socket.New(stream, clientReadSize, nil), n.sockets.take(n.sockets.forClients)
	n.mesh.Lock()
	keepalive := time.Duration(n.config.TCPKeepalive) * time.Second
	var c *client
	if !hasFile {
		n.stats.rejectedConnections++
	} else if n.roomForClient() {
		c = n.newClient(sock)
	} else {
		n.sockets.release()
	}
	n.mesh.Unlock()

	if c == nil {
		n.refuseConnection(conn, secure)
		return
	}
	if tcp, ok := conn.(*net.TCPConn); ok && keepalive > 0 {
		// As in Redis: three probes, which end a dead connection after twice the setting.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: keepalive, Interval: max(keepalive/3, time.Second), Count: 3})
	}
	n.serving.Add(1)
	go func() {
		defer n.sockets.release()
		if secured, ok := stream.(*socket.Secure); ok {
			n.shakeHands(secured.Conn)
		}
		c.serve()
	}()
}

// shakeHands bounds the TLS handshake and logs why it failed, in which case
// reads fail too. It runs without the lock.
func (n *Node) shakeHands(conn *tls.Conn) {
	ctx, cancel := context.WithTimeout(n.running, handshakeTime)
	defer cancel()
	// A port check that connects and hangs up is no news.
	if err := conn.HandshakeContext(ctx); err != nil && !errors.Is(err, io.EOF) && n.running.Err() == nil {
		n.seldom.Info("a client's TLS handshake failed", zap.Stringer("address", conn.RemoteAddr()), zap.Error(err))
	}
}

// roomForClient applies maxclients, and counts a refusal.
func (n *Node) roomForClient() bool {
	n.sockets.maxClients.Store(int64(n.config.MaxClients))
	room := len(n.clients)+n.followers < n.config.MaxClients
	if !room {
		n.stats.rejectedConnections++
	}
	return room
}

// refuseConnection tells a client that the node is full. Over TLS that takes a
// handshake, so it is done for a few at a time, and the rest are just closed.
// It runs without the lock.
func (n *Node) refuseConnection(conn net.Conn, secure *tls.Config) {
	select {
	case n.refusals <- struct{}{}:
	default:
		conn.Close()
		return
	}
	n.serving.Go(func() {
		defer func() { <-n.refusals }()
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(refusalTime))
		stream := conn
		if secure != nil {
			stream = tls.Server(conn, secure)
		}
		_, _ = io.WriteString(stream, "-ERR max number of clients reached\r\n")
	})
}

// clientCapacity returns how many clients the limit on open files has room for.
func clientCapacity() int {
	files := openFileLimit()
	return files - min(reservedFiles, files/4)
}

func (n *Node) fitFileLimit() {
	capacity := clientCapacity()
	if n.config.MaxClients > capacity {
		n.logger.Info("maxclients lowered to fit the limit on open files", zap.Int("maxclients", capacity))
		n.config.MaxClients = capacity
	}
	// A scrape's connection costs no client its place, nor the clients a probe its own.
	spare := int64(min(spareHTTPConnections, (openFileLimit()-capacity)/8))
	n.sockets.forClients, n.sockets.forHTTP = int64(capacity)+spare, int64(capacity)+2*spare
	n.sockets.maxClients.Store(int64(n.config.MaxClients))
}

func checkClientCapacity(maxClients int) error {
	if capacity := clientCapacity(); maxClients > capacity {
		return redisError(fmt.Sprintf("The operating system is not able to handle the specified number of clients, try with %d", capacity))
	}
	return nil
}

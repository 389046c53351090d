package node

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const (
	clientReadSize = 64 << 10
	// smallReadSize is for connections that hold their buffer while they wait.
	// It is the most that one TLS record holds.
	smallReadSize = 16 << 10
	maxRefusals   = 64
	refusalTime   = time.Second
	// acceptPause is the wait after a failed accept, as for want of file descriptors.
	acceptPause = 50 * time.Millisecond
	// reservedFiles are kept from clients, for links and files.
	reservedFiles = 512
)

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
	sock := socket.New(conn, clientReadSize, nil)
	if secure != nil {
		sock = socket.New(tls.Server(conn, secure), smallReadSize, nil)
	}
	n.mesh.Lock()
	keepalive := time.Duration(n.config.TCPKeepalive) * time.Second
	var c *client
	if n.roomForClient() {
		c = n.newClient(sock)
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
	go c.serve()
}

// roomForClient applies maxclients, and counts a refusal.
func (n *Node) roomForClient() bool {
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
	if capacity := clientCapacity(); n.config.MaxClients > capacity {
		n.logger.Info("maxclients lowered to fit the limit on open files", zap.Int("maxclients", capacity))
		n.config.MaxClients = capacity
	}
}

func checkClientCapacity(maxClients int) error {
	if capacity := clientCapacity(); maxClients > capacity {
		return redisError(fmt.Sprintf("The operating system is not able to handle the specified number of clients, try with %d", capacity))
	}
	return nil
}

package sentinel

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	readSize = 512
	// maxCommandBytes bounds a client's unparsed input.
	maxCommandBytes = 16 << 10
	// maxPending is how much output may gather before it is written. A client is not read meanwhile.
	maxPending = 4 << 10
	// patience is the time for a TLS handshake and a login, and for each write.
	patience = 10 * time.Second
)

var parserLimits = resp.Limits{MaxBulk: maxCommandBytes / 2, MaxArgs: 2 * maxSubscriptions, MaxInline: maxCommandBytes / 2}

// connection is one client. It has a goroutine that reads and answers, and from its first subscription
// another that sends it events.
type connection struct {
	// Fixed before serve.
	server *Server
	socket net.Conn
	stream net.Conn // the socket, or TLS over it
	id     int64
	slots  []*slots.Slot

	// Owned by the reading goroutine.
	name       string
	quitting   bool
	readerDone chan struct{} // nil until events are followed
	following  sync.WaitGroup

	// Owned by the goroutine that sends events, once it runs.
	sent *view

	mu            sync.Mutex // held during a write, which only this client waits for
	version       resp.Version
	authenticated bool
	subscriptions []subscription
	out           []byte
	broken        bool
}

func (c *connection) release() {
	c.socket.Close()
	for _, slot := range c.slots {
		slot.Release()
	}
}

func (c *connection) serve() {
	c.version, c.authenticated = resp.RESP2, c.server.options.Password == ""
	if !c.authenticated {
		defer c.closeUnlessLoggedIn()()
	}
	finished, stopped := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(c.server.ctx, func() {
		defer close(stopped)
		_ = c.socket.SetReadDeadline(time.Now())
		select {
		case <-finished:
		case <-time.After(flushTime):
			c.socket.Close()
		}
	})
	if c.shakeHands() {
		c.readCommands()
	}
	if c.readerDone != nil {
		close(c.readerDone)
		c.following.Wait()
	}
	if close(finished); !cancel() {
		<-stopped
	}
}

// closeUnlessLoggedIn starts the time for a login, and returns what cancels it.
func (c *connection) closeUnlessLoggedIn() (cancel func() bool) {
	return time.AfterFunc(patience, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.authenticated {
			c.socket.Close()
		}
	}).Stop
}

func (c *connection) shakeHands() bool {
	secure, isTLS := c.stream.(*tls.Conn)
	if !isTLS {
		return true
	}
	ctx, cancel := context.WithTimeout(c.server.ctx, patience)
	defer cancel()
	err := secure.HandshakeContext(ctx)
	// A port check connects and hangs up, which is not worth a line.
	if err != nil && !errors.Is(err, io.EOF) && c.server.ctx.Err() == nil {
		c.server.options.Logger.Info("a Sentinel client's TLS handshake failed", zap.Stringer("address", c.socket.RemoteAddr()), zap.Error(err))
	}
	return err == nil
}

func (c *connection) readCommands() {
	var parser resp.Parser
	var input []byte
	for open := true; open; {
		input = slices.Grow(input, readSize)
		n, err := c.stream.Read(input[len(input):cap(input)])
		if n == 0 && err != nil {
			return
		}
		for _, slot := range c.slots {
			slot.SetIdle(true) // which puts it last in line to make room
		}
		c.mu.Lock()
		rest := c.runLocked(&parser, input[:len(input)+n])
		c.flushLocked()
		open = err == nil && !c.quitting && !c.broken
		c.mu.Unlock()
		input = append(input[:0], rest...)
	}
}

// runLocked answers the whole commands in the input, and returns the rest.
func (c *connection) runLocked(parser *resp.Parser, input []byte) []byte {
	for !c.quitting && !c.broken {
		args, size, err := parser.Next(input, nil, &parserLimits)
		if err == nil && size == 0 && len(input) > maxCommandBytes {
			err = errors.New("Protocol error: too big command for a Sentinel") //nolint:staticcheck // as Redis begins such an error
		}
		if err != nil {
			c.fail("ERR %s", err)
			c.quitting = true
		}
		if size == 0 {
			break
		}
		if input = input[size:]; len(args) > 0 {
			c.dispatch(args)
		}
		if len(c.out) >= maxPending {
			c.flushLocked()
		}
	}
	return input
}

func (c *connection) flushLocked() {
	if len(c.out) > 0 && !c.broken {
		_ = c.socket.SetWriteDeadline(time.Now().Add(patience))
		if _, err := c.stream.Write(c.out); err != nil {
			c.broken = true
			c.socket.Close()
		}
	}
	c.out = nil
}

package socket

import (
	"net"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
)

// Adopt moves a connection, bare or under a Secure, to one of the loops if it can. It returns what takes the place
// of conn, which no other goroutine may be using.
func Adopt(loops *eventloop.Group, conn net.Conn) net.Conn {
	if s, ok := conn.(*Secure); ok {
		s.buffer.Conn = loops.Adopt(s.buffer.Conn)
		return s
	}
	return loops.Adopt(conn)
}

// Serve starts the connection's reader, which calls Read at most once in a turn, and Linger in its End.
//
// On a loop, Read does not wait during a turn. Otherwise the reader gets a goroutine, Read
// waits, and the Turn is nil, so that the reader flushes its output itself.
func (c *Conn) Serve(h eventloop.Handler) {
	if c.handler = h; c.onLoop != nil {
		c.onLoop.Serve((*loopHandler)(c))
	} else {
		go c.serveAlone()
	}
}

func (c *Conn) serveAlone() {
	for {
		switch c.handler.Serve(nil) {
		case eventloop.Wake:
			c.awaitWake()
		case eventloop.End:
			c.handler.End()
			return
		}
	}
}

// loopHandler is a Conn as its loop sees it.
type loopHandler Conn

func (h *loopHandler) Serve(turn *eventloop.Turn) eventloop.Next {
	c := (*Conn)(h)
	c.inTurn = true
	next := c.handler.Serve(turn)
	if c.inTurn = false; next == eventloop.Input {
		c.input.shrink()
		c.inbound().shrink()
	}
	return next
}

func (h *loopHandler) End() { h.handler.End() }

// Wake gives the reader a turn, with or without input. Any goroutine may call it.
func (c *Conn) Wake() {
	if c.onLoop != nil {
		c.onLoop.Wake()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.woken = true; c.awaitsWake {
		c.broadcastLocked()
	} else {
		c.Interrupt()
	}
}

// awaitWake may return for a Wake that has already interrupted a Read.
func (c *Conn) awaitWake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.awaitsWake = true; !c.woken; {
		c.waitLocked()
	}
	c.woken, c.awaitsWake = false, false
}

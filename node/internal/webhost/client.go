package webhost

import (
	"context"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// client implements web.Client. The request's goroutine runs its session.
type client struct {
	conn    *memoryConn
	session browser.Session
	output  socket.Buffer // taken from conn and not yet written
}

func (c *caller) Connect(transport browser.Transport, interrupt func()) (web.Client, error) {
	addr, _ := netip.ParseAddrPort(c.remote) // net/http spelled it
	conn := &memoryConn{
		local: net.TCPAddrFromAddrPort(c.options.Addr), remote: net.TCPAddrFromAddrPort(addr),
		changed: make(chan struct{}, 1), interrupt: interrupt,
	}
	opened := &client{conn: conn}
	if refusal := c.options.Gateway.Open(&opened.session, conn, transport, c.identity); refusal != nil {
		return nil, refusal
	}
	return opened, nil
}

func (c *client) Close() {
	c.conn.close()
	c.output.Reset()
	c.session.Finish()
	c.session.Remove()
}

func (c *client) Expect(bytes int) error {
	c.session.Submit(nil, 2*bytes) // a body's buffer doubles as it grows
	// A turn also counts as activity, so the setting timeout spares a slow sender.
	if !c.run() {
		return web.ErrClosed
	}
	return nil
}

// run reports whether the session is still open.
func (c *client) run() bool {
	closed := c.session.Run().Next == session.Close
	if closed {
		c.session.Finish()
	}
	return !closed
}

// take moves the connection's output here, and reports whether there will be no more. It gives the session a turn if one is due.
func (c *client) take() (ended bool) {
	woken, ended := c.conn.take(&c.output)
	if woken && !ended {
		c.run() // its output signals the connection
	}
	return ended
}

func (c *client) Do(ctx context.Context, request browser.Request) (receivers int64, err error) {
	c.session.Submit([]browser.Request{request}, cap(request.Payload))
	for c.run(); ; {
		switch ended, answer := c.take(), c.session.Answer(); {
		case answer != nil && answer.Refusal != nil:
			return 0, answer.Refusal
		case answer != nil && int64(c.output.Len()) >= answer.After:
			return answer.Receivers, nil
		case ended:
			return 0, web.ErrClosed
		}
		select {
		case <-c.conn.changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (c *client) Receive(ctx context.Context, wait time.Duration, to io.Writer) error {
	var timeout <-chan time.Time
	for {
		switch ended := c.take(); {
		case c.output.Len() > 0:
			return c.output.Drain(to, c.conn.used)
		case ended:
			return web.ErrClosed
		case timeout == nil:
			timeout = time.After(wait)
		}
		select {
		case <-c.conn.changed:
		case <-timeout:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *client) RenewPlace() bool { return c.session.RenewPlace() }

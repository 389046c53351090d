package webhost

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// client implements web.Client. The request's goroutine runs its session.
type client struct {
	conn    *memoryConn
	session *session.Session
	onClose func()
	output  socket.Buffer // taken from conn and not yet used
	body    int           // bytes that a command holds while it is parked
}

func (c *caller) Connect(interrupt func()) (web.Client, error) {
	addr, _ := netip.ParseAddrPort(c.remote) // net/http spelled it
	conn := &memoryConn{
		local: net.TCPAddrFromAddrPort(c.options.Addr), remote: net.TCPAddrFromAddrPort(addr),
		changed: make(chan struct{}, 1), interrupt: interrupt,
	}
	s, err := c.options.Sessions.Open(conn, func(_ *engine.State, opened *engine.Client) {
		opened.User, opened.Authenticated, opened.LibName = c.user, true, "http"
		c.clients.Add(1)
	})
	if err != nil {
		return nil, admissionError(err)
	}
	return &client{conn: conn, session: s, onClose: c.clients.Done}, nil
}

// AwaitClients implements web.Node.
func (h *Host) AwaitClients() { h.clients.Wait() }

func (c *client) Close() {
	c.conn.close()
	c.output.Reset()
	c.session.Finish()
	c.session.Remove()
	c.onClose()
}

func (c *client) Expect(bytes int) error {
	c.follow(c.session.Run(nil)) // a turn counts as activity, so the setting timeout spares a slow sender
	if !c.session.Expect(bytes) {
		return web.ErrClosed
	}
	return nil
}

func (c *client) Publish(channel string, payload []byte) (subscribers int64, err error) {
	c.body = len(payload)
	return c.call(context.Background(), [][]byte{[]byte("PUBLISH"), []byte(channel), payload}, 1)
}

func (c *client) Subscribe(ctx context.Context, asked web.Subscription) error {
	if err := c.subscribe(ctx, "SUBSCRIBE", asked.Channels); err != nil {
		return err
	}
	return c.subscribe(ctx, "PSUBSCRIBE", asked.Patterns)
}

func (c *client) subscribe(ctx context.Context, command string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	args := [][]byte{[]byte(command)}
	for _, name := range names {
		args = append(args, []byte(name))
	}
	_, err := c.call(ctx, args, len(names))
	return err
}

// call runs a command and waits for so many replies, or an error. It returns the last
// if that is a number. All output stays for Receive, since messages may be among it.
func (c *client) call(ctx context.Context, args [][]byte, replies int) (number int64, err error) {
	var arrived socket.Buffer
	c.follow(c.session.Do(args))
	for {
		woken, ended := c.conn.take(&arrived)
		for f := range frames(&arrived) {
			if _, isMessage := f.message(); !isMessage {
				replies--
			}
			switch f.kind {
			case redcon.Integer:
				number, _ = resp.ParseInt(f.values[0])
			case redcon.Error:
				err = replyError(string(f.values[0]))
			}
		}
		switch c.output.Take(&arrived); {
		case err != nil || replies == 0:
			return number, err
		case ended:
			return 0, web.ErrClosed
		case woken:
			c.follow(c.session.Run(nil))
			continue
		}
		select {
		case <-c.conn.changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// follow does what a turn asks for, until the session has to wait.
func (c *client) follow(result session.Result) {
	for result.Next == session.Yield {
		result = c.session.Run(nil)
	}
	switch result.Next {
	case session.Parked:
		c.session.Expect(c.body) // if that closes the client, the connection says so
	case session.Close:
		c.session.Finish()
	}
}

// replyError blames the request for ERR and NOPERM. Other codes name a state of the node.
func replyError(reply string) error {
	if cause, found := strings.CutPrefix(reply, "ERR "); found {
		return web.Refusal(cause)
	}
	if cause, found := strings.CutPrefix(reply, "NOPERM "); found {
		return web.Forbidden(cause)
	}
	return errors.New(reply)
}

func (c *client) Receive(ctx context.Context, wait time.Duration, each func(web.Message) error) error {
	var timeout <-chan time.Time
	for {
		woken, ended := c.conn.take(&c.output)
		if woken {
			c.follow(c.session.Run(nil))
		}
		switch {
		case c.output.Len() > 0:
			return c.deliver(each)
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

func (c *client) deliver(each func(web.Message) error) error {
	defer c.output.Reset()
	for f := range frames(&c.output) {
		if m, isMessage := f.message(); isMessage {
			if err := each(m); err != nil {
				return err
			}
		}
		c.conn.used(f.size)
	}
	return nil
}

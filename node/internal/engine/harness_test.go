package engine_test

import (
	"net"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
)

// client is an engine's client without a session, and its connection. The engine's lock guards it.
type client struct {
	*engine.Client
	state          *engine.State
	output         []string // one for each hold that gave it some
	onOutput       func()   // may be nil
	woken, aborted bool
}

func (c *client) Enqueue(b *socket.Buffer) {
	c.output = append(c.output, string(b.Joined()))
	if b.Reset(); c.onOutput != nil {
		c.onOutput()
	}
}

func (c *client) Wake()              { c.woken = true }
func (c *client) Abort()             { c.aborted = true }
func (*client) Pending() int64       { return 0 }
func (*client) Written() int64       { return 0 }
func (*client) HungUp() bool         { return false }
func (*client) Finish()              {}
func (*client) Flush()               {}
func (*client) FlushSoon()           {}
func (*client) RemoteAddr() net.Addr { return new(net.TCPAddr) }
func (*client) LocalAddr() net.Addr  { return new(net.TCPAddr) }

// start returns an engine with so many clients.
func start(t *testing.T, settings engine.Settings, clients int) (e *engine.Engine, opened []*client) {
	e = enginetest.Start(t, t.TempDir(), settings, command.NewTable(nil))
	s := e.Acquire()
	defer e.Release()
	for range clients {
		c := &client{state: s}
		var err error
		if c.Client, err = s.Open(c, nil); err != nil {
			t.Fatal(err)
		}
		opened = append(opened, c)
	}
	return e, opened
}

// transact runs one atomic batch, which publishes on the channel "c", and is answered with OK.
func (c *client) transact(writes bool, payloads ...string) {
	s := c.state
	turn := s.BeginTurn(c.Client, time.Now())
	c.Out.BeginReply(false)
	s.BeginAtomic(engine.WritesKeys)
	if writes {
		s.LogWrite()
	}
	for _, payload := range payloads {
		s.Publish(&gossip.Message{Channel: []byte("c"), Payload: []byte(payload)}, false)
	}
	c.Out.Reply.OK()
	s.EndAtomic()
	c.Out.EndReply()
	s.EndTurn(turn, 0)
}

func count(clients []*client, is func(*client) bool) (n int) {
	for _, c := range clients {
		if is(c) {
			n++
		}
	}
	return n
}

func isWoken(c *client) bool   { return c.woken }
func isAborted(c *client) bool { return c.aborted }

// eventually waits for a condition, which is checked under the lock.
func eventually(t *testing.T, e *engine.Engine, what string, holds func() bool) {
	t.Helper()
	redistest.Eventually(t, what, func() (ok bool) {
		e.Do(func(*engine.State) { ok = holds() })
		return ok
	})
}

package session_test

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/connection"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/keys"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/transactions"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// testNode is an engine whose clients are all driven by the test's goroutine.
type testNode struct {
	*engine.Engine
	t        *testing.T
	sessions *session.Dispatcher
}

func startNode(t *testing.T, dir string, settings engine.Settings, extra ...command.Spec) *testNode {
	table := command.NewTable(slices.Concat(connection.Commands(), transactions.Commands(), keys.Commands(), extra))
	e := enginetest.Start(t, dir, settings, table)
	return &testNode{e, t, session.NewDispatcher(e, table, nil)}
}

func (n *testNode) expectBlocked(want int) {
	n.t.Helper()
	var got int
	n.Do(func(s *engine.State) { got = s.Figures().Clients.Blocked })
	if got != want {
		n.t.Fatalf("%d clients are blocked, want %d", got, want)
	}
}

// testConn is a connection whose output stays pending until the test reads it.
type testConn struct {
	woken, aborted atomic.Bool

	mu      sync.Mutex
	unread  bytes.Buffer
	written int64
}

func (c *testConn) Enqueue(b *socket.Buffer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for piece := range b.Pieces() {
		c.unread.Write(piece)
	}
	b.Reset()
}

// read takes up to so many bytes of the output.
func (c *testConn) read(limit int) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	data := c.unread.Next(limit)
	c.written += int64(len(data))
	return string(data)
}

func (c *testConn) Pending() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(c.unread.Len())
}

func (c *testConn) Written() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.written
}

func (c *testConn) Wake()              { c.woken.Store(true) }
func (c *testConn) Abort()             { c.aborted.Store(true) }
func (*testConn) HungUp() bool         { return false }
func (*testConn) Finish()              {}
func (*testConn) Flush()               {}
func (*testConn) FlushSoon()           {}
func (*testConn) RemoteAddr() net.Addr { return new(net.TCPAddr) }
func (*testConn) LocalAddr() net.Addr  { return new(net.TCPAddr) }

// testClient is a session and its transport.
type testClient struct {
	testConn
	t       *testing.T
	session session.Session
	input   []byte
	used    [][]byte // consumed input, which the next read would overwrite
	next    session.Next
}

func (n *testNode) connect() *testClient {
	c := &testClient{t: n.t}
	var err error
	if err = n.sessions.Open(&c.session, c, nil); err != nil {
		n.t.Fatal(err)
	}
	return c
}

// send passes inline commands in one read.
func (c *testClient) send(lines ...string) *testClient {
	c.input = slices.Concat(c.input, []byte(strings.Join(lines, "\r\n")+"\r\n"))
	c.run()
	return c
}

func (c *testClient) run() {
	for c.next = session.Yield; c.next == session.Yield; {
		result := c.session.Run(c.input, nil)
		c.used, c.input, c.next = append(c.used, c.input[:result.Consumed]), c.input[result.Consumed:], result.Next
	}
	if c.next == session.MoreInput {
		for _, data := range c.used {
			clear(data)
		}
		c.used = nil
	}
}

func (c *testClient) runIfWoken() {
	for c.woken.Swap(false) {
		c.run()
	}
}

// expect checks all the output so far, whose lines are joined by spaces.
func (c *testClient) expect(want string) *testClient {
	c.t.Helper()
	c.runIfWoken()
	if got := strings.Join(strings.Fields(c.read(int(c.Pending()))), " "); got != want {
		c.t.Fatalf("got %q, want %q", got, want)
	}
	return c
}

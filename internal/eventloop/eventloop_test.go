package eventloop

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a group of loops, and a listener for its connections.
type rig struct {
	t        *testing.T
	group    *Group
	listener net.Listener
}

func newRig(t *testing.T) *rig { return newRigOf(t, 1) }

func newRigOf(t *testing.T, loops int) *rig {
	group, err := newGroup(loops)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this platform has no event loop")
	}
	must(t, err)
	r := &rig{t: t, group: group}
	t.Cleanup(r.group.Close)
	r.listener, err = net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { r.listener.Close() })
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client is both ends of a connection. Its handler calls onTurn with the input, if any, of each turn but the first.
type client struct {
	*Socket
	peer   net.Conn
	onTurn func(c *client, input string, turn *Turn) Next
	turns  atomic.Int32
	ended  chan struct{}
}

func (r *rig) adopt() (*Socket, net.Conn) {
	peer, err := net.Dial("tcp", r.listener.Addr().String())
	must(r.t, err)
	must(r.t, peer.SetDeadline(time.Now().Add(redistest.Patience)))
	conn, err := r.listener.Accept()
	must(r.t, err)
	s := r.group.Adopt(conn).(*Socket)
	r.t.Cleanup(func() { peer.Close(); s.Close() })
	return s, peer
}

func (r *rig) connect(onTurn func(c *client, input string, turn *Turn) Next) *client {
	c := &client{onTurn: onTurn, ended: make(chan struct{})}
	c.Socket, c.peer = r.adopt()
	c.Socket.Serve(c)
	c.awaitTurns(r.t, 1)
	r.t.Cleanup(func() {
		c.Close()
		c.Wake()
		<-c.ended
	})
	return c
}

func (c *client) Serve(turn *Turn) Next {
	if c.turns.Add(1) == 1 {
		return Input
	}
	c.TakeInput()
	input := make([]byte, 64)
	n, err := c.call("read", func(fd int32) (int, error) { return read(fd, input) })
	if n == 0 && err == nil || errors.Is(err, net.ErrClosed) {
		return End
	}
	c.NoteShortRead()
	return c.onTurn(c, string(input[:n]), turn)
}

func (c *client) End() { close(c.ended) }

// awaitTurns returns once so many turns are over.
func (c *client) awaitTurns(t *testing.T, n int32) {
	t.Helper()
	redistest.Eventually(t, "the end of a turn", func() bool {
		c.loop.mu.Lock()
		defer c.loop.mu.Unlock()
		return c.turns.Load() >= n && c.place == waiting
	})
}

func (c *client) send(text string) { _, _ = io.WriteString(c.peer, text) } // a failure shows as a missing reply

func (c *client) expect(t *testing.T, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(c.peer, got); err != nil || string(got) != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

// output is an Output of so many writes.
type output struct {
	writes int
	flush  func()
}

func (o output) Writes() int { return o.writes }

func (o output) FlushWide(func()) { o.Flush() }
func (o output) Flush()           { o.flush() }

func echo(c *client, input string, turn *Turn) Next {
	turn.Clients = output{1, func() { _, _ = io.WriteString(c, input) }}
	return Input
}

func TestWaitingConnectionsHaveNoGoroutine(t *testing.T) {
	r := newRig(t)
	before := runtime.NumGoroutine()
	for range 100 {
		c := r.connect(echo)
		c.send("hello")
		c.expect(t, "hello")
	}
	redistest.Eventually(t, "no more goroutines than before", func() bool { return runtime.NumGoroutine() <= before })
}

func TestConnectionsAreSharedOutAmongLoops(t *testing.T) {
	r := newRigOf(t, 4)
	// Both ends take descriptors here, so every few connections one more is taken, as a node's files do.
	var clients []*client
	perLoop := map[*loop]int{}
	for i := range 100 {
		c := r.connect(echo)
		clients, perLoop[c.loop] = append(clients, c), perLoop[c.loop]+1
		if i%5 == 0 {
			file, err := os.Open(os.DevNull)
			must(t, err)
			defer file.Close()
		}
	}
	for i, c := range clients {
		c.send(strconv.Itoa(i))
	}
	for i, c := range clients {
		c.expect(t, strconv.Itoa(i))
	}
	if len(perLoop) != 4 {
		t.Errorf("%d loops have connections", len(perLoop))
	}
}

func TestBusyLoopAnswersInEitherWayOfWaiting(t *testing.T) {
	c := newRig(t).connect(echo)
	for range 3 {
		for began := time.Now(); time.Since(began) < 2*busyAfter; {
			c.send("busy")
			c.expect(t, "busy")
		}
		for range 2 {
			time.Sleep(2 * longWait)
			turns := c.turns.Load()
			c.Wake()
			c.awaitTurns(t, turns+1)
		}
	}
}

func TestIdleLoopStopsItsTimer(t *testing.T) {
	c := newRig(t).connect(echo)
	redistest.Eventually(t, "the loop to rest", func() bool {
		c.loop.mu.Lock()
		defer c.loop.mu.Unlock()
		return c.loop.sleeping && !c.loop.watching
	})
	c.send("again")
	c.expect(t, "again")
}

func TestEndOfInputIsSeenWhenItComesWithData(t *testing.T) {
	r := newRig(t)
	c := r.connect(func(c *client, input string, turn *Turn) Next {
		if echo(c, input, turn); input == "pause" {
			return Wake
		}
		return Input
	})
	c.send("pause")
	c.expect(t, "pause")
	c.send("last")
	must(t, c.peer.(*net.TCPConn).CloseWrite())
	redistest.Eventually(t, "the event", c.readsToEnd.Load)
	if got := c.turns.Load(); got != 2 {
		t.Fatalf("it had %d turns although it waits for a Wake", got)
	}
	c.Wake()
	c.expect(t, "last")
	<-c.ended
}

func TestWakeDuringATurnGivesAnother(t *testing.T) {
	c := newRig(t).connect(func(c *client, input string, _ *Turn) Next {
		if input != "" {
			c.Wake()
		}
		return Wake
	})
	c.send("x")
	c.awaitTurns(t, 3)
}

func TestRoundWritesLinksThenClientsThenTheLogOnce(t *testing.T) {
	r := newRig(t)
	var mu sync.Mutex
	var steps []string
	note := func(step string) output {
		return output{1, func() {
			mu.Lock()
			defer mu.Unlock()
			steps = append(steps, step)
		}}
	}
	onTurn := func(_ *client, _ string, turn *Turn) Next {
		note("turn").Flush()
		*turn = Turn{Links: note("links"), Clients: note("clients"), Log: note("log")}
		return Input
	}
	a, b := r.connect(onTurn), r.connect(onTurn)
	// A busy machine may stretch a round until it is written in parts, so there are several tries.
	redistest.Eventually(t, "two turns in one round", func() bool {
		l := a.loop
		l.mu.Lock()
		a.woken, b.woken = true, true
		l.scheduleLocked(a.Socket)
		l.scheduleLocked(b.Socket)
		l.unlockAndSignal()
		time.Sleep(10 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		defer func() { steps = nil }()
		return slices.Equal(steps, []string{"turn", "turn", "links", "links", "clients", "clients", "log"})
	})
}

func TestBlockedStepsHoldUpNobodyElse(t *testing.T) {
	for name, block := range map[string]func(wait func(), turn *Turn){
		"turn": func(wait func(), _ *Turn) { wait() },
		"log":  func(wait func(), turn *Turn) { turn.Log = output{0, wait} },
	} {
		t.Run(name, func(t *testing.T) {
			r, release := newRig(t), make(chan struct{})
			var waiting atomic.Int32
			var blocked []*client
			for range 200 {
				blocked = append(blocked, r.connect(func(c *client, input string, turn *Turn) Next {
					waiting.Add(1)
					block(func() { <-release }, turn)
					return echo(c, input, turn)
				}))
			}
			other, unblock := r.connect(echo), sync.OnceFunc(func() { close(release) })
			defer unblock()
			for _, c := range blocked {
				c.send("late")
			}
			redistest.Eventually(t, "every turn to begin", func() bool { return waiting.Load() == 200 })
			other.send("now")
			other.expect(t, "now")
			unblock()
			for _, c := range blocked {
				c.expect(t, "late")
				c.send("next")
				c.expect(t, "next")
			}
		})
	}
}

func TestAParkOutlivesAnUnpark(t *testing.T) {
	newRig(t) // which skips where there is no poller
	p, err := newPoller()
	must(t, err)
	defer p.close()
	var all events
	p.signal()
	p.unparkIfReady()
	if n := p.park(&all); n != 1 || all.at(0).fd != signalEvent {
		t.Fatalf("an unpark gave %d events, want the signal", n)
	}
	// With nothing ready it has no effect, and the one before has none left.
	p.unparkIfReady()
	defer time.AfterFunc(10*time.Millisecond, p.signal).Stop()
	if n := p.park(&all); n != 1 {
		t.Fatalf("the next park gave %d events, want it to wait for the signal", n)
	}
}

func TestSocketBlocksAsAConnAndCloseEndsItsWaits(t *testing.T) {
	s, peer := newRig(t).adopt()
	if s.RemoteAddr().String() != peer.LocalAddr().String() || s.LocalAddr().String() != peer.RemoteAddr().String() {
		t.Errorf("from %s to %s, want from %s to %s", s.RemoteAddr(), s.LocalAddr(), peer.LocalAddr(), peer.RemoteAddr())
	}
	large, results := make([]byte, 32<<20), make(chan error, 2)
	go func() {
		_, err := s.Write(large)
		results <- err
		_, err = s.Write(large)
		results <- err
	}()
	_, err := io.CopyN(io.Discard, peer, int64(len(large))+1)
	must(t, errors.Join(err, <-results))
	go func() {
		_, err := s.Read(make([]byte, 1))
		results <- err
	}()
	must(t, s.Close())
	for range 2 {
		if err := <-results; !errors.Is(err, net.ErrClosed) {
			t.Errorf("got %v, want %v", err, net.ErrClosed)
		}
	}
}

func TestDescriptorStaysOpenForItsLastUser(t *testing.T) {
	s, peer := newRig(t).adopt()
	fd, err := s.Use()
	must(t, errors.Join(err, s.Close()))
	if _, err := s.Use(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Use after Close: %v", err)
	}
	_, err = write(int32(fd), []byte("last"))
	must(t, err)
	s.Done()
	if got, err := io.ReadAll(peer); string(got) != "last" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOtherConnectionsAreNotAdopted(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	if newRig(t).group.Adopt(near) != near || (*Group)(nil).Adopt(near) != near {
		t.Error("a pipe was adopted")
	}
}

package history

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

// testNode is a Store and the Mesh under it, whose links a test plays itself.
type testNode struct {
	sync.Mutex
	*Store
	meter    *testBudget
	received map[uint64]uint64 // by origin
	awaited  map[uint64]bool
	peers    map[uint64]*testNode
	released func() // runs after each hold of the lock, but for those that it causes
	breaks   int    // streams that are yet to fail
	asked    func() // runs when a peer has had a request
}

// testBudget counts work in place of time. It is never spent while stepsPerHold is 0.
type testBudget struct{ stepsPerHold, work, mostWork int }

func (b *testBudget) Charge(work int) { b.work += work }

func (b *testBudget) Spent() bool {
	b.work += budget.Step
	return b.stepsPerHold > 0 && b.work >= b.stepsPerHold*budget.Step
}

func newTestNode(boot uint64, maxBytes int64) *testNode {
	n := &testNode{received: map[uint64]uint64{boot: 0}, awaited: map[uint64]bool{boot: true}, peers: map[uint64]*testNode{}}
	n.meter = &testBudget{}
	n.Store = New(Options{
		Patterns: []string{"k*"}, MaxAge: 5 * time.Minute, MaxBytes: maxBytes, ReplayAge: 5 * time.Minute, Logger: zap.NewNop(), Budget: n.meter,
	})
	n.Attach(n, boot)
	return n
}

func (n *testNode) Unlock() {
	n.Evict()
	n.meter.work, n.meter.mostWork = 0, max(n.meter.mostWork, n.meter.work)
	released := n.released
	n.released = nil
	n.Mutex.Unlock()
	if released != nil {
		released()
		n.released = released
	}
}

func (n *testNode) locked(f func()) {
	n.Lock()
	defer n.Unlock()
	f()
}

// finishBacklog does what Run would.
func (n *testNode) finishBacklog() { n.runInSteps(n.processBacklog) }

func (n *testNode) OriginLocked(boot uint64) (position uint64, known, awaited bool) {
	position, known = n.received[boot]
	return position, known, n.awaited[boot]
}

func (n *testNode) HistoryPeersLocked() []uint64 { return slices.Sorted(maps.Keys(n.peers)) }

func (n *testNode) FetchHistory(_ context.Context, boot uint64, talk func(io.ReadWriter) error) error {
	if n.breaks > 0 {
		n.breaks--
		return errors.New("connection reset")
	}
	here, there := net.Pipe()
	defer here.Close()
	go func() {
		defer there.Close()
		_ = n.peers[boot].ServeFetch(there) // talk sees the failure
	}()
	return talk(struct {
		io.Reader
		io.Writer
	}{readHook{here, n}, here})
}

type readHook struct {
	io.Reader
	node *testNode
}

func (r readHook) Read(p []byte) (int, error) {
	if asked := r.node.asked; asked != nil {
		r.node.asked = nil
		asked()
	}
	return r.Reader.Read(p)
}

// link resumes an origin's records, after a hole if skipped is beyond those received.
func (n *testNode) link(boot, skipped uint64) {
	n.locked(func() {
		if skipped <= n.received[boot] {
			skipped = 0
		}
		n.Linked(boot, skipped)
		n.received[boot], n.awaited[boot] = max(n.received[boot], skipped), true
	})
}

// deliver applies an origin's next record.
func (n *testNode) deliver(boot uint64, record ...Message) {
	n.locked(func() {
		for _, m := range record {
			n.Keep(boot, n.received[boot]+1, []byte(m.Channel), m.Payload)
		}
		n.received[boot]++
	})
}

// end closes an origin with Left or Lost.
func (n *testNode) end(boot uint64, how func(*Store, uint64)) {
	n.locked(func() {
		how(n.Store, boot)
		n.awaited[boot] = false
	})
}

// read passes cursors as text, as a client does.
func (n *testNode) read(t testing.TB, cursor string, selection *Selection, limit int) (page Page) {
	t.Helper()
	from, err := ParseCursor(cursor)
	if err != nil {
		t.Fatalf("%q: %v", cursor, err)
	}
	return n.readWhile(from, selection, limit, func() {})
}

// readWhile calls between each time that the read has released the lock.
func (n *testNode) readWhile(from Cursor, selection *Selection, limit int, between func()) (page Page) {
	for r, done := n.BeginRead(from, selection, limit, 0), false; ; between() {
		if n.locked(func() { page, done = r.Step() }); done {
			return page
		}
	}
}

// last searches in as many holds as that takes.
func (n *testNode) last(selection *Selection, messages int) (c Cursor) {
	for search, done := n.BeginLast(selection, messages), false; !done; {
		n.locked(func() { c, done = search.Step() })
	}
	return c
}

// expect reads all channels, checks the payloads or "GAP", and returns the next cursor.
func (n *testNode) expect(t testing.TB, cursor string, want ...string) string {
	t.Helper()
	return n.expectOf(t, Select(nil, []string{"*"}), cursor, want...)
}

func (n *testNode) expectOf(t testing.TB, selection *Selection, cursor string, want ...string) string {
	t.Helper()
	page := n.read(t, cursor, selection, 1000)
	var got []string
	for _, m := range page.Messages {
		got = append(got, string(m.Payload))
	}
	if page.Gap {
		got = append(got, "GAP")
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	return page.Next.String()
}

func kept(payload string) Message { return Message{Channel: "k", Payload: []byte(payload)} }

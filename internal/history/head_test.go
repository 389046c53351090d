package history

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// recorder is followers who note each payload or "interrupted", and its cursor.
type recorder struct {
	store           *Store
	events, cursors []string
}

func follow(n *testNode) *recorder {
	r := &recorder{store: n.Store}
	n.SetFollowers(r)
	return r
}

func (r *recorder) Kept(_, payload []byte) {
	r.events, r.cursors = append(r.events, string(payload)), append(r.cursors, string(r.store.AppendHead(nil)))
}

func (r *recorder) Interrupted(before Cursor) {
	r.events, r.cursors = append(r.events, "interrupted"), append(r.cursors, before.String())
}

func (r *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.events, want) {
		t.Fatalf("the followers got %q, want %q", r.events, want)
	}
}

func (n *testNode) atHead(t *testing.T, cursor string) (at bool) {
	t.Helper()
	page := n.read(t, cursor, only("k.unused"), 1)
	n.locked(func() { at = n.AtHead(page.Next) })
	return at
}

func TestAHeadCursorResumesAfterItsMessageOnAnyNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, other := newTestNode(1, 1<<20), newTestNode(2, 1<<20)
		n.options.Hidden, other.options.Hidden = []string{"k.hidden"}, []string{"k.hidden"}
		r := follow(n)
		for _, node := range []*testNode{n, other} {
			node.deliver(1, kept("a"), on("k.hidden", "hidden"), kept("b"))
			node.deliver(9, on("unkept", "unkept"), kept("c"), on("k.2", "d"), kept("e"))
		}
		all := []string{"a", "b", "c", "d", "e"}
		r.expect(t, all...)
		for i, cursor := range r.cursors {
			other.expect(t, cursor, all[i+1:]...)
		}
		if now := n.expect(t, "$"); len(r.cursors[4]) != len(now) {
			t.Errorf("the head is %s, and $ gives %s", r.cursors[4], now)
		}
		time.Sleep(time.Hour)
		other.expect(t, r.cursors[4])
		other.expect(t, r.cursors[3], "GAP")
		other.expectOf(t, only("k.2"), r.cursors[3])
	})
}

func TestAppendHeadDoesNotAllocate(t *testing.T) {
	n := newTestNode(1, 1<<20)
	for boot := range uint64(20) {
		n.deliver(boot+1, kept("m"))
	}
	text := n.AppendHead(nil)
	if allocations := testing.AllocsPerRun(100, func() { text = n.AppendHead(text[:0]) }); allocations > 0 || string(text) != n.Head().String() {
		t.Errorf("%v allocations, for %s", allocations, text)
	}
}

func TestOnlyWhatKeptDoesNotTellInterrupts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, n := newTestNode(1, 16<<10), newTestNode(2, 16<<10)
		r := follow(n)
		n.peers[1] = peer
		n.fetch(t.Context())
		n.link(8, 0)
		large := strings.Repeat("x", 20<<10)
		n.deliver(8, on("k.large", large))
		n.end(8, (*Store).Left)
		r.expect(t, large)

		peer.deliver(9, kept("fetched"))
		n.fetch(t.Context())
		n.fetch(t.Context())
		n.link(9, 0)
		n.deliver(9, kept("fetched"))
		r.expect(t, large, "interrupted")
		n.expect(t, r.cursors[1], "fetched")

		n.end(9, (*Store).Lost)
		n.link(7, 5)
		r.expect(t, large, "interrupted", "interrupted", "interrupted")
		n.expect(t, r.cursors[2], "GAP")
		n.expect(t, r.cursors[3], "GAP")
	})
}

func TestAReaderWhoIsAheadFollowsOnceTheNodeHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		killed, n := newTestNode(1, 1<<20), newTestNode(2, 1<<20)
		r := follow(killed)
		killed.deliver(1, kept("a"))
		killed.deliver(1, kept("b"))
		for i := range 2 {
			if n.atHead(t, r.cursors[i]) {
				t.Errorf("the reader of message %d would get it again", i)
			}
			n.link(1, 0)
			if n.deliver(1, kept("m")); !n.atHead(t, r.cursors[i]) {
				t.Errorf("the reader of message %d is not at the head", i)
			}
		}
		n.end(1, (*Store).Lost)
		if !n.atHead(t, n.expect(t, r.cursors[1], "GAP")) {
			t.Error("the reader is not at the head after its gap")
		}
	})
}

func TestAReadDoesNotPassARecordThatIsBeingPublished(t *testing.T) {
	n := newTestNode(1, 1<<20)
	n.deliver(1, kept("before"))
	var cursors []Cursor
	n.locked(func() {
		n.Keep(1, 2, []byte("k"), []byte("a"))
		last, _ := n.BeginLast(only("k"), 1).Step()
		for _, from := range []Cursor{{}, Now(), last} {
			page := n.Read(from, only("k"), 10)
			if cursors = append(cursors, page.Next); !from.IsNow() && (len(page.Messages) != 1 || string(page.Messages[0].Payload) != "before") {
				t.Errorf("from %v: %+v", from, page)
			}
		}
		n.Keep(1, 2, []byte("k"), []byte("b"))
		n.received[1]++
	})
	for _, c := range cursors {
		n.expect(t, c.String(), "a", "b")
	}
}

package history

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

const testStepsPerHold = 100

// limitHolds gives a node a small budget, and fails the test if a later hold does much more work than that.
func limitHolds(t *testing.T, n *testNode) {
	t.Helper()
	n.meter.stepsPerHold, n.meter.mostWork = testStepsPerHold, 0
	t.Cleanup(func() {
		n.Lock() // Run may be in its last hold
		defer n.Mutex.Unlock()
		if steps := n.meter.mostWork / budget.Step; steps > 4*testStepsPerHold {
			t.Errorf("a hold took %d steps, with a budget of %d", steps, testStepsPerHold)
		}
	})
}

// fill delivers a message on each of so many channels, with its number as the payload.
func fill(n *testNode, boot uint64, channels int) {
	for i := range channels {
		n.deliver(boot, Message{Channel: fmt.Sprint("k.", i), Payload: fmt.Append(nil, n.received[boot]+1)})
	}
}

func numbered(format string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}

// classPatterns returns patterns that no index can tell apart, and that match no name with a "k".
func classPatterns(count int) []string { return numbered("*[x%d][yz]*", count) }

func (n *testNode) park(t *testing.T, selection *Selection, wake func()) (w *Waiter) {
	t.Helper()
	page := n.read(t, "$", selection, 1)
	n.locked(func() { w = n.Wait(page.Next, selection, wake) })
	return w
}

func TestAReadEndsWhilePublishersOutrunIt(t *testing.T) {
	for title, maxBytes := range map[string]int64{"growing": 1 << 30, "evicting": 500 << 10} {
		t.Run(title, func(t *testing.T) {
			n := newTestNode(1, maxBytes)
			fill(n, 1, 2000)
			limitHolds(t, n)
			selection, holds := Select(nil, numbered("*:%d:*", 1000)), 0
			page := n.readWhile(Cursor{}, selection, 10, func() {
				if holds++; holds > 1000 {
					t.Fatal("the read does not end")
				}
				fill(n, 1, 200)
				n.deliver(1, Message{Channel: "k:7:", Payload: []byte("late")})
			})
			if !page.Empty() || holds == 0 {
				t.Fatalf("after %d holds the page is %+v", holds, page)
			}
			woken := false
			n.locked(func() { n.Wait(page.Next, selection, func() { woken = true }) })
			if n.finishBacklog(); !woken {
				t.Error("a wait from the empty page sleeps through what came during the read")
			}
		})
	}
}

func TestALookupThatIsTooCostlyForOneHoldIsSpreadOverMany(t *testing.T) {
	n := newTestNode(1, 1<<20)
	long := "k" + strings.Repeat("-", 4000)
	n.deliver(1, Message{Channel: long, Payload: []byte("no")}, Message{Channel: long + "7-", Payload: []byte("yes")})
	// The index tries the latest of such patterns first.
	selection := Select(nil, append([]string{"*[78][-+]*"}, classPatterns(500)...))
	n.meter.stepsPerHold = testStepsPerHold
	if page := n.read(t, "0", selection, 10); len(page.Messages) != 1 || string(page.Messages[0].Payload) != "yes" {
		t.Errorf("got %d messages", len(page.Messages))
	}

	woken := false
	w := n.park(t, selection, func() { woken = true })
	n.finishBacklog()
	n.deliver(1, Message{Channel: long + "8+", Payload: []byte("again")})
	if page := n.read(t, w.Cursor.String(), selection, 10); !woken || len(page.Messages) != 1 {
		t.Errorf("woken %t, with %d messages", woken, len(page.Messages))
	}
	if n.meter.mostWork > 2*maxLookupWork {
		t.Errorf("a hold did work %d", n.meter.mostWork)
	}
}

func TestALargeSelectionWaitsInShortHoldsAndLeavesNothing(t *testing.T) {
	const size = 10_000
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(1, 1<<20)
		go n.Run(t.Context())
		selection := Select(numbered("k%d", size), numbered("k.*.%d.*", size))
		n.locked(func() { limitHolds(t, n) })
		before := liveHeap()
		for _, channel := range []string{"k9999", "k.x.5000.y"} {
			for _, registered := range []bool{false, true} {
				wakes := 0
				w := n.park(t, selection, func() { wakes++ })
				if registered {
					synctest.Wait()
				}
				n.deliver(1, kept("unselected"))
				if registered && wakes > 0 {
					t.Fatal("woken by another channel")
				}
				n.deliver(1, Message{Channel: channel})
				synctest.Wait()
				if page := n.read(t, w.Cursor.String(), selection, 10); wakes != 1 || len(page.Messages) != 1 {
					t.Fatalf("%s: woken %d times, with %d messages", channel, wakes, len(page.Messages))
				}
			}
		}
		if held := liveHeap() - before; held > 16*size {
			t.Errorf("%d bytes are still held", held)
		}
		runtime.KeepAlive(selection)
	})
}

func TestRegistrationsOfEndedWaitsDoNotPileUp(t *testing.T) {
	n := newTestNode(1, 1<<20)
	for round := range 20 {
		w := n.park(t, Select(numbered(fmt.Sprint("k", round, ".%d"), 500), nil), func() {})
		n.locked(func() { n.EndWait(w) })
	}
	if left := n.waiters.table.byChannel.Len(); left > 500 {
		t.Errorf("%d channels are registered", left)
	}
}

func TestManyWaitersAreWokenInShortHolds(t *testing.T) {
	const readers = 5000
	for want, change := range map[string]func(*testNode){
		"m":   func(n *testNode) { n.deliver(2, kept("m")) },
		"GAP": func(n *testNode) { n.end(2, (*Store).Lost) },
	} {
		n := newTestNode(1, 1<<20)
		n.link(2, 0)
		limitHolds(t, n)
		var waiters []*Waiter
		wakes := 0
		for range readers {
			waiters = append(waiters, n.park(t, Select([]string{"k"}, []string{"?"}), func() { wakes++ }))
		}
		n.locked(func() {
			if n.Keep(1, 1, []byte("k.other"), nil); n.meter.work > budget.Step {
				t.Errorf("a message that nobody waits for takes work %d", n.meter.work)
			}
		})
		change(n)
		last := waiters[readers-1]
		n.locked(func() { n.EndWait(last) }) // its wakeup is on its way
		if n.finishBacklog(); wakes != readers-1 {
			t.Errorf("%d of %d were woken", wakes, readers-1)
		}
		for _, w := range []*Waiter{waiters[0], waiters[readers-2], last} {
			n.expect(t, w.Cursor.String(), want)
		}
	}
}

func TestEvictionTakesShortHolds(t *testing.T) {
	const messages, maxBytes = 5000, 2 << 20
	for title, cause := range map[string]func(*testNode){
		"age": func(n *testNode) {
			time.Sleep(time.Hour)
			n.locked(n.expire)
		},
		"size": func(n *testNode) {
			n.options.MaxBytes = 300 << 10
			n.deliver(1, Message{Channel: "k", Payload: make([]byte, 5000)})
		},
	} {
		t.Run(title, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newTestNode(1, maxBytes)
				n.deliver(1, slices.Repeat([]Message{{Channel: "k1"}}, messages)...)
				limitHolds(t, n)
				cause(n)
				if left, _ := n.Size(); left < messages/2 {
					t.Errorf("one hold left %d messages", left)
				}
				if page := n.read(t, "0", Select(nil, []string{"k?*"}), 10); !page.Empty() {
					t.Errorf("a read gets %d messages of a record that is partly gone", len(page.Messages))
				}
				n.finishBacklog()
				if left, _ := n.Size(); left > 1 {
					t.Errorf("%d messages are left", left)
				}
			})
		})
	}
}

func TestTheSizeIsBoundedThoughTheBudgetIsAlwaysSpent(t *testing.T) {
	const maxBytes = 256 << 10
	n := newTestNode(1, maxBytes)
	n.meter.stepsPerHold = 1
	fill(n, 1, 5000)
	if _, size := n.Size(); size > maxBytes {
		t.Errorf("steady traffic leaves %d bytes", size)
	}
	for range 10 {
		n.deliver(1, Message{Channel: "k", Payload: make([]byte, maxBytes/2)})
		if _, size := n.Size(); size > 2*maxBytes+1 {
			t.Fatalf("large messages leave %d bytes", size)
		}
	}
}

func TestAFetchTakesShortHoldsWhileMessagesArrive(t *testing.T) {
	const fetched, later = 5000, 3000
	for title, hole := range map[string]bool{"into a hole": true, "onto the end": false} {
		t.Run(title, func(t *testing.T) {
			peer, n := newTestNode(1, 64<<20), newTestNode(2, 64<<20)
			fill(peer, 9, fetched)
			n.peers[1] = peer
			if n.link(9, 0); hole {
				n.link(9, fetched)
				fill(n, 9, later)
			}
			limitHolds(t, peer)
			limitHolds(t, n)
			n.released = func() { fill(n, 9, 10) }
			n.fetch(t.Context())
			n.released = nil

			page := n.read(t, "0", Select(nil, []string{"*"}), 1<<20)
			if want := max(fetched, int(n.received[9])); len(page.Messages) != want {
				t.Fatalf("%d messages of %d", len(page.Messages), want)
			}
			for i, m := range page.Messages {
				if string(m.Payload) != fmt.Sprint(i+1) {
					t.Fatalf("message %d is %s", i+1, m.Payload)
				}
			}
		})
	}
}

func TestReadersShareALargePayloadThatOutlastsEviction(t *testing.T) {
	n := newTestNode(1, 1<<20)
	large := bytes.Repeat([]byte("x"), 100<<10)
	n.deliver(1, Message{Channel: "k", Payload: slices.Clone(large)}, kept("small"))
	selection := Select([]string{"k"}, nil)
	first, second := n.read(t, "0", selection, 10).Messages, n.read(t, "0", selection, 10).Messages
	if &first[0].Payload[0] != &second[0].Payload[0] {
		t.Error("each reader has a copy")
	}
	fill(n, 1, 20_000)
	if !bytes.Equal(first[0].Payload, large) || string(first[1].Payload) != "small" {
		t.Error("a page changed after its messages were evicted")
	}
}

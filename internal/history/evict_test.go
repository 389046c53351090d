package history

import (
	"encoding/gob"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func on(channel, payload string) Message { return Message{Channel: channel, Payload: []byte(payload)} }

func only(channels ...string) *Selection { return Select(channels, nil) }

// flood delivers several times what the node can keep, on one channel.
func flood(n *testNode, boot uint64, channel string) {
	for range 3 * n.options.MaxBytes / 200 {
		n.deliver(boot, on(channel, fmt.Sprintf("%0120d", n.received[boot]+1)))
	}
}

// checkAccounts recounts a store that has no backlog.
func checkAccounts(t *testing.T, s *Store) {
	t.Helper()
	weights := map[string]int64{}
	for _, o := range s.origins {
		var bytes, emptied int64
		for e := range o.log.from(0) {
			bytes += e.size()
			weights[e.channel.name] += e.size()
		}
		for name, c := range o.log.channels.Scan {
			if bytes += c.emptySize(); len(c.kept()) == 0 {
				emptied += c.emptySize()
			} else {
				bytes += weightOverhead
				weights[name] += int64(weightOverhead + len(name))
			}
		}
		if bytes != o.log.bytes || emptied != o.log.emptied.bytes {
			t.Fatalf("%d bytes and %d emptied are counted as %d and %d", bytes, emptied, o.log.bytes, o.log.emptied.bytes)
		}
	}
	for name, bytes := range weights {
		if w, _ := s.weights.byName.Get(name); w == nil || w.bytes != bytes || bytes > s.weights.heaviest().bytes {
			t.Fatalf("%s has %d bytes and weighs %+v; the heaviest is %+v", name, bytes, w, s.weights.heaviest())
		}
	}
	if len(weights) != len(s.weights.heap) {
		t.Fatalf("%d channels have %d weights", len(weights), len(s.weights.heap))
	}
}

func TestABusyChannelCostsAQuietOneNothing(t *testing.T) {
	n := newTestNode(1, 64<<10)
	start := n.expect(t, "$")
	n.deliver(1, on("k.quiet", "alone"))
	n.deliver(1, on("k.busy", "first"), on("k.quiet", "in a record"))
	flood(n, 1, "k.busy")
	n.deliver(1, on("k.huge", strings.Repeat("x", 100<<10)))
	n.expectOf(t, only("k.quiet"), start, "alone", "in a record")
	n.expectOf(t, Select(nil, []string{"k.q*"}), start, "alone", "in a record")
	n.expectOf(t, only("k.empty"), start)
	for _, loser := range []*Selection{only("k.busy"), only("k.huge"), only("k.quiet", "k.busy"), Select(nil, []string{"*y"})} {
		n.expectOf(t, loser, start, "GAP")
	}
}

func TestAChannelIsWeighedAndEvictedAcrossOrigins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(1, 64<<10)
		for range 20 {
			n.deliver(1, on("k.single", strings.Repeat("x", 1000)))
		}
		for i := range 200 {
			time.Sleep(time.Millisecond)
			n.deliver(uint64(2+i%7%4), on("k.spread", fmt.Sprintf("%01000d", i)))
		}
		if single := n.read(t, "0", only("k.single"), 1000).Messages; len(single) != 20 {
			t.Errorf("the lighter channel has %d messages", len(single))
		}
		spread := n.read(t, "0", only("k.spread"), 1000).Messages
		if first := fmt.Sprintf("%01000d", 200-len(spread)); string(spread[0].Payload) != first {
			t.Errorf("the %d that are left are not the newest", len(spread))
		}
	})
}

func TestAgeIsAGapOnlyForTheChannelsThatHadMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(1, 64<<10)
		before := n.expect(t, "$")
		n.deliver(1, on("k.a", "a"))
		between := n.expect(t, "$")
		n.deliver(1, on("k.b", "b"))
		time.Sleep(time.Hour)
		n.expectOf(t, only("k.a"), before, "GAP")
		n.expectOf(t, only("k.a", "k.c"), between)
		n.expectOf(t, Select(nil, []string{"*a"}), between)
		n.expect(t, between, "GAP")
	})
}

func TestChannelsThatCameAndWentAreNoGapForOthers(t *testing.T) {
	for _, c := range []struct {
		rooms int
		quiet *Selection
	}{{5000, only("k.room.0", "k.room.77777")}, {50_000, Select([]string{"k.room.quiet"}, []string{"k.lobby.*"})}} {
		synctest.Test(t, func(t *testing.T) {
			peer := newTestNode(1, 1<<20)
			peer.deliver(9, on("k.room.0", "read"))
			start := peer.expect(t, "0", "read")
			for i := 1; i <= c.rooms; i++ {
				peer.deliver(9, on(fmt.Sprint("k.room.", i), "m"))
			}
			time.Sleep(time.Hour)
			peer.runInSteps(peer.evict)
			n := newTestNode(2, 1<<20)
			n.peers[1] = peer
			n.fetch(t.Context())
			for _, n := range []*testNode{peer, n} {
				if _, size := n.Size(); size == 0 || size > 1<<20/emptiedShare+1<<20/summaryShare {
					t.Errorf("what is remembered counts as %d bytes", size)
				}
				n.expectOf(t, c.quiet, start)
				n.expectOf(t, Select(nil, []string{"k.room.1?"}), start, "GAP")
				for i := 1; i <= c.rooms; i += 97 {
					n.expectOf(t, only(fmt.Sprint("k.room.", i)), start, "GAP")
				}
				n.deliver(8, on("k.room.1", "again"))
				n.expectOf(t, only("k.room.1"), start, "GAP")
			}
		})
	}
}

func TestPagesPassAKnownLossButNotANewOne(t *testing.T) {
	n, both := newTestNode(1, 64<<10), only("k.quiet", "k.busy")
	start := n.expect(t, "$")
	for i := range 3 {
		n.deliver(1, on("k.quiet", fmt.Sprint(i)))
	}
	flood(n, 1, "k.busy")
	var within string
	for _, cursor := range []string{"0", n.expectOf(t, both, start, "GAP"), n.last(both, 1<<20).String()} {
		for i := range 3 {
			page := n.read(t, cursor, both, 1)
			if len(page.Messages) != 1 || string(page.Messages[0].Payload) != fmt.Sprint(i) {
				t.Fatalf("page %d is %+v", i, page)
			}
			cursor = page.Next.String()
		}
		if within = cursor; len(n.read(t, cursor, both, 1000).Next.String()) != len(n.expect(t, "$")) {
			t.Error("the cursor is longer than usual after it has passed the loss")
		}
	}
	n.deliver(1, on("k.busy", strings.Repeat("x", 1000)))
	n.expectOf(t, both, within, "GAP")
}

func TestAReaderWithoutAGapGetsNoPartOfARecord(t *testing.T) {
	n, both := newTestNode(1, 16<<10), only("k.quiet", "k.busy")
	n.deliver(1, on("k.quiet", "half"), on("k.busy", strings.Repeat("x", 20<<10)))
	n.deliver(1, on("k.quiet", "whole"))
	n.expectOf(t, both, "0", "whole")
	n.expectOf(t, both, n.last(both, 5).String(), "whole")
	n.expectOf(t, only("k.quiet"), "0", "half", "whole")
}

func TestAnEarlierReleaseIsSentOnlyWhatFollowsTheLastLoss(t *testing.T) {
	n := newTestNode(1, 16<<10)
	n.deliver(1, on("k.quiet", "before"))
	n.deliver(1, on("k.busy", strings.Repeat("x", 20<<10)))
	n.deliver(1, on("k.quiet", "after"))
	here, there := net.Pipe()
	defer here.Close()
	go func() { _ = n.ServeFetch(there) }() // it fails when the test stops reading
	var p part
	if err := gob.NewEncoder(here).Encode(request{}); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(here).Decode(&p); err != nil || !p.Last || p.After != 2 || p.Through != 3 || len(p.Messages) != 1 {
		t.Errorf("got %+v, error %v", p, err)
	}
}

// Whatever a summary has had to give up, it never claims less than a channel lost.
func TestASummaryNeverOmitsALoss(t *testing.T) {
	random, losses := rand.New(rand.NewPCG(1, 2)), map[string]loss{}
	var f forgotten
	for i := range 3000 {
		name := strings.Repeat("k", random.IntN(3)*40) + fmt.Sprintf("%x", random.IntN(1<<random.IntN(14)))
		seq := 1 + random.Uint64N(1<<random.IntN(45))
		lost := loss{seq, 1 + random.Uint32N(20), seq - random.Uint64N(2), stamp(i + 1)}
		losses[name] = losses[name].join(lost)
		for f.add(name, lost, 16<<10); f.size() > 16<<10; {
			f.shrink()
		}
	}
	for ; ; f.shrink() {
		for name, lost := range losses {
			if claimed := f.of(name); claimed.join(lost) != claimed {
				t.Fatalf("%s lost %+v, and a summary of %d bytes says %+v", name, lost, f.size(), claimed)
			}
		}
		if f.size() == 0 {
			break
		}
	}
}

func TestCompactionKeepsEveryMessage(t *testing.T) {
	n := newTestNode(1, 1<<20)
	var want []string
	for i := range 40_000 {
		if n.deliver(1, on("k.busy", strings.Repeat("x", i%300))); i%100 == 0 {
			want = append(want, strings.Repeat(fmt.Sprint(i), i%7))
			n.deliver(1, on("k.quiet", want[len(want)-1]))
		}
	}
	n.expectOf(t, only("k.quiet"), "0", want...)
	if slices.ContainsFunc(n.read(t, "0", only("k.busy"), 1<<20).Messages, func(m Message) bool { return strings.Trim(string(m.Payload), "x") != "" }) {
		t.Error("a payload has changed")
	}
}

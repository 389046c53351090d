//go:build linux

package faults

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"
)

func TestFrozenPeer(t *testing.T) {
	long(t)
	for _, s := range frozenPeerScenarios {
		t.Run(s.name, func(t *testing.T) { s.run(t) })
	}
}

var frozenPeerScenarios = []scenario{
	{"frozen peer overruns the default log", func(t testing.TB) timings { return freezePeer(t, steadyRate, false) }},
	{"frozen peer holds a burst for the link timeout", func(t testing.TB) timings { return freezePeer(t, unpaced, false) }},
	{"frozen peer misses nothing with a large log", func(t testing.TB) timings {
		return freezePeer(t, steadyRate, true, "--replay-bytes", "256mb")
	}},
}

// freezePeer publishes at a rate to a frozen node, which then gets everything or else a gap.
func freezePeer(t testing.TB, rate int, whole bool, flags ...string) (times timings) {
	a, b, _ := newLab(t).threeNodes(flags...)
	f := newFlow(a, b, load{size: 10_000, rate: rate, count: scaled(8000, 20_000)})
	b.freeze()
	over := time.After(scaled(0, 10*time.Second))
	f.begin(a)
	<-f.stopped
	<-over
	b.thaw()

	seen := f.drain()
	must(t, seen.publishErr)
	logFigure(t, "%v", seen)
	times.add("publisher held", seen.held, 2*time.Second)
	equal(t, "everything arrived", seen.lost == 0, whole)
	equal(t, "no gap was reported", seen.gaps == 0, whole)
	equal(t, "gaps counted", b.info("mesh_gaps"), seen.gaps)
	return times
}

func TestReplayIsPacedToDrainingSubscribers(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	nodes := l.mesh(2)
	a, b := nodes[0], nodes[1]
	// 50 MB fits the log, and is well past a subscriber's 32 MB.
	f := newFlow(a, b, load{size: 10_000, rate: unpaced, count: 5000, drainRate: 1000})
	stuck := b.subscriber(f.channel)
	a.cutFrom(b.host)
	a.awaitInfo("mesh_links", 0)
	f.begin(a)
	<-f.stopped
	l.Heal()

	logFigure(t, "%v", f.expectWhole())
	b.awaitInfo("clients_closed_pending_messages", 1)
	stuck.ExpectClosed()
}

func TestLargeMessageCrossesSlowLink(t *testing.T) {
	long(t)
	l := newLab(t)
	a, b, _ := l.threeNodes("--cluster-key", keygen(t))
	l.throttle()
	subscriber, opened := b.subscriber("c"), a.info("mesh_links_opened")
	random := make([]byte, 32<<20)
	_, _ = rand.Read(random) // never fails
	payload := string(random)

	began := time.Now()
	equal(t, "PUBLISH", a.do("PUBLISH", "c", payload).String(), ":1")
	// Interest overtakes the message, and the other direction stays usable.
	b.expectDelivery("back", a.subscriber("back"))
	logFigure(t, "a subscribe and a message the other way took %v meanwhile", time.Since(began).Round(time.Millisecond))
	equal(t, "the message is intact", subscriber.Next().Items[2].Text == payload, true)
	took := time.Since(began)

	logFigure(t, "32 MB in %v", took.Round(time.Millisecond))
	equal(t, "the link was slow", took > 5*time.Second, true)
	equal(t, "links opened", a.info("mesh_links_opened"), opened)
}

func TestSaturatedSlowLinksSuspectNobody(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	// The log fills at once and paces the publishers. The short run has a small
	// one, which drains sooner.
	nodes := l.mesh(3, "--replay-bytes", scaled("16mb", "64mb"))
	l.throttle()
	saturate(t, nodes, load{size: 10_000, rate: unpaced})
}

// The log is full when the link breaks, so publishers must wait until the next one takes over.
func TestResetUnderSaturationRestoresPacing(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	nodes := l.mesh(2, "--replay-bytes", "8mb")
	a, b := nodes[0], nodes[1]
	l.throttle()
	// 20 MB/s is three times what the link carries.
	f := startFlow(a, b, load{size: 10_000})
	f.awaitDelivery(500)
	a.resetWith(b.host, func() {})
	time.Sleep(scaled(5*time.Second, 20*time.Second))

	logFigure(t, "%v", f.expectWhole())
}

func TestSaturatedProcessorsSuspectNobody(t *testing.T) {
	long(t)
	saturate(t, newLab(t).mesh(3), load{size: 10_000, rate: unpaced, window: 1000})
}

// saturate sends from each node to each other as fast as they go, while clients subscribe.
func saturate(t *testing.T, nodes []*node, shape load) {
	origins, logged := map[*flow]*node{}, map[*node]int{}
	for _, from := range nodes {
		logged[from] = len(from.Output())
		for _, to := range nodes {
			if from != to {
				origins[newFlow(from, to, shape)] = from
			}
		}
	}
	for f, from := range origins {
		f.begin(from)
	}
	var slowest time.Duration
	for i, end := 0, time.Now().Add(scaled(4*time.Second, time.Minute)); time.Now().Before(end); i++ {
		time.Sleep(500 * time.Millisecond)
		asked := time.Now()
		nodes[i%len(nodes)].subscriber("meanwhile")
		slowest = max(slowest, time.Since(asked))
	}
	for f := range origins {
		f.stopping.Store(true)
	}

	var total flowCounts
	for f := range origins {
		seen := f.expectWhole()
		total.acknowledged, total.held = total.acknowledged+seen.acknowledged, max(total.held, seen.held)
		total.lost, total.gaps = total.lost+seen.lost, total.gaps+seen.gaps
	}
	logFigure(t, "%v; publishers held for %v and a subscribe for %v at most",
		total, total.held.Round(time.Millisecond), slowest.Round(time.Millisecond))
	for _, n := range nodes {
		for _, sign := range []string{"suspect", "link lost", `"event":"fail"`} {
			if strings.Contains(strings.ToLower(n.Output()[logged[n]:]), sign) {
				t.Errorf("%s logged %q", n.name, sign)
			}
		}
	}
}

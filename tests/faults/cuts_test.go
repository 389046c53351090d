//go:build linux

package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestResetsLoseNothing(t *testing.T) {
	t.Parallel()
	resetFiveTimes(t)
}

func resetFiveTimes(t testing.TB) (times timings) {
	a, b, _ := newLab(t).threeNodes()
	count := scaled(10_000, 50_000)
	f := startFlow(a, b, load{count: count})
	for i := 1; i <= 5; i++ {
		f.awaitDelivery(i * count / 6)
		a.awaitMember(b, "path", "direct")
		opened := a.info("mesh_links_opened")
		a.resetWith(b.host, func() {})
		redistest.Eventually(t, "a new link", func() bool { return a.info("mesh_links_opened") > opened })
	}
	seen := f.expectWhole()
	logFigure(t, "%v", seen)
	times.add("longest pause", seen.pause, time.Second)
	return times
}

func TestCutPathIsRelayed(t *testing.T) {
	t.Parallel()
	runInParallel(t, cutPathScenarios)
}

var cutPathScenarios = []scenario{
	{"cut both ways", func(t testing.TB) timings { return cutPath(t, func(a, b *host) { a.cutFrom(b) }) }},
	{"cut data only", func(t testing.TB) timings { return cutPath(t, func(a, b *host) { b.DropFrom(a.Host) }) }},
	{"cut return only", func(t testing.TB) timings { return cutPath(t, func(a, b *host) { a.DropFrom(b.Host) }) }},
}

func cutPath(t testing.TB, cut func(a, b *host)) (times timings) {
	l := newLab(t)
	a, b, c := l.threeNodes("--cluster-key", keygen(t))
	f := startFlow(a, b, load{})
	cut(a.host, b.host)
	over := time.After(scaled(4*time.Second, 30*time.Second))

	a.awaitMember(b, "path", "via c")
	b.awaitMember(a, "path", "via c")
	equal(t, "state over a relay", a.member(b, "state"), "alive")
	equal(t, "relayed links", a.info("mesh_links_relayed"), 1)
	c.awaitInfo("mesh_relaying", 1)
	f.advance(100)
	a.expectDelivery("during", b.subscriber("during"))
	<-over

	l.Heal()
	awaitMesh(a, b, c)
	c.awaitInfo("mesh_relaying", 0)
	f.advance(100)
	seen := f.expectWhole()
	equal(t, "messages that the relay took for itself", c.info("mesh_messages_received"), 0)
	logFigure(t, "%v", seen)
	times.add("longest pause", seen.pause, 5*time.Second)
	return times
}

func TestCutOffPublisherResumes(t *testing.T) {
	t.Parallel()
	cutOffPublisher(t)
}

func cutOffPublisher(t testing.TB) (times timings) {
	l := newLab(t)
	a, b, c := l.threeNodes()
	f := startFlow(a, b, load{})
	a.cutFrom(b.host, c.host)
	over := time.After(scaled(4*time.Second, 30*time.Second))
	a.awaitInfo("mesh_links", 0)
	<-over
	equal(t, "path without a link", a.member(b, "path"), "")
	if lag := a.number(a.member(b, "lag")); lag < steadyRate {
		t.Errorf("the lag is only %d after seconds without a link", lag)
	}

	before, healed := f.seen(), time.Now()
	l.Heal()
	f.awaitDelivery(before.next + 1)
	times.add("resumed after heal", time.Since(healed), 5*time.Second)
	f.awaitDelivery(before.acknowledged)
	times.add("caught up after heal", time.Since(healed), 5*time.Second)
	seen := f.expectWhole()
	logFigure(t, "%v", seen)

	a.awaitMember(b, "lag", "0")
	equal(t, "messages sent", a.info("mesh_messages_sent") >= seen.acknowledged, true)
	equal(t, "messages received", b.info("mesh_messages_received"), seen.acknowledged)
	equal(t, "a replay is counted", a.info("mesh_replays") > 0, true)
	equal(t, "gaps", b.info("mesh_gaps"), 0)
	return times
}

func TestCutOffNodeRejoinsWithNewSubscriptions(t *testing.T) {
	t.Parallel()
	cutOffAndRejoin(t)
}

func cutOffAndRejoin(t testing.TB) (times timings) {
	l := newLab(t)
	a, b, c := l.threeNodes()
	nodes := []*node{a, b, c}
	events, old := a.subscriber(eventsChannel), c.subscriber("old")
	c.cutFrom(a.host, b.host)
	over := time.After(scaled(0, 2*time.Minute))

	events.Expect(event("fail", c))
	equal(t, "state", a.member(c, "state"), "failed")
	equal(t, "subscribers on a failed member", a.subscribers("old"), 0)
	c.awaitMember(a, "state", "failed")
	// These are confirmed during the cut, so what follows them is owed.
	onA, onC := a.subscriber("on-a"), c.subscriber("on-c")
	patterned := c.dial()
	patterned.Check(`*["psubscribe" "p.*" :1]`, "PSUBSCRIBE", "p.*")
	equal(t, "PUBLISH across the cut", a.do("PUBLISH", "on-c", "early").String(), ":0")
	equal(t, "PUBLISH across the cut", c.do("PUBLISH", "on-a", "early").String(), ":0")
	<-over

	healed := time.Now()
	l.Heal()
	onA.Expect(message("on-a", "early"))
	onC.Expect(message("on-c", "early"))
	times.add("delivery after heal", time.Since(healed), 5*time.Second)
	events.Expect(event("join", c))
	awaitMesh(nodes...)
	for _, n := range nodes {
		n.expectDelivery("old", old)
		n.expectDelivery("on-a", onA)
		n.expectDelivery("on-c", onC)
		n.do("PUBLISH", "p.1", n.name)
		patterned.Expect(fmt.Sprintf(`*["pmessage" "p.*" "p.1" %q]`, n.name))
		equal(t, "gaps on "+n.name, n.info("mesh_gaps"), 0)
	}
	return times
}

// B receives nothing from A or a relay, so only a bound keeps A from keeping every message for it.
func TestUnreachablePeerTakesBoundedMemory(t *testing.T) {
	long(t)
	publishToUnreachablePeer(t)
}

func publishToUnreachablePeer(t testing.TB) (times timings) {
	l := newLab(t)
	a, b, c := l.threeNodes()
	count := scaled(40_000, 200_000)
	f := newFlow(a, c, load{size: 10_000, rate: unpaced, count: count, window: 500})
	b.subscriber(f.channel)
	b.DropFrom(a.Host)
	b.DropFrom(c.Host)
	f.begin(a)
	seen := f.expectWhole()

	peak := a.peakMemoryMB()
	logFigure(t, "%v on the third node; %d MB published, peak memory %d MB", seen, count/100, peak)
	times.add("publisher held", seen.held, 2*time.Second)
	if logBytes := a.info("mesh_log_bytes"); peak > 256 || logBytes > 65<<20 {
		t.Errorf("with a log of 64 MB, it holds %d bytes and memory peaked at %d MB", logBytes, peak)
	}
	return times
}

func TestVanishedSubscriberIsEndedByKeepalive(t *testing.T) {
	t.Parallel()
	cutOffSubscriber(t)
}

func cutOffSubscriber(t testing.TB) (times timings) {
	l := newLab(t)
	nodes := l.mesh(2, "--tcp-keepalive", "1")
	a, b, clientHost := nodes[0], nodes[1], l.addHost()
	remote := b.dialFrom(clientHost)
	remote.Check(`*["subscribe" "c" :1]`, "SUBSCRIBE", "c")

	// The subscriber is idle for longer than two clients in turn that timeout closes.
	b.dial().Check("+OK", "CONFIG", "SET", "timeout", "1")
	b.dial().ExpectClosed()
	b.dial().ExpectClosed()
	a.expectDelivery("c", remote)
	// Data in flight would leave the connection to retransmission, not to keepalive.
	remote.Check(`*["pong" ""]`, "PING")
	redistest.Eventually(t, "the reply's acknowledgement", func() bool { return !b.hasUnacknowledged(clientHost) })

	clientHost.cutFrom(b.host)
	vanished := time.Now()
	redistest.Eventually(t, "the subscriber to stop counting", func() bool { return a.subscribers("c") == 0 })
	times.add("interest ended", time.Since(vanished), 5*time.Second)
	return times
}

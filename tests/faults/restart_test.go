//go:build linux

package faults

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestRollingRestartLosesNothing(t *testing.T) {
	t.Parallel()
	restartThreeNodes(t)
}

func restartThreeNodes(t testing.TB) timings { return restartEach(t, newLab(t).mesh(3)) }

func TestKeyRotatesByRollingRestarts(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	old, fresh := keygen(t), keygen(t)
	nodes := l.mesh(3, "--cluster-key", old)
	for _, keys := range []string{old + "," + fresh, fresh + "," + old, fresh} {
		restartEach(t, nodes, "--cluster-key", keys)
	}
	l.addHost().start("late", "--cluster-key", old).AwaitOutput("peer refused: wrong cluster key")
	for _, n := range nodes {
		equal(t, "links of "+n.name, n.info("mesh_links"), 2)
		equal(t, "a key is in the log", strings.Contains(n.Output(), old) || strings.Contains(n.Output(), fresh), false)
	}
}

// restartEach replaces each of three nodes in turn, while it publishes to the other
// two and they publish to each other and to it.
func restartEach(t testing.TB, nodes []*node, flags ...string) (times timings) {
	shape := load{rate: scaled(500, steadyRate)}
	var slowest time.Duration
	var messages int
	for i, leaving := range nodes {
		x, y := nodes[(i+1)%3], nodes[(i+2)%3]
		events := x.subscriber(eventsChannel)
		staying := []*flow{startFlow(x, y, shape), startFlow(y, x, shape)}
		fromLeaving := []*flow{startFlow(leaving, x, shape), startFlow(leaving, y, shape)}
		leaving.subscriber(staying[0].channel)
		staying[0].advance(shape.rate / 10)

		slowest = max(slowest, leaving.terminate())
		events.Expect(event("leave", leaving))
		for _, f := range fromLeaving {
			seen := f.drain()
			equal(t, "lost of what "+leaving.name+" acknowledged", seen.lost, 0)
			messages += seen.acknowledged
		}
		equal(t, "subscribers after the leave", x.subscribers(staying[0].channel), 1)

		nodes[i] = leaving.start(leaving.name, flags...)
		events.Expect(event("join", nodes[i]))
		awaitMesh(nodes...)
		for _, f := range staying {
			f.advance(shape.rate / 10)
			messages += f.expectWhole().acknowledged
		}
		for _, n := range nodes {
			equal(t, "gaps on "+n.name, n.info("mesh_gaps"), 0)
		}
	}
	logFigure(t, "%d messages checked", messages)
	times.add("slowest exit", slowest, 8*time.Second)
	return times
}

func TestKilledNodeReturnsOnNewAddress(t *testing.T) {
	t.Parallel()
	runInParallel(t, killedNodeScenarios)
}

var killedNodeScenarios = []scenario{
	{"killed and its host resets", func(t testing.TB) timings { return killAndMove(t, false) }},
	{"killed and its host vanishes", func(t testing.TB) timings { return killAndMove(t, true) }},
}

// killAndMove kills a node, whose host then answers with resets or is silent.
func killAndMove(t testing.TB, silent bool) (times timings) {
	l := newLab(t)
	a, b, c := l.threeNodes()
	elsewhere := l.addHost()
	c.subscriber("old")
	onA, events := a.subscriber("on-a"), a.subscriber(eventsChannel)
	if silent {
		c.cutFrom(l.hosts[0], l.hosts[1], elsewhere)
	}
	c.Crash()

	killed, crashed := time.Now(), c
	c = elsewhere.start("c")
	c.expectDelivery("on-a", onA)
	a.expectDelivery("on-c", c.subscriber("on-c"))
	times.add("delivery both ways", time.Since(killed), 3*time.Second)
	redistest.Eventually(t, "the old subscriber to stop counting", func() bool {
		return a.subscribers("old")+b.subscribers("old")+c.subscribers("old") == 0
	})
	times.add("old subscribers gone", time.Since(killed), 3*time.Second)

	// The old boot's end and the new one's start may come in either order.
	got := []string{events.Next().String(), events.Next().String(), events.Next().String()}
	slices.Sort(got)
	if want := []string{event("fail", crashed), gap(crashed, "restarted"), event("join", c)}; !slices.Equal(got, want) {
		t.Errorf("got events %v, want %v", got, want)
	}
	equal(t, "address", a.member(c, "mesh-addr"), elsewhere.IP+":7946")
	equal(t, "members", a.info("mesh_members"), 3)
	return times
}

func TestStopIsPromptWithFrozenPeerAndStuckSubscriber(t *testing.T) {
	t.Parallel()
	stopWithFrozenPeer(t)
}

func stopWithFrozenPeer(t testing.TB) (times timings) {
	a, b, c := newLab(t).threeNodes()
	// 20 MB is more than sockets hold, and less than closes a subscriber.
	f := newFlow(a, b, load{size: 10_000, rate: unpaced, count: 2000})
	a.subscriber(f.channel)
	c.subscriber("c")
	f.begin(a)
	f.expectWhole()
	onB := b.subscriber("c", eventsChannel)
	c.freeze()
	equal(t, "PUBLISH", a.do("PUBLISH", "c", "last").String(), ":2")

	times.add("exit", a.terminate(), 8*time.Second)
	onB.Expect(message("c", "last"), event("leave", a))
	// The wait for C ends at the deadline, or when C is found dead.
	if log := a.Output(); !strings.Contains(log, "leaving without a goodbye") && !strings.Contains(log, `"event":"fail","peer":"c"`) {
		t.Error("the log does not mention the frozen peer")
	}
	return times
}

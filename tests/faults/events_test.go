//go:build linux

package faults

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestCrashIsFailureAndThenExpiredGap(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	l := newLab(t)
	nodes := l.mesh(2, "--replay-age", "15s")
	a, b := nodes[0], nodes[1]
	events, everything := a.subscriber(eventsChannel), a.dial()
	everything.Check(`*["psubscribe" "*" :1]`, "PSUBSCRIBE", "*")
	b.subscriber("c")
	equal(t, "subscribers", a.subscribers("c"), 1)

	b.Crash()
	events.Expect(event("fail", b))
	equal(t, "subscribers on a failed member", a.subscribers("c"), 0)
	events.Expect(gap(b, "expired"))
	equal(t, "gaps", a.info("mesh_gaps"), 1)
	a.AwaitOutput("gap: messages from a peer may have been lost")
	a.awaitInfo("mesh_members", 1)
	everything.Check(`*["pong" ""]`, "PING") // no pattern matches an event
}

func TestOnGapDisconnectClosesOnlySubscribers(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a, b, c := l.threeNodes("--on-gap", "disconnect", "--replay-bytes", "64kb")
	events, plain, ordinary := b.subscriber(eventsChannel), b.subscriber("c"), b.dial()
	elsewhere := c.subscriber("elsewhere")
	b.cutFrom(a.host, c.host)
	a.awaitInfo("mesh_links", 1)
	for range 100 {
		a.do("PUBLISH", "c", strings.Repeat("x", 10_000))
	}
	l.Heal()

	for events.Next().String() != gap(a, "overrun") {
		continue // a fail and a join come first if the cut lasted long enough
	}
	events.ExpectClosed()
	equal(t, "bytes delivered past the gap", plain.ExpectClosed(), 0)
	ordinary.Check("+PONG", "PING")
	equal(t, "subscribers closed", b.info("clients_closed_gap"), 2)

	awaitMesh(a, b, c)
	a.expectDelivery("elsewhere", elsewhere)
	a.expectDelivery("again", b.subscriber("again"))
}

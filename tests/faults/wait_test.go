//go:build linux

package faults

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestWaitedMessagesOutliveThePublishersNode(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a, b, c := l.threeNodes()
	// On slow links, most of the messages are still on A when WAIT is sent.
	l.throttle()
	const count = 500
	onB, onC, publisher := b.subscriber("c"), c.subscriber("c"), a.dial()
	padding := strings.Repeat("x", 10_000)
	for i := range count {
		publisher.Send("PUBLISH", "c", strconv.Itoa(i)+padding)
	}
	publisher.Send("WAIT", "2", "0")
	for range count + 1 {
		publisher.Expect(":2")
	}
	// The cut stops the kernel from sending what the process left behind.
	a.cutFrom(b.host, c.host)
	a.Crash()
	for i := range count {
		onB.Expect(message("c", strconv.Itoa(i)+padding))
		onC.Expect(message("c", strconv.Itoa(i)+padding))
	}
}

func TestWaitAcrossCut(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a, b, c := l.threeNodes()
	subscriber, publisher := b.subscriber("c"), a.dial()
	b.cutFrom(a.host, c.host)
	publisher.Check(":1", "PUBLISH", "c", "m")
	publisher.Check(":1", "WAIT", "1", "0") // C does not want it

	began := time.Now()
	publisher.Check(":1", "WAIT", "2", "300")
	if took := time.Since(began); took < 300*time.Millisecond {
		t.Errorf("a WAIT of 300 ms gave up after %v", took)
	}

	closing := a.dial()
	closing.Do("PUBLISH", "unwanted", "m")
	closing.Send("WAIT", "2", "0")
	publisher.Send("WAIT", "2", "0")
	publisher.Send("PING")
	a.awaitInfo("blocked_clients", 2)
	clients := a.info("connected_clients")
	must(t, closing.Close())
	a.awaitInfo("blocked_clients", 1)
	a.awaitInfo("connected_clients", clients-1)

	a.awaitInfo("mesh_links", 1)
	l.Heal()
	publisher.Expect(":2", "+PONG")
	subscriber.Expect(message("c", "m"))
}

func TestWaitDoesNotCountPeerThatMissedMessages(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	nodes := l.mesh(2, "--replay-bytes", "64kb")
	a, b := nodes[0], nodes[1]
	b.subscriber("c")
	publisher := a.dial()
	a.cutFrom(b.host)
	a.awaitInfo("mesh_links", 0)
	for range 100 {
		publisher.Do("PUBLISH", "c", strings.Repeat("x", 10_000))
	}
	l.Heal()
	b.awaitInfo("mesh_gaps", 1)
	a.awaitMember(b, "lag", "0")
	publisher.Check(":0", "WAIT", "1", "100")

	// The loss counts against this connection for good, and against no other.
	fresh := a.dial()
	publisher.Check(":1", "PUBLISH", "c", "m")
	fresh.Check(":1", "PUBLISH", "c", "m")
	fresh.Check(":1", "WAIT", "1", "0")
	publisher.Check(":0", "WAIT", "1", "100")
}

package gossip

import (
	"testing"
	"testing/synctest"
	"time"
)

const (
	backlogMessages = 300
	backlogSize     = 10 << 10
	// pacedMessages is the most of such a backlog that is sent ahead of the Resumes.
	pacedMessages = paceAhead * (paceBytes/backlogSize + 1)
)

func (n *simNode) setCongested(congested bool) { n.locked(func() { n.congested = congested }) }

func (n *simNode) full() (full bool) {
	n.locked(func() { full = n.mesh.FullLocked() })
	return full
}

// slowPair has a small log, and paths that carry a tenth of what saturate offers.
func (c *cluster) slowPair(t *testing.T) (a, b *simNode) {
	t.Helper()
	c.forbidGaps()
	c.config.ReplayBytes, c.net.window, c.net.latency = 1<<20, 32<<10, 20*time.Millisecond
	a, b, _ = c.threeNodes(t)
	<-b.subscribe(news, 1)
	return a, b
}

// saturate publishes for about two seconds, at the pace of a slowPair's path.
func saturate(a, b *simNode) { stream(a, b, 200, 16<<10, time.Millisecond) }

// replaying returns a pair whose replay has just been halted by b's subscribers.
func (c *cluster) replaying(t *testing.T) (a, b *simNode) {
	t.Helper()
	a, b, _ = c.threeNodes(t)
	<-b.subscribe(news, 1)
	b.machine.setFrozen(true)
	time.Sleep(simTimeout)
	stream(a, b, backlogMessages, backlogSize, time.Millisecond)
	b.setCongested(true)
	b.machine.setFrozen(false)
	within(t, 5*time.Second, "the replay to begin", func() bool { return b.count() > 0 })
	time.Sleep(time.Second)
	if got := b.count(); got > pacedMessages {
		t.Fatalf("%d messages were replayed to congested subscribers", got)
	}
	return a, b
}

func TestAResetUnderBackpressureLosesNothing(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b := c.slowPair(t)
		for range 3 {
			saturate(a, b)
			c.net.reset(a.addr, b.addr)
		}
		saturate(a, b)
	})
}

// A queue that is still full of the old link's data drops the new one's first packet.
func TestAResetWhoseRedialIsDroppedLosesNothing(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b := c.slowPair(t)
		saturate(a, b)
		c.net.reset(a.addr, b.addr)
		c.net.cut(a.addr, b.addr)
		time.AfterFunc(100*time.Millisecond, c.net.heal)
		saturate(a, b)
	})
}

func TestLeavingARelayUnderBackpressureLosesNothing(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b := c.slowPair(t)
		c.net.cut(a.addr, b.addr)
		within(t, 10*time.Second, "a relay", func() bool { return pathTo(a, b) == "via c" })
		time.Sleep(time.Second)
		saturate(a, b)
		c.net.heal()
		for range 4 {
			saturate(a, b)
		}
		if path := pathTo(a, b); path != "direct" {
			t.Errorf("the path is %q", path)
		}
	})
}

func TestAResetDoesNotExtendTheHoldOfAnUnreachablePeer(t *testing.T) {
	for name, fault := range map[string]pathFault{"no answer": dropsAll, "handshakes only": dropsLarge} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.config.ReplayBytes = smallLog
				a, b, relay := c.threeNodes(t)
				relay.leave()
				<-b.subscribe(news, 1)
				// One record arrives unacknowledged, so the next link starts further on.
				c.net.breakPath(b.addr, a.addr, dropsAll)
				a.publish(draft{news, 10})
				within(t, time.Second, "the record", func() bool { return b.count() == 1 })
				c.net.breakPath(a.addr, b.addr, fault)
				for !a.full() {
					a.publish(draft{news, 2 * simMTU})
				}
				began := time.Now()
				time.Sleep(simTimeout / 4)
				c.net.reset(a.addr, b.addr)
				c.net.change(func() { delete(c.net.faults, simPath{b.addr, a.addr}) })
				if stream(a, b, 100, 2*simMTU, time.Millisecond); time.Since(began) > simTimeout {
					t.Errorf("publishers were held for %v", time.Since(began))
				}
				b.stop()
			})
		})
	}
}

// The peer's next heartbeat reports what it had received before the cut, when the log is full already.
func TestALateAckDoesNotExtendTheHoldOfAnUnreachablePeer(t *testing.T) {
	for name, leads := range map[string]bool{"the publisher leads": true, "the peer leads": false} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.config.ReplayBytes = smallLog
				a, b, relay := c.threeNodes(t)
				relay.leave()
				if a.mesh.leads(b.mesh.boot) != leads {
					a, b = b, a
				}
				<-b.subscribe(news, 1)
				a.publish(draft{news, 10})
				within(t, time.Second, "the record", func() bool { return b.count() == 1 })
				// TCP soon stops sending in the other direction too, for want of acknowledgements.
				c.net.breakPath(a.addr, b.addr, dropsAll)
				time.AfterFunc(simTimeout/4, func() { c.net.cut(a.addr, b.addr) })
				for !a.full() {
					a.publish(draft{news, 10}) // the first ones share its segment, so its ack frees nothing
				}
				began := time.Now()
				if stream(a, b, 1, 10, time.Millisecond); time.Since(began) > simTimeout {
					t.Errorf("publishers were held for %v", time.Since(began))
				}
				b.stop()
			})
		})
	}
}

func TestAClosedMeshHoldsNoPublisher(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.ReplayBytes = smallLog
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		b.machine.setFrozen(true)
		for !a.full() {
			a.publish(draft{news, 1000})
		}
		if a.stop(); a.full() {
			t.Error("the log is still full")
		}
		b.stop()
	})
}

func TestALeaveDuringAPacedReplayDeliversEverything(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b := c.replaying(t)
		if a.leave(); b.count() != backlogMessages {
			t.Errorf("%d of %d messages arrived", b.count(), backlogMessages)
		}
	})
}

func TestAPacedReplayOutlastsTheReplayAgeButNotItsCap(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.ReplayAge = 5 * simTimeout
		c.forbidGaps()
		_, b := c.replaying(t)
		time.Sleep((pacingTimeouts - 2) * simTimeout)
		if got := b.count(); got > pacedMessages {
			t.Errorf("%d messages arrived before the cap", got)
		}
		within(t, 2*simTimeout, "the rest", func() bool { return b.count() == backlogMessages })
	})
}

func TestTheBacklogOfAShortStallIsPaced(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		opened := a.stats().LinksOpened
		b.machine.setFrozen(true)
		stream(a, b, backlogMessages, backlogSize, simTimeout/2/backlogMessages)
		b.setCongested(true)
		b.machine.setFrozen(false)
		time.Sleep(2 * simTimeout)
		if got, queued := b.count(), (sendWindow+c.net.window)/backlogSize+1; got > queued+pacedMessages {
			t.Errorf("%d messages were sent to congested subscribers", got)
		}
		b.setCongested(false)
		within(t, time.Second, "the rest", func() bool { return b.count() == backlogMessages })
		if a.stats().LinksOpened != opened {
			t.Error("the stall reset the link")
		}
	})
}

func TestTheFirstOverrunKeepsMostOfTheLog(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.ReplayBytes = 4 << 20
		a, b := c.replaying(t)
		// With no time passing, the cursor cannot keep ahead.
		for range 2 * backlogMessages {
			a.publish(draft{news, backlogSize})
			synctest.Wait()
		}
		before := b.count()
		b.setCongested(false)
		time.Sleep(time.Second)
		if kept, gaps := (b.count()-before)*backlogSize, b.stats().Gaps; kept < c.config.ReplayBytes*2/3 || gaps != 1 {
			t.Errorf("%d bytes came after %d gaps", kept, gaps)
		}
	})
}

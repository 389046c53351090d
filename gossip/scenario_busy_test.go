package gossip

import (
	"testing"
	"time"
)

// pair starts a and b on hosts 1 and 2, and waits for their link.
func (c *cluster) pair(t *testing.T) (a, b *simNode) {
	t.Helper()
	c.net.setName(simDNSName, simAddr(1), simAddr(2))
	a, b = c.boot("a", 1), c.boot("b", 2)
	startTogether(a, b)
	within(t, 5*time.Second, "a link", func() bool { return meshed(a, b) })
	time.Sleep(simTimeout)
	return a, b
}

// watchLinks returns a function that fails the test if the nodes have opened a link since.
func watchLinks(t *testing.T, nodes ...*simNode) (wantNoneOpened func()) {
	count := func() (opened uint64) {
		for _, n := range nodes {
			opened += n.stats().LinksOpened
		}
		return opened
	}
	before := count()
	return func() {
		t.Helper()
		if opened := count() - before; opened > 0 {
			t.Errorf("links were opened %d times", opened)
		}
	}
}

func (n *simNode) startBeingBusy(d time.Duration) {
	go n.beBusy(d)
	time.Sleep(time.Millisecond)
}

func TestABusyNodeKeepsItsLinks(t *testing.T) {
	for name, revision0 := range map[string]bool{"revision 1": false, "revision 0": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.forbidGaps()
				c.revision0 = revision0
				a, b := c.pair(t)
				<-b.subscribe(news, 1)
				wantNoneOpened := watchLinks(t, a, b)
				for range 3 {
					b.startBeingBusy(10 * simTimeout)
					time.Sleep(simTimeout)
					a.publish(draft{news, 1 << 20}) // more than the network holds
					b.count()
				}
				time.Sleep(2 * simTimeout)
				wantNoneOpened()
				wantEvents(t, a, "b", b.event(EventJoin))
				wantEvents(t, b, "a", a.event(EventJoin))
			})
		})
	}
}

func TestKeepalivesEndOnlyForAPeerOfRevision0(t *testing.T) {
	for revision0, wantLinks := range map[bool]int{false: 1, true: 0} {
		scenario(t, func(t *testing.T, c *cluster) {
			c.revision0 = revision0
			a, b := c.pair(t)
			b.startBeingBusy((revision0BusyTimeouts + 3) * simTimeout)
			time.Sleep((revision0BusyTimeouts + 2) * simTimeout)
			if links := a.stats().Links; links != wantLinks {
				t.Errorf("revision0 %v: %d links are up", revision0, links)
			}
		})
	}
}

func TestABusyPeerHoldsNobodyPastTheLinkTimeout(t *testing.T) {
	for name, wait := range map[string]func(a *simNode){
		"a confirmation": func(a *simNode) { <-a.subscribe(news, 1) },
		"a publisher": func(a *simNode) {
			for a.publish(draft{news, 1000}) {
			}
			eventually(time.Minute, func() bool { return !a.full() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.config.ReplayBytes = smallLog
				a, b := c.pair(t)
				<-b.subscribe(news, 1)
				b.startBeingBusy(20 * simTimeout)
				time.Sleep(2 * simTimeout)
				began := time.Now()
				for range 10 {
					wait(a)
					if a.publish(draft{news, 10}); time.Since(began) > simTimeout/2 {
						break
					}
				}
				if held := time.Since(began); held < simTimeout/2 || held > simTimeout+20*time.Millisecond {
					t.Errorf("it was held for %v", held)
				}
				opened := a.stats().LinksOpened
				time.Sleep(10 * simTimeout)
				if a.stats().LinksOpened != opened || a.subscribersOnPeers(news) != 1 {
					t.Error("the busy peer was linked again, or taken for dead")
				}
			})
		})
	}
}

func TestABusyNodeStillFindsADeadPeer(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b := c.pair(t)
		a.powerOff()
		for range heartbeatsPerTimeout + 1 {
			b.beBusy(simTimeout)
		}
		if b.stats().Links != 0 {
			t.Error("the link is still up")
		}
	})
}

func TestABusyNodeGoesOnRelaying(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b, relay := c.threeNodes(t)
		relay.startBeingBusy(10 * simTimeout)
		time.Sleep(simTimeout)
		c.net.cut(a.addr, b.addr)
		within(t, 4*simTimeout, "a relay", func() bool { return pathTo(a, b) == "via c" })
		c.net.heal()
	})
}

func TestASlowReceiverPacesPublishersOnOneLink(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const messages = 6000
		c.forbidGaps()
		c.config.ReplayBytes = 2 * smallLog
		a, b := c.pair(t)
		<-b.subscribe(news, 1)
		// What one read brings takes several link timeouts.
		b.locked(func() { b.deliveryTime = 5 * time.Millisecond })
		wantNoneOpened := watchLinks(t, a, b)
		for sent := 0; sent < messages; {
			if a.publish(draft{news, 4}) {
				sent++
			} else {
				time.Sleep(10 * time.Millisecond)
			}
		}
		within(t, time.Minute, "every message", func() bool { return b.count() == messages })
		wantNoneOpened()
	})
}

func TestAReplayToASlowReceiverEnds(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const messages = 4000
		c.forbidGaps()
		a, b := c.pair(t)
		<-b.subscribe(news, 1)
		b.locked(func() { b.deliveryTime = 5 * time.Millisecond })
		b.machine.setFrozen(true)
		time.Sleep(2 * simTimeout)
		for range messages {
			a.publish(draft{news, 200})
		}
		b.machine.setFrozen(false)
		within(t, 5*time.Second, "the replay to begin", func() bool { return b.count() > 0 })
		wantNoneOpened := watchLinks(t, a, b)
		within(t, time.Minute, "the replay to end", func() bool { return b.count() == messages })
		wantNoneOpened()
	})
}

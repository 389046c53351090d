package gossip

import (
	"slices"
	"testing"
	"time"
)

var news = Topic{Channel, "news"}

// stream publishes messages of a size at an interval, waiting while the log is
// full. It returns the longest time for which the receiver got nothing.
func stream(from, to *simNode, messages, size int, interval time.Duration) (longestPause time.Duration) {
	seen, seenAt := to.count(), time.Now()
	for sent := 0; sent < messages; {
		if from.publish(draft{news, size}) {
			sent++
		}
		time.Sleep(interval)
		if count := to.count(); count > seen {
			seen, seenAt = count, time.Now()
		}
		longestPause = max(longestPause, time.Since(seenAt))
	}
	return longestPause
}

func pathTo(from, to *simNode) (path string) {
	from.locked(func() {
		for _, member := range from.mesh.MembersLocked() {
			if member.Boot == to.mesh.boot.String() {
				path = member.Path
			}
		}
	})
	return path
}

func TestOnlyWantedMessagesCrossAndOnce(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, idle := c.threeNodes(t)
		b.subscribe(Topic{Pattern, "n*"}, 2)
		<-b.subscribe(news, 3)
		var reach int
		a.locked(func() { reach = a.mesh.ReachLocked(Message{Channel: []byte(news.Name)}) })
		a.publish(draft{news, 10})
		a.publish(draft{news, 10}, draft{Topic{Shard, "news"}, 10})
		time.Sleep(time.Second)
		if sent := a.stats().MessagesSent; reach != 5 || sent != 2 || b.count() != 2 || idle.count() != 0 {
			t.Errorf("reach %d, sent %d, received %d and %d; want 5, 2, 2 and 0", reach, sent, b.count(), idle.count())
		}
	})
}

func TestACutPathIsRelayedUntilItHeals(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b, relay := c.threeNodes(t)
		<-b.subscribe(news, 1)
		c.net.cut(a.addr, b.addr)
		if pause := stream(a, b, 1500, 100, 20*time.Millisecond); pause > 5*time.Second {
			t.Errorf("delivery paused for %v", pause)
		}
		if path, relaying := pathTo(a, b), relay.stats().Relaying; path != "via c" || relaying != 1 {
			t.Errorf("the path is %q and c relays %d links", path, relaying)
		}
		c.net.heal()
		if pause := stream(a, b, 250, 100, 20*time.Millisecond); pause > 100*time.Millisecond {
			t.Errorf("the way back paused delivery for %v", pause)
		}
		if !meshed(a, b, relay) || relay.stats().Relaying != 0 {
			t.Error("the relay is still in use")
		}
	})
}

func TestADirectPathThatStallsAfterItsHandshakeIsAvoided(t *testing.T) {
	// Which side gives up first, and which leads, differs from run to run.
	for range 4 {
		scenario(t, func(t *testing.T, c *cluster) {
			c.forbidGaps()
			a, b, _ := c.threeNodes(t)
			<-b.subscribe(news, 1)
			c.net.breakPath(a.addr, b.addr, dropsLarge)
			if pause := stream(a, b, 600, 2*simMTU, 100*time.Millisecond); pause > simTimeout+time.Second/2 {
				t.Errorf("delivery paused for %v", pause)
			}
			if tries := a.logs.FilterMessage("link lost").Len(); tries > 6 {
				t.Errorf("the direct path stalled %d times in a minute", tries)
			}
			c.net.heal()
		})
	}
}

func TestAOneWayDropBoundsTheLogAndSparesOthers(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.ReplayBytes = smallLog
		a, b, spared := c.threeNodes(t)
		<-b.subscribe(news, 1)
		<-spared.subscribe(news, 1)
		c.net.breakPath(a.addr, b.addr, dropsAll)
		c.net.breakPath(spared.addr, b.addr, dropsAll)
		for range 200 {
			stream(a, spared, 10, 500, 5*time.Millisecond)
			if size := a.stats().LogBytes; size > smallLog+1<<10 {
				t.Fatalf("the log has grown to %d bytes", size)
			}
		}
		if spared.count() != 2000 || spared.stats().Gaps != 0 {
			t.Errorf("c got %d of 2000 messages and %d gaps", spared.count(), spared.stats().Gaps)
		}
		c.net.heal()
		within(t, 5*time.Second, "a gap", func() bool { return slices.Contains(b.eventsAbout("a"), a.gap(ReasonOverrun)) })
	})
}

func TestAnUnreachablePeerHoldsNobodyPastTheLinkTimeout(t *testing.T) {
	for name, fault := range map[string]func(c *cluster, a, b *simNode){
		"frozen":       func(_ *cluster, _, b *simNode) { b.machine.setFrozen(true) },
		"deaf":         func(c *cluster, a, b *simNode) { c.net.breakPath(a.addr, b.addr, dropsAll) },
		"mute":         func(c *cluster, a, b *simNode) { c.net.breakPath(b.addr, a.addr, dropsAll) },
		"loses bursts": func(c *cluster, a, b *simNode) { c.net.breakPath(a.addr, b.addr, dropsLarge) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.config.ReplayBytes = smallLog
				a, b, relay := c.threeNodes(t)
				relay.leave()
				<-b.subscribe(news, 1)
				fault(c, a, b)
				began := time.Now()
				for a.publish(draft{news, 2 * simMTU}) {
					if a.stats().LogBytes > 2*smallLog {
						t.Fatal("a full log held up no publisher")
					}
				}
				<-a.subscribe(news, 1)
				stream(a, b, 1000, 2*simMTU, time.Millisecond)
				if held := time.Since(began) - 1000*time.Millisecond; held < simTimeout/2 || held > simTimeout+10*time.Millisecond {
					t.Errorf("a confirmation and the publishes after it were held for %v", held)
				}
				b.stop()
			})
		})
	}
}

func TestASlowPeerPacesPublishersAndLosesNothing(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		c.config.ReplayBytes, c.net.window, c.net.latency = 4*smallLog, 16<<10, 20*time.Millisecond
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		opened, began := a.stats().LinksOpened, time.Now()
		stream(a, b, 1000, 8<<10, time.Millisecond)
		if took := time.Since(began); took < 8*time.Second {
			t.Errorf("8 MB were taken in %v for a path of 0.8 MB/s", took)
		}
		if a.stats().LinksOpened != opened {
			t.Error("a slow link was reset")
		}
	})
}

func TestALargeMessageCrossesASlowPathWithoutAReset(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		// At 200 kB/s, acks wait longer than the link timeout behind the data.
		c.net.window, c.net.latency = 4<<10, 20*time.Millisecond
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		opened := a.stats().LinksOpened
		a.publish(draft{news, 3 << 20})
		within(t, time.Minute, "the message", func() bool { return b.count() == 1 })
		if resets := a.stats().LinksOpened - opened; resets > 0 {
			t.Errorf("it took %d resets", resets)
		}
	})
}

func TestAReplayWaitsForCongestedSubscribers(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const messages, size = 500, 10 << 10
		c.forbidGaps()
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		b.machine.setFrozen(true)
		stream(a, b, messages, size, 10*time.Millisecond)
		b.locked(func() { b.congested = true })
		b.machine.setFrozen(false)
		time.Sleep(10 * time.Second)
		if got := b.count(); got == 0 || got > paceAhead*(paceBytes/size+1) {
			t.Errorf("%d messages were replayed to congested subscribers", got)
		}
		b.locked(func() { b.congested = false })
		within(t, time.Second, "the rest", func() bool { return b.count() == messages })
	})
}

func TestSimultaneousDialsAgreeOnOneLink(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		for range 20 {
			time.Sleep(simTimeout)
			opened := a.stats().LinksOpened
			c.net.reset(a.addr, b.addr) // both sides notice, and dial, at the same instant
			if pause := stream(a, b, 50, 10, 10*time.Millisecond); pause > 50*time.Millisecond {
				t.Errorf("delivery paused for %v", pause)
			}
			if links := a.stats().LinksOpened - opened; links != 1 || pathTo(a, b) != "direct" {
				t.Fatalf("%d links opened, and the path is %q", links, pathTo(a, b))
			}
		}
	})
}

func TestWaitRemembersEveryLostRecord(t *testing.T) {
	// A link is overrun far ahead of what the peer has, and then breaks.
	var p peer
	p.recordLoss(100, 200)
	p.recordLoss(50, 150)
	p.state, p.acked = joined, 300
	m := Mesh{peers: map[bootID]*peer{1: &p}}
	for record, want := range map[uint64]int{49: 1, 50: 0, 200: 0, 201: 1} {
		if got := m.DeliveredLocked(record, record); got != want {
			t.Errorf("record %d is delivered to %d peers, want %d", record, got, want)
		}
	}
}

package gossip

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// longTopic has a name of about 1 kB, so that few of them fill a link.
func longTopic(i int) Topic { return Topic{Channel, fmt.Sprint(i, strings.Repeat(".", 1000))} }

// slowPaths carry 400 kB a second.
func (c *cluster) slowPaths() { c.net.window, c.net.latency = 8<<10, 20*time.Millisecond }

func (n *simNode) subscribeToMany(topics int) {
	n.locked(func() {
		for i := range topics {
			n.subscribeLocked(longTopic(i), 1)
		}
	})
}

func timeOf(confirmed <-chan struct{}) time.Duration {
	began := time.Now()
	<-confirmed
	return time.Since(began)
}

func TestATableThatTakesManyTimeoutsOpensAtTheFirstTry(t *testing.T) {
	for name, adjust := range map[string]func(*cluster){
		"the host's lock": func(*cluster) {},
		"the mesh's lock": func(c *cluster) { c.ownLocks = true },
		"revision 0":      func(c *cluster) { c.revision0 = true },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				const topics = 6000
				c.forbidGaps()
				c.slowPaths()
				adjust(c)
				c.net.setName(simDNSName, simAddr(1))
				a := c.start("a", 1)
				a.subscribeToMany(topics)
				b := c.start("b", 2)
				wantNoneOpened := watchLinks(t, a, b)

				// Both sides change their interest meanwhile, and publish once that is confirmed.
				for i := range 20 {
					if waited := timeOf(a.subscribe(longTopic(i), i%3)); waited > 0 {
						t.Errorf("a change waited %v for the table", waited)
					}
				}
				<-a.subscribe(news, 1)
				b.publish(draft{news, 10})
				if a.lock != nil {
					a.beBusy(3 * simTimeout)
				}
				if a.stats().Links > 0 || a.count() > 0 {
					t.Error("the link was up before its table had crossed")
				}
				if waited := timeOf(b.subscribe(news, 1)); waited > simTimeout && !c.revision0 {
					t.Errorf("the other side's change waited %v", waited)
				}
				a.publish(draft{news, 10})

				within(t, time.Minute, "both messages", func() bool { return a.count() == 1 && b.count() == 1 })
				wantNoneOpened()
			})
		})
	}
}

func TestAPeerThatWantsNothingGetsNoGapBehindALongTable(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		c.slowPaths()
		c.config.ReplayBytes = smallLog
		c.net.setName(simDNSName, simAddr(1))
		a := c.start("a", 1)
		a.subscribeToMany(4000)
		b := c.start("b", 2)
		stream(a, b, 100, 2000, time.Millisecond)
		within(t, time.Minute, "the link", func() bool { return meshed(a, b) })
	})
}

func TestChurnBehindASlowLinkStaysLevelAndLetsMessagesPass(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const standing, rounds, perRound = 50, 200, 100 // 2 MB of names a second
		c.forbidGaps()
		c.slowPaths()
		a, b := c.pair(t)
		<-b.subscribe(news, 1)
		wantNoneOpened := watchLinks(t, a, b)
		for round := range rounds {
			a.locked(func() {
				for i := round * perRound; i < (round+1)*perRound; i++ {
					a.subscribeLocked(longTopic(i+standing), 1)
					a.subscribeLocked(longTopic(i), 0)
				}
				if waiting := a.mesh.links[0].changes.len(); waiting > 3*standing {
					t.Fatalf("%d changes wait, for a table of %d", waiting, standing)
				}
			})
			a.publish(draft{news, 5000})
			time.Sleep(50 * time.Millisecond)
		}
		if got := b.count(); got < rounds/2 {
			t.Errorf("%d of %d messages passed", got, rounds)
		}
		wantNoneOpened()
	})
}

func TestChangesPassAFloodOfMessages(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		c.net.window, c.net.latency = 32<<10, 20*time.Millisecond
		a, b := c.pair(t)
		<-b.subscribe(news, 1)
		wantNoneOpened := watchLinks(t, a, b)
		for range 12 {
			a.publish(draft{news, 1 << 20})
		}
		a.subscribeToMany(500)
		<-a.subscribe(news, 1)
		if got := b.count(); got > 2 || b.subscribersOnPeers(longTopic(499)) != 1 {
			t.Errorf("the changes were confirmed after %d of 12 messages", got)
		}
		wantNoneOpened()
	})
}

func TestUncertainWithdrawalsAreBoundedByANewTable(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		c.slowPaths()
		c.ownLocks = true
		a, b := c.pair(t)
		a.subscribeToMany(600) // which fills the window
		a.locked(func() {
			for i := range 2 * maxUncertainWithdrawals {
				a.subscribeLocked(Topic{Shard, fmt.Sprint(i)}, 0)
			}
		})
		within(t, simTimeout/4, "a new link", func() bool { return a.logged("link lost") == 1 })
		within(t, 2*simTimeout, "its table", func() bool { return meshed(a, b) })
	})
}

func TestALargePeerStopsCountingAtOnce(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const topics = 3000
		a, b, other := c.threeNodes(t)
		shared := Topic{Pattern, "7*"}
		<-other.subscribe(shared, 2)
		b.locked(func() {
			for i := range topics {
				b.subscribeLocked(Topic{Channel, fmt.Sprint(i)}, 1)
				b.subscribeLocked(Topic{Pattern, fmt.Sprint(i, "*")}, 1)
			}
		})
		<-b.subscribe(news, 1)
		a.locked(func() {
			m := a.mesh
			m.dropTablesLocked(m.peers[b.mesh.boot])
			if reach, patterns := m.ReachLocked(Message{Channel: []byte("77")}), m.PatternsLocked(); reach != 2 || patterns != 1 {
				t.Errorf("a message reaches %d subscribers, and there are %d patterns", reach, patterns)
			}
			steps := 0
			for _, subscribers := range m.TopicCountsLocked(Channel) {
				if steps++; subscribers != 0 {
					t.Fatal("a channel still counts")
				}
			}
			if steps != topics+1 {
				t.Errorf("the walk over %d entries gave control back %d times", topics+1, steps)
			}
		})
		b.leave()
		a.locked(func() {
			if table := &a.mesh.interest; table.channels[Channel].Len() != 0 || table.patterns.Len() != 1 {
				t.Error("the entries are still there")
			}
		})
	})
}

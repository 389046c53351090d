package gossip

import (
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/history"
)

func TestABootThatEndedBeforeANodeBeganIsNoGapThere(t *testing.T) {
	for name, end := range map[string]func(c *cluster, b *simNode){
		"killed and restarted":           func(c *cluster, b *simNode) { b.stop(); c.start("b", 2) },
		"vanished, restarted elsewhere":  func(c *cluster, b *simNode) { b.powerOff(); c.start("b", 5) },
		"killed for good":                func(_ *cluster, b *simNode) { b.stop() },
		"killed, another on its address": func(c *cluster, b *simNode) { b.stop(); c.start("d", 2) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.config.ReplayAge = 20 * time.Second
				_, b := c.pair(t)
				end(c, b)
				late := c.start("c", 3)
				late.locked(func() {
					if late.mesh.peers[b.mesh.boot] == nil {
						t.Error("memberlist did not name the ended boot")
					}
				})
				<-late.subscribe(news, 1)
				time.Sleep(2 * c.config.ReplayAge)
				if gaps := late.stats().Gaps; gaps != 0 {
					t.Errorf("it reported %v", late.eventsAbout("b"))
				}
			})
		})
	}
}

func TestARestartBeforeANodeWithHistoryBeganIsNoGapThere(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.keeps = history.Options{Patterns: []string{"n*"}, MaxAge: time.Hour, MaxBytes: largeHistory}
		_, b := c.pair(t)
		b.stop()
		b = c.start("b", 2)
		time.Sleep(time.Second)
		late := c.start("c", 3)
		time.Sleep(time.Minute)
		wantEvents(t, late, "b", b.event(EventJoin))
	})
}

func TestABootThatEndedUnlinkedAfterANodeBeganIsAGap(t *testing.T) {
	for reason, restarts := range map[Reason]bool{ReasonRestarted: true, ReasonExpired: false} {
		scenario(t, func(t *testing.T, c *cluster) {
			c.config.ReplayAge = 20 * time.Second
			_, b := c.pair(t)
			c.isolate(b)
			c.net.cut(b.addr, simAddr(3))
			late := c.start("c", 3)
			<-late.subscribe(news, 1)
			b.publish(draft{news, 10})
			b.stop()
			c.net.heal()
			if restarts {
				c.start("b", 2)
			}
			within(t, 2*c.config.ReplayAge, "a gap", func() bool { return late.stats().Gaps == 1 })
			if events := late.eventsAbout("b"); events[len(events)-1] != b.gap(reason) {
				t.Errorf("it reported %v", events)
			}
		})
	}
}

func TestStartWaitsForNamesThatDNSLearnsLate(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		advertise := func(config *Config) { config.Advertise = "c.test" }
		nodes := []*simNode{c.boot("a", 1), c.boot("b", 2), c.boot("c", 3, advertise)}
		time.AfterFunc(startWait/4, func() { c.net.setName("c.test", simAddr(3)) })
		time.AfterFunc(startWait/2, func() { c.net.setName(simDNSName, simAddr(1), simAddr(2), simAddr(3)) })
		done := make(chan int)
		for _, n := range nodes {
			go func() { n.start(); done <- n.stats().Links }()
		}
		for range nodes {
			if links := <-done; links != 2 {
				t.Errorf("a node turned ready with %d links", links)
			}
		}
	})
}

func TestAnUnknownNameDelaysAStartOnlyWithoutAPeer(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.Join = []string{simDNSName, simAddr(1).String()}
		began := time.Now()
		c.start("a", 1)
		if took := time.Since(began); took != startWait {
			t.Errorf("the first node took %v", took)
		}
		began = time.Now()
		c.start("b", 2)
		if took := time.Since(began); took >= lookupRetry {
			t.Errorf("the second node took %v", took)
		}
	})
}

func TestARestartedSeedWaitsForEveryPeerOfTheFirstThatFindsIt(t *testing.T) {
	for down := 50 * time.Millisecond; down < 2*joinInterval; down += 130 * time.Millisecond {
		scenario(t, func(t *testing.T, c *cluster) {
			joinsNobody := func(config *Config) { config.Join = nil }
			c.config.Join = []string{simAddr(1).String()}
			nodes := []*simNode{c.start("seed", 1, joinsNobody), c.start("b", 2), c.start("c", 3)}
			within(t, 5*time.Second, "a mesh of three", func() bool { return meshed(nodes...) })
			nodes[0].stop()
			time.Sleep(down)
			seed, began := c.start("seed", 1, joinsNobody), time.Now()
			seed.mesh.AwaitJoiners(t.Context())
			if links, took := seed.stats().Links, time.Since(began); links != 2 || took >= 2*joinInterval {
				t.Errorf("after %v away, it waited %v and had %d links", down, took, links)
			}
		})
	}
}

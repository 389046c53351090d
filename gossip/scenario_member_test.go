package gossip

import (
	"slices"
	"testing"
	"time"
)

func (c *cluster) isolate(n *simNode) {
	for _, other := range c.running() {
		c.net.cut(n.addr, other.addr)
	}
}

func (n *simNode) event(kind EventType) Event {
	return Event{Type: kind, Node: n.name, Boot: n.mesh.boot.String()}
}

func (n *simNode) gap(reason Reason) Event {
	return Event{Type: EventGap, Node: n.name, Reason: reason, Boot: n.mesh.boot.String()}
}

func wantEvents(t *testing.T, n *simNode, about string, want ...Event) {
	t.Helper()
	if got := n.eventsAbout(about); !slices.Equal(got, want) {
		t.Errorf("%v reported %v, want %v", n, got, want)
	}
}

func TestJoiningOutlastsMissingAndStaleDNS(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		nodes := []*simNode{c.boot("a", 1), c.boot("b", 2), c.boot("c", 3)}
		startTogether(nodes...)
		time.Sleep(5 * time.Second)
		c.net.setName(simDNSName, simAddr(7), simAddr(8), simAddr(9))
		time.Sleep(5 * time.Second)
		if nodes[0].logged("cannot resolve") == 0 || nodes[0].logged("cannot join") == 0 {
			t.Error("the log does not say why the node is alone")
		}
		c.net.setName(simDNSName, simAddr(1), simAddr(2), simAddr(3))
		within(t, 3*time.Second, "one cluster", func() bool { return meshed(nodes...) })
	})
}

func TestAnotherClusterOnADeadMembersAddressStaysApart(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, dead := c.threeNodes(t)
		dead.powerOff()
		outsider := c.start("c", 3, func(config *Config) { config.ClusterName = "other" })
		<-outsider.subscribe(news, 1)
		<-b.subscribe(news, 1)
		for range 60 {
			a.publish(draft{news, 10})
			outsider.publish(draft{news, 10})
			time.Sleep(time.Second)
		}
		if b.count() != 60 || outsider.count() != 0 || !meshed(a, b) || outsider.mesh.memberlist.NumMembers() != 1 {
			t.Errorf("the clusters mixed: b got %d of 60 messages and the outsider %d", b.count(), outsider.count())
		}
	})
}

func TestAKilledNodeReturnsOnANewAddress(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, _, old := c.threeNodes(t)
		<-a.subscribe(news, 1)
		<-old.subscribe(news, 5)
		old.powerOff()
		began := time.Now()
		returned := c.start("c", 4)
		<-returned.subscribe(news, 1)
		a.publish(draft{news, 10})
		returned.publish(draft{news, 10})
		within(t, 3*time.Second-time.Since(began), "delivery and true counts", func() bool {
			return a.count() == 1 && returned.count() == 1 && a.subscribersOnPeers(news) == 1
		})
		wantEvents(t, a, "c", old.event(EventJoin), returned.event(EventJoin), old.event(EventFail), old.gap(ReasonRestarted))
	})
}

func TestAGoodbyeFollowsEveryMessageAndIsNoGap(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		c.config.ReplayAge = 10 * time.Second
		a, b, _ := c.threeNodes(t)
		<-b.subscribe(news, 1)
		for range 100 {
			a.publish(draft{news, 50 << 10})
		}
		c.net.reset(a.addr, b.addr)
		a.leave()
		if b.count() != 100 {
			t.Errorf("%d of 100 messages came before the goodbye", b.count())
		}
		time.Sleep(3 * c.config.ReplayAge)
		wantEvents(t, b, "a", a.event(EventJoin), a.event(EventLeave))
	})
}

func TestANodeCutOffForTwoMinutesRejoins(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b, far := c.threeNodes(t)
		c.isolate(far)
		time.Sleep(time.Minute)
		<-a.subscribe(news, 1)
		<-far.subscribe(Topic{Pattern, "n*"}, 1)
		a.publish(draft{news, 10})
		far.publish(draft{news, 10})
		time.Sleep(time.Minute)
		c.net.heal()
		within(t, 5*time.Second, "the messages", func() bool { return a.count() == 1 && far.count() == 1 })
		within(t, 10*time.Second, "one membership", func() bool {
			return meshed(a, b, far) && a.mesh.memberlist.NumMembers() == 3 && far.mesh.memberlist.NumMembers() == 3
		})
		wantEvents(t, a, "c", far.event(EventJoin), far.event(EventFail), far.event(EventJoin))
	})
}

func TestAPeerExpiresAndReturnsWithoutRepeats(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.ReplayAge = 20 * time.Second
		a, _, far := c.threeNodes(t)
		<-a.subscribe(news, 1)
		stream(far, a, 5, 10, 10*time.Millisecond)
		c.isolate(far)
		far.publish(draft{news, 10})
		time.Sleep(2 * c.config.ReplayAge)
		a.locked(func() {
			if members := a.mesh.MembersLocked(); len(members) != 2 {
				t.Errorf("the members are still %v", members)
			}
		})
		far.publish(draft{news, 10})
		c.net.heal()
		within(t, 5*time.Second, "the message that is young enough", func() bool { return a.count() == 6 })
		join := far.event(EventJoin)
		wantEvents(t, a, "c", join, far.event(EventFail), far.gap(ReasonExpired), join, far.gap(ReasonOverrun))
	})
}

func TestWaitRemembersALossAfterThePeerWasForgotten(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.ReplayAge = 20 * time.Second
		a, b, far := c.threeNodes(t)
		<-far.subscribe(news, 1)
		for range 2 {
			c.isolate(far)
			a.publish(draft{news, 10})
			time.Sleep(2 * c.config.ReplayAge)
			c.net.heal()
			within(t, 10*time.Second, "the return", func() bool { return meshed(a, b, far) })
			time.Sleep(time.Second)
		}
		a.locked(func() {
			if got := a.mesh.DeliveredLocked(1, 1); got != 1 {
				t.Errorf("a record that one of two peers lost counts as delivered to %d", got)
			}
		})
	})
}

func TestTwoLiveNamesakesBothWork(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		a, b, first := c.threeNodes(t)
		<-a.subscribe(news, 1)
		<-b.subscribe(news, 1)
		second := c.start("c", 4)
		time.Sleep(2 * simTimeout)
		first.publish(draft{news, 10})
		second.publish(draft{news, 10})
		within(t, time.Second, "both messages", func() bool { return a.count() == 2 })
		for _, n := range c.running() {
			if n.logged("two running nodes have one name") == 0 {
				t.Errorf("%v logged no error", n)
			}
		}
	})
}

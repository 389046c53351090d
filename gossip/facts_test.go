package gossip

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"
)

func (n *simNode) setFact(name, value string) (err error) {
	n.locked(func() { err = n.mesh.SetFactLocked(name, value) })
	return err
}

func (n *simNode) viewOf(other *simNode) (view Member) {
	n.locked(func() {
		for _, m := range n.mesh.MembersLocked() {
			if m.Boot == other.mesh.boot.String() {
				view = m
			}
		}
	})
	return view
}

func TestFactsReachPeersOnEveryPath(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, _ := c.threeNodes(t)
		wantFacts := func(limit time.Duration, want map[string]string) {
			t.Helper()
			within(t, limit, fmt.Sprint("the facts ", want), func() bool { return maps.Equal(b.viewOf(a).Facts, want) })
		}
		var changed <-chan struct{}
		b.locked(func() { changed = b.mesh.MembersChangeLocked() })
		_, _ = a.setFact("colour", "red"), a.setFact("size", "1")
		wantFacts(50*time.Millisecond, map[string]string{"colour": "red", "size": "1"})
		<-changed

		c.net.cut(a.addr, b.addr)
		_ = a.setFact("colour", "")
		wantFacts(10*time.Second, map[string]string{"size": "1"})
		_ = a.setFact("size", "")
		wantFacts(50*time.Millisecond, nil)
		c.net.heal()
	})
}

func TestAPeerIsNeverAliveWithoutItsFacts(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.net.setName(simDNSName, simAddr(1))
		a := c.boot("a", 1)
		_ = a.setFact("colour", "red")
		a.start()
		time.Sleep(time.Minute)
		b := c.start("b", 2)
		view := b.viewOf(a)
		if view.State != StateAlive || view.Facts["colour"] != "red" {
			t.Errorf("right after its start, b sees %+v", view)
		}
		if behind := a.viewOf(a).Uptime - view.Uptime; behind < 0 || behind > 50*time.Millisecond {
			t.Errorf("b's figure for the uptime of a is behind by %v", behind)
		}
	})
}

func TestAPeerOfAnEarlierRevisionHasNoFacts(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.net.setName(simDNSName, simAddr(1))
		a := c.start("a", 1)
		c.revision0 = true
		b := c.start("b", 2)
		_, _ = a.setFact("colour", "red"), b.setFact("colour", "blue")
		time.Sleep(time.Second)
		if !meshed(a, b) || a.viewOf(b).Facts != nil || b.viewOf(a).Facts != nil {
			t.Errorf("a sees %+v, and b sees %+v", a.viewOf(b), b.viewOf(a))
		}
	})
}

func TestFactsAreBounded(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, _ := c.threeNodes(t)
		longest := strings.Repeat("\x01", maxFactBytes-2) // JSON takes six bytes for each
		for _, unfit := range []string{longest + "x", "\xff"} {
			if a.setFact("00", unfit) == nil {
				t.Errorf("%.10q was taken", unfit)
			}
		}
		for i := range maxFacts + 1 {
			if err := a.setFact(fmt.Sprintf("%02d", i), longest); (err != nil) != (i == maxFacts) {
				t.Errorf("fact %d: %v", i, err)
			}
		}
		within(t, time.Second, "all facts", func() bool { return len(b.viewOf(a).Facts) == maxFacts })
	})
}

func TestOnlyAPeerThatNoRouteReachesIsUnreachable(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, _ := c.threeNodes(t)
		c.net.reset(a.addr, b.addr)
		c.net.cut(a.addr, b.addr)
		if eventually(10*time.Second, func() bool { return a.viewOf(b).Unreachable }) {
			t.Error("a peer that a relay reaches was unreachable")
		}
		c.isolate(b)
		within(t, 3*simTimeout, "b to be unreachable", func() bool { return a.viewOf(b).Unreachable })
		c.net.heal()
		within(t, 3*simTimeout, "b to be reachable", func() bool { return !a.viewOf(b).Unreachable })
	})
}

package gossip

import (
	"slices"
	"testing"
	"time"
)

func TestAReportedLossIsOneGapOnEveryNode(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, linked, cutOff := c.threeNodes(t)
		<-cutOff.subscribe(news, 1)
		c.net.cut(a.addr, cutOff.addr)
		c.net.cut(linked.addr, cutOff.addr)
		time.Sleep(2 * a.mesh.config.LinkTimeout)
		a.publish(draft{news, 10})
		a.mesh.Lock()
		a.mesh.ReportLossLocked()
		a.mesh.Unlock()
		a.publish(draft{news, 10})
		c.net.heal()
		within(t, time.Minute, "the replay", func() bool { return cutOff.count() == 2 })
		for _, n := range []*simNode{a, linked, cutOff} {
			gaps := slices.DeleteFunc(n.eventsAbout(a.name), func(e Event) bool { return e.Type != EventGap })
			if !slices.Equal(gaps, []Event{a.gap(ReasonUnconfirmed)}) {
				t.Errorf("%v reported %v", n, gaps)
			}
		}
	})
}

package gossip

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"
)

// manyNodes starts nodes together, each of which joins all, and waits for their links.
func (c *cluster) manyNodes(t *testing.T, count int) (nodes []*simNode) {
	t.Helper()
	var addrs []netip.Addr
	for host := 1; host <= count; host++ {
		addrs, nodes = append(addrs, simAddr(host)), append(nodes, c.boot(fmt.Sprint("n", host), host))
	}
	c.net.setName(simDNSName, addrs...)
	startTogether(nodes...)
	within(t, 10*time.Second, "a full mesh", func() bool { return meshed(nodes...) })
	return nodes
}

func TestIdleLinksStayUpOnFewHeartbeats(t *testing.T) {
	for large, wantEach := range map[bool]int{false: heartbeatsPerTimeout, true: heartbeatsPerTimeout/maxHeartbeatStretch + 1} {
		scenario(t, func(t *testing.T, c *cluster) {
			const timeouts = 10
			c.largeMesh = large
			nodes := c.manyNodes(t, 4)
			time.Sleep(simTimeout)
			a, beats := nodes[0], map[*link]map[time.Duration]bool{}
			opened := a.stats().LinksOpened
			for end := time.Now().Add(timeouts * simTimeout); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
				a.locked(func() {
					for _, l := range a.mesh.links {
						if beats[l] == nil {
							beats[l] = map[time.Duration]bool{}
						}
						beats[l][l.heartbeatAt] = true
					}
				})
			}
			for l, times := range beats {
				most := timeouts*wantEach + 1
				if !a.mesh.leads(l.peer.boot) {
					most = timeouts + 1
				}
				if len(times) < 2 || len(times) > most {
					t.Errorf("large %v: %d heartbeats to %s, want 2 to %d", large, len(times), l.peer.name, most)
				}
			}
			if now := a.stats().LinksOpened; now != opened {
				t.Errorf("large %v: %d links were reopened", large, now-opened)
			}
		})
	}
}

func TestEveryNodeLearnsTheLastPathsOfABurstOfChanges(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		nodes := c.manyNodes(t, 12)
		knowsAll := func(nodes []*simNode) func() bool {
			return func() bool {
				return !slices.ContainsFunc(nodes, func(n *simNode) (lacks bool) {
					n.locked(func() {
						lacks = slices.ContainsFunc(n.mesh.MembersLocked(), func(m Member) bool {
							return !slices.Equal(slices.Collect(maps.Values(m.Links)), slices.Repeat([]string{"direct"}, len(nodes)-1))
						})
					})
					return lacks
				})
			}
		}
		within(t, time.Second, "the paths of all", knowsAll(nodes))
		nodes[0].leave()
		within(t, time.Second, "the paths without the node that left", knowsAll(nodes[1:]))
	})
}

func TestANodeThatLacksManyLinksDialsEachLessOftenAndStillReturnsQuickly(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		nodes := c.manyNodes(t, 2*fullRatePeers+1)
		for host := 2; host <= len(nodes); host++ {
			c.net.cut(simAddr(1), simAddr(host))
		}
		time.Sleep(3 * simTimeout)
		longestWait := func(n *simNode, failures int) (longest time.Duration) {
			n.locked(func() {
				for _, p := range n.mesh.peers {
					for range 100 {
						longest = max(longest, n.mesh.planLocked(p, failures).wait)
					}
				}
			})
			return longest
		}
		if wait := longestWait(nodes[0], 20); wait <= 2*time.Second || wait > 3*time.Second {
			t.Errorf("the node that is cut off waits up to %s, want just under 3s", wait)
		}
		if wait := longestWait(nodes[0], 0); wait > time.Second {
			t.Errorf("its first attempts wait up to %s", wait)
		}
		if wait := longestWait(nodes[1], 20); wait > time.Second {
			t.Errorf("its peer waits up to %s, want 1s at most", wait)
		}
		c.net.heal()
		within(t, 5*time.Second, "a full mesh again", func() bool { return meshed(nodes...) })
	})
}

package gossip

import (
	"fmt"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

func (n *simNode) peersWith(channel, user string) (peers int) {
	n.locked(func() { peers = n.shown[wire.PresenceKey(channel, user)].peers })
	return peers
}

func (n *simNode) changesOfPresence() (changes int) {
	n.locked(func() { changes = n.presenceChanges })
	return changes
}

func TestAConfirmedUserIsOnEveryPeerAndIsNoSubscriber(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, third := c.threeNodes(t)
		<-a.setUser(news.Name, "one", 2)
		if b.peersWith(news.Name, "one") != 1 || third.peersWith(news.Name, "one") != 1 {
			t.Error("a peer lacks a user that was confirmed")
		}
		b.publish(draft{news, 10})
		if sent, subscribers := b.stats().MessagesSent, b.viewOf(a).Subscriptions; sent != 0 || subscribers != 0 {
			t.Errorf("a user drew %d messages and counts as %d subscriptions", sent, subscribers)
		}
	})
}

func TestUsersOutlastAResetAndTakeARelay(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, _ := c.threeNodes(t)
		<-a.setUser("room", "one", 2)
		opened := b.stats().LinksOpened
		c.net.reset(a.addr, b.addr)
		within(t, 5*time.Second, "a new link", func() bool { s := b.stats(); return s.LinksOpened > opened && s.Links == 2 })
		c.net.cut(a.addr, b.addr)
		within(t, 10*time.Second, "a relay", func() bool { return a.stats().Relayed == 1 && b.stats().Relayed == 1 })
		<-a.setUser("room", "two", 1)
		if changes := b.changesOfPresence(); changes != 2 || b.peersWith("room", "two") != 1 {
			t.Errorf("two users made %d changes", changes)
		}
		c.net.heal()
	})
}

func TestUsersGoWithAPartitionAndReturnAsTheyAreWhenItHeals(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b := c.pair(t)
		a.setUser("room", "stays", 1)
		<-a.setUser("room", "goes", 1)
		c.net.cut(a.addr, b.addr)
		within(t, 10*time.Second, "the users to go", func() bool { return b.peersWith("room", "stays")+b.peersWith("room", "goes") == 0 })
		a.setUser("room", "goes", 0)
		a.setUser("room", "comes", 3)
		c.net.heal() // presenceCheck has the rest
	})
}

func TestUsersGoInTimeEvenIfMemberlistIsLate(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b := c.pair(t)
		<-a.setUser("room", "one", 1)
		a.powerOff()
		began := time.Now()
		within(t, presenceSilence+100*time.Millisecond, "the user to go", func() bool {
			b.locked(func() { b.mesh.peers[a.mesh.boot].downSince = b.mesh.nowLocked() }) // so it never fails
			return b.peersWith("room", "one") == 0
		})
		if took := time.Since(began); took < presenceSilence-time.Second {
			t.Errorf("the user went after %v", took)
		}
	})
}

func TestAPeerOfRevision2IsSentNoPresence(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.net.setName(simDNSName, simAddr(1))
		c.mixedRevisions = true
		a := c.start("a", 1)
		a.setUser("room", "early", 1)
		b := c.start("b", 2)
		within(t, 5*time.Second, "a link", func() bool { return meshed(a, b) })
		opened := a.stats().LinksOpened
		if waited := timeOf(a.setUser("room", "late", 1)); waited > simTimeout/10 {
			t.Errorf("the confirmation took %v", waited)
		}
		if b.changesOfPresence() > 0 || a.stats().LinksOpened != opened || !meshed(a, b) {
			t.Error("the earlier revision was sent presence")
		}
	})
}

func TestUsersThatComeAndGoBehindASlowLinkAreMerged(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		const standing, churned = 3000, 10000
		user := func(i int) string { return fmt.Sprintf("%0250d", i) }
		c.slowPaths()
		c.net.setName(simDNSName, simAddr(1))
		a := c.start("a", 1)
		a.locked(func() {
			for i := range standing {
				a.setUserLocked("room", user(i), 1)
			}
		})
		b := c.start("b", 2)
		wantNoneOpened := watchLinks(t, a, b)
		for round := range churned / 100 {
			a.locked(func() {
				for i := round * 100; i < (round+1)*100; i++ {
					a.setUserLocked("room", user(i+standing), 2)
					a.setUserLocked("room", user(i), 0)
				}
				// At most, all that the peer has must go and all that is here must come. It may have one ahead of a withdrawal.
				if waiting := a.mesh.links[0].changes.len(); waiting > 2*standing+1 {
					t.Errorf("%d changes wait for a table of %d", waiting, standing)
				}
			})
			time.Sleep(10 * time.Millisecond)
		}
		within(t, time.Minute, "the last user", func() bool { return b.peersWith("room", user(churned+standing-1)) == 1 })
		wantNoneOpened()
	})
}

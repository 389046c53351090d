package history

import (
	"testing"
	"testing/synctest"
	"time"
)

// peerAndNewcomer returns a node with two messages of origin 9 and a cursor from
// before them, and a later node that knows nothing and can fetch from it.
func peerAndNewcomer(t *testing.T) (peer, n *testNode, cursor string) {
	t.Helper()
	peer = newTestNode(1, 1<<20)
	cursor = peer.expect(t, "$")
	peer.deliver(9, kept("a"))
	peer.deliver(9, kept("b"))
	time.Sleep(time.Second)
	n = newTestNode(2, 1<<20)
	n.peers[1] = peer
	return peer, n, cursor
}

func TestABrokenFetchIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, n, cursor := peerAndNewcomer(t)
		n.expect(t, cursor, "GAP")
		n.breaks = 1
		n.fetch(t.Context())
		n.expect(t, cursor, "a", "b")
	})
}

func TestAHoleThatOpensDuringAFetchIsFilledByTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, n, cursor := peerAndNewcomer(t)
		n.fetch(t.Context())
		peer.deliver(9, kept("c"))
		n.asked = func() { n.link(9, 3) }
		n.fetch(t.Context())
		n.fetch(t.Context())
		n.expect(t, cursor, "a", "b", "c")
	})
}

func TestABootThatWasNeverLinkedIsFollowedThroughAPeer(t *testing.T) {
	for want, how := range map[string]func(*Store, uint64){"last": (*Store).Left, "GAP": (*Store).Lost} {
		synctest.Test(t, func(t *testing.T) {
			peer, n, cursor := peerAndNewcomer(t)
			go n.Run(t.Context())
			n.link(1, 0)
			synctest.Wait()
			cursor = n.expect(t, cursor, "a", "b")
			peer.deliver(9, kept("last"))
			peer.end(9, how)
			time.Sleep(compareInterval + time.Second)
			n.expect(t, cursor, want)
		})
	}
}

func TestAHoleThatThePeerIsFillingIsNotPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, newcomer, _ := peerAndNewcomer(t)
		n := newTestNode(3, 1<<20)
		cursor := n.expect(t, "$")
		n.peers[2] = newcomer
		newcomer.link(9, 2)
		n.fetch(t.Context())
		cursor = n.expect(t, cursor)
		newcomer.fetch(t.Context())
		n.fetch(t.Context())
		n.expect(t, cursor, "a", "b")
	})
}

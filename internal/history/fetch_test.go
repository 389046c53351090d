package history

import (
	"testing"
	"testing/synctest"
	"time"
)

// donorAndNewcomer returns a node with two messages of origin 9 and a cursor from
// before them, and a later node that knows nothing and can fetch from it.
func donorAndNewcomer(t *testing.T) (donor, n *testNode, cursor string) {
	t.Helper()
	donor = newTestNode(1, 1<<20)
	cursor = donor.expect(t, "$")
	donor.deliver(9, kept("a"))
	donor.deliver(9, kept("b"))
	time.Sleep(time.Second)
	n = newTestNode(2, 1<<20)
	n.peers[1] = donor
	return donor, n, cursor
}

func TestABrokenFetchIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, n, cursor := donorAndNewcomer(t)
		n.expect(t, cursor, "GAP")
		n.breaks = 1
		n.fetch(t.Context())
		n.expect(t, cursor, "a", "b")
	})
}

func TestAHoleThatOpensDuringAFetchIsFilledByTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		donor, n, cursor := donorAndNewcomer(t)
		n.fetch(t.Context())
		donor.deliver(9, kept("c"))
		n.asked = func() { n.link(9, 3) }
		n.fetch(t.Context())
		n.fetch(t.Context())
		n.expect(t, cursor, "a", "b", "c")
	})
}

func TestABootThatWasNeverLinkedIsFollowedThroughAPeer(t *testing.T) {
	for want, how := range map[string]func(*Store, uint64){"last": (*Store).Left, "GAP": (*Store).Lost} {
		synctest.Test(t, func(t *testing.T) {
			donor, n, cursor := donorAndNewcomer(t)
			go n.Run(t.Context())
			n.link(1, 0)
			synctest.Wait()
			cursor = n.expect(t, cursor, "a", "b")
			donor.deliver(9, kept("last"))
			donor.end(9, how)
			time.Sleep(compareInterval + time.Second)
			n.expect(t, cursor, want)
		})
	}
}

func TestAHoleThatTheDonorIsFillingIsNotPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, newcomer, _ := donorAndNewcomer(t)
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

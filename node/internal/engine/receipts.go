package engine

import (
	"cmp"
	"math"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
)

// publishedSpan is a client's first and latest records in the replay log, or zeros.
type publishedSpan struct{ first, last uint64 }

func (s *publishedSpan) add(record uint64) {
	if s.last = record; s.first == 0 {
		s.first = record
	}
}

// Receipts counts the peers that have delivered, or did not want, all that a client has published.
func (s *State) Receipts(c *Client) int {
	if c.HasDeferredMessages() {
		return 0
	}
	return s.mesh.DeliveredLocked(c.asWriter().published.first, c.asWriter().published.last)
}

// MoreReceipts is a change after which Receipts may have reached the number wanted.
func (s *State) MoreReceipts(c *Client, wanted int) Event {
	if c.HasDeferredMessages() {
		return On(c.watchRelease)
	}
	return On(func(wake func()) func() {
		s.mesh.RequestAcksLocked()
		// A peer that is past the client's records without having got them will never count.
		missed := s.peersPast(c.asWriter().published.last) - s.Receipts(c)
		w := receiptWaiter{peers: min(wanted, math.MaxInt32) + missed, record: c.asWriter().published.last, client: c.ID, wake: wake}
		if s.receipts.waiters == nil {
			s.receipts.waiters = ordered.New(receiptWaiter.before)
		}
		s.receipts.waiters.Set(w)
		leave := s.receipts.forMembers.watch(wake)
		return func() {
			s.receipts.waiters.Delete(w)
			leave()
		}
	})
}

// receiptWaiters is sorted so that only the first waiter for each number of peers has to be looked at.
type receiptWaiters struct {
	waiters ordered.Set[receiptWaiter] // nil until there has been one
	acks    uint64                     // the mesh's number when they were last looked at
	// forMembers has them all again, for a change of members, after which their allowances for lost records may be wrong.
	forMembers waitSet
}

// receiptWaiter waits until so many peers are past a record.
type receiptWaiter struct {
	peers  int
	record uint64
	client int64
	wake   func()
}

func (a receiptWaiter) before(b receiptWaiter) bool {
	return cmp.Or(cmp.Compare(a.peers, b.peers), cmp.Compare(a.record, b.record), cmp.Compare(a.client, b.client)) < 0
}

// peersPast counts the peers that have acknowledged a record, whatever they lost.
func (s *State) peersPast(record uint64) int { return s.mesh.DeliveredLocked(math.MaxUint64, record) }

func (s *State) wakeReceiptWaiters() {
	waiters := s.receipts.waiters
	if waiters == nil || waiters.Len() == 0 || s.receipts.acks == s.mesh.AcksLocked() {
		return
	}
	for peers, members, woken := 1, s.peersPast(0), 0; peers <= members; {
		first, found := waiters.AtOrAfter(receiptWaiter{peers: peers})
		if !found {
			break
		}
		if s.peersPast(first.record) < first.peers {
			peers = first.peers + 1
			continue
		}
		if woken++; woken > minSteps && s.putOff() {
			return
		}
		waiters.Delete(first)
		first.wake()
		s.budget.Charge(wakeWork)
	}
	s.receipts.acks = s.mesh.AcksLocked()
}

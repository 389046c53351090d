package engine

import (
	"container/list"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

// wakeWork is what it takes to wake a client's goroutine.
const wakeWork = 4 * budget.Step

// waitSet is clients that are all woken together, in the order in which they came.
type waitSet struct {
	waiters list.List // of waiter
	round   uint64    // counts the calls of wakeAll
}

type waiter struct {
	wake  func()
	round uint64 // in which it came
}

func (w *waitSet) watch(wake func()) (cancel func()) {
	place := w.waiters.PushBack(waiter{wake, w.round})
	return func() { w.waiters.Remove(place) }
}

func (w *waitSet) empty() bool { return w.waiters.Len() == 0 }

// wakeAll makes those who are waiting due. They are woken as the lock is released.
func (w *waitSet) wakeAll() { w.round++ }

// wakeDue wakes as many as the budget allows.
func (s *State) wakeDue(w *waitSet) {
	for steps := 0; !w.empty(); steps++ {
		first := w.waiters.Front()
		if first.Value.(waiter).round == w.round || steps >= minSteps && s.putOff() {
			return
		}
		w.waiters.Remove(first).(waiter).wake()
		s.budget.Charge(wakeWork)
	}
}

// wakeWaiters wakes the clients whose wait has ended, other than for keys.
func (s *State) wakeWaiters() {
	s.wakePublishers()
	s.wakeReceiptWaiters()
	for _, w := range [...]*waitSet{&s.publishers, &s.clientPause.waiters, &s.receipts.forMembers} {
		if !w.empty() {
			s.wakeDue(w)
		}
	}
}

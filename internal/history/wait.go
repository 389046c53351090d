package history

import (
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// Waiter is a reader who has had everything and waits for more.
//
// Its names are entered in the wait table, over several holds if they are many. If
// messages have come since its cursor by then, a read checks that none is selected.
// From there on it is parked, and costs nothing until a message concerns it.
type Waiter struct {
	// Cursor is where to read from once the wait has ended. It has moved past the
	// messages that were not selected, so their eviction is no gap.
	Cursor Cursor

	state     waiterState
	wake      func()
	selection *Selection

	table         *waitTable
	inTable       link
	registrations *registration
	inBacklog     link

	// While it is registering: the names that are left.
	channels *shrinking.Cursor[string, struct{}]
	patterns *pattern.Cursor[struct{}]
	// While it is checking: the read.
	check *Read
	// The wakeups up to this number came before it was known to have had everything.
	checkedAfter uint64
}

type waiterState uint8

const (
	registering waiterState = iota
	checking
	parked
	waitEnded
)

// waiters is the state of all waits.
type waiters struct {
	table     *waitTable
	preparing ring // those that are registering or checking, which take turns
	ended     ring // those that still have registrations

	wakeups    []*wakeup // not yet delivered, oldest first; each took at least one link from the table
	lastWakeup uint64
	concerned  ring // scratch
}

// Wait starts a wait from the cursor of an empty page. The store ends it and calls
// wake, under the lock, when a read may have something new; it never does so within
// Wait. A wait that does not fit in the budget, or whose cursor is behind, needs Run.
func (s *Store) Wait(from Cursor, selection *Selection, wake func()) *Waiter {
	w := &Waiter{
		Cursor: from, wake: wake, selection: selection, table: s.waiters.table,
		channels: selection.channels.Cursor(), patterns: selection.patterns.Cursor(),
	}
	w.inTable.waiter, w.inBacklog.waiter = w, w
	w.table.all.push(&w.inTable)
	if s.register(w) {
		if c, gap := s.resolve(from); !gap && s.caughtUp(c) {
			w.Cursor, w.state, w.checkedAfter = c, parked, s.waiters.lastWakeup
			return w
		}
	}
	s.waiters.preparing.push(&w.inBacklog)
	signal(s.backlogDue)
	return w
}

// EndWait ends a wait, if the store has not.
func (s *Store) EndWait(w *Waiter) {
	switch {
	case w.state == waitEnded:
	case len(s.waiters.wakeups) > 0: // any of them may be on its way to this waiter
		s.endWait(w, s.waiters.wakeups[0])
	default:
		s.endWait(w, s.newWakeup())
	}
}

// endWait ends a wait that no message has concerned before a wakeup.
func (s *Store) endWait(w *Waiter, u *wakeup) {
	if w.state == parked && u.number > w.checkedAfter {
		s.budget.Charge(originWork * (len(w.Cursor.positions) + len(u.before.positions)))
		w.Cursor = w.Cursor.advancedTo(u.before)
	}
	s.release(w)
}

// release ends a wait and leaves its cursor as it is.
func (s *Store) release(w *Waiter) {
	w.state, w.selection, w.channels, w.patterns, w.check = waitEnded, nil, nil, nil, nil
	w.inTable.remove()
	w.inBacklog.remove()
	for range minSteps {
		if !s.unregisterOne(w) {
			return
		}
	}
	s.waiters.ended.push(&w.inBacklog)
	signal(s.backlogDue)
}

// register enters a waiter's names in its table, and reports whether all are there.
func (s *Store) register(w *Waiter) (done bool) {
	for steps := 0; s.mayContinue(steps); steps++ {
		if name, _, ok := w.channels.Next(); ok {
			w.table.register(w, name, false)
		} else if p, _, ok := w.patterns.Next(); ok {
			w.table.register(w, p, true)
		} else {
			w.state, w.channels, w.patterns = checking, nil, nil
			return true
		}
		// Removing two for each that is added keeps the registrations of ended waits from piling up.
		s.removeOneEnded()
		s.removeOneEnded()
	}
	return false
}

// prepareWaiters takes the waiters that are not yet parked further, and reports whether none is left.
func (s *Store) prepareWaiters() (done bool) {
	for queue := &s.waiters.preparing; !queue.empty(); {
		w := queue.pop()
		if w.state == registering && !s.register(w) || !s.checkMissed(w) {
			queue.push(&w.inBacklog)
		}
		if s.budget.Spent() {
			return queue.empty()
		}
	}
	return true
}

// checkMissed looks for a selected message that came before a waiter was registered.
// It reports whether the waiter is parked or woken.
func (s *Store) checkMissed(w *Waiter) (done bool) {
	if w.check == nil {
		w.check, w.checkedAfter = s.BeginRead(w.Cursor, w.selection, 1, 0), s.waiters.lastWakeup
	}
	page, done := w.check.Step()
	if done && page.Empty() {
		w.Cursor, w.state, w.check = page.Next, parked, nil
	} else if done {
		s.release(w)
		w.wake()
	}
	return done
}

// removeEndedWaiters removes the registrations of ended waits, and reports whether none is left.
func (s *Store) removeEndedWaiters() (done bool) {
	for steps := 0; !s.waiters.ended.empty() && s.mayContinue(steps); steps++ {
		s.removeOneEnded()
	}
	return s.waiters.ended.empty()
}

func (s *Store) removeOneEnded() {
	if queue := &s.waiters.ended; !queue.empty() {
		if w := queue.pop(); s.unregisterOne(w) {
			queue.push(&w.inBacklog)
		}
	}
}

// unregisterOne removes one registration of an ended wait, and reports whether there are more.
func (s *Store) unregisterOne(w *Waiter) (more bool) {
	if w.registrations != nil && w.table == s.waiters.table {
		w.table.unregisterOne(w)
	}
	if w.registrations == nil || w.table != s.waiters.table { // a table that was replaced is garbage as a whole
		w.registrations, w.table = nil, nil
	}
	return w.registrations != nil
}

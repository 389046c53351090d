package history

import "github.com/grapevine-pubsub/grapevine/internal/pattern"

// Waiter is a reader who has had everything and waits for more.
type Waiter struct {
	// Cursor is where to read from once the wait has ended. It has moved past the
	// messages that were not selected, so their eviction is no gap.
	Cursor Cursor

	selection *Selection
	wake      func()
}

type waiterSet map[*Waiter]struct{}

// waiters finds those whom a message concerns without looking at the rest.
type waiters struct {
	all       waiterSet
	byChannel map[string]waiterSet
	byPattern pattern.Index[waiterSet]
	matches   []waiterSet // scratch
}

// Wait starts a wait from the cursor of an empty page, in the same hold of the
// lock. The store ends it and calls wake, under the lock, when a read may have
// something new.
func (s *Store) Wait(from Cursor, selection *Selection, wake func()) *Waiter {
	w, all := &Waiter{Cursor: from, selection: selection, wake: wake}, &s.waiters
	if all.all == nil {
		all.all, all.byChannel = waiterSet{}, map[string]waiterSet{}
	}
	all.all[w] = struct{}{}
	for name := range selection.channels {
		if all.byChannel[name] == nil {
			all.byChannel[name] = waiterSet{}
		}
		all.byChannel[name][w] = struct{}{}
	}
	for p := range selection.patterns.All() {
		set, found := all.byPattern.Get([]byte(p))
		if !found {
			set = waiterSet{}
			all.byPattern.Put(p, set)
		}
		set[w] = struct{}{}
	}
	return w
}

// EndWait ends a wait, if the store has not.
func (s *Store) EndWait(w *Waiter) { s.endWait(w, position{}) }

// endWait moves a waiter's cursor to the end, but in one origin no further than a limit.
func (s *Store) endWait(w *Waiter, limit position) {
	all := &s.waiters
	if _, waiting := all.all[w]; !waiting {
		return
	}
	delete(all.all, w)
	for name := range w.selection.channels {
		if delete(all.byChannel[name], w); len(all.byChannel[name]) == 0 {
			delete(all.byChannel, name)
		}
	}
	for p := range w.selection.patterns.All() {
		set, _ := all.byPattern.Get([]byte(p))
		if delete(set, w); len(set) == 0 {
			all.byPattern.Delete(p)
		}
	}
	// Nothing for this reader has come or gone, or it would have been woken.
	w.Cursor, _ = s.resolve(w.Cursor)
	for _, o := range s.origins {
		head := o.head()
		if o.boot == limit.boot {
			head = min(head, limit.seq)
		}
		i, _ := w.Cursor.search(o.boot)
		w.Cursor.positions[i].advance(head, s.now())
	}
	w.Cursor.time = max(w.Cursor.time, s.now())
}

// wakeFor and wakeAll must come before the change that they are for. The
// record that a message is in may have begun already, and must not be passed.
func (s *Store) wakeFor(boot, seq uint64, channel []byte) {
	all := &s.waiters
	if len(all.all) == 0 {
		return
	}
	all.matches = all.byPattern.AppendMatches(append(all.matches[:0], all.byChannel[string(channel)]), channel)
	for _, set := range all.matches {
		s.wake(set, position{boot: boot, seq: seq - 1})
	}
	clear(all.matches)
}

func (s *Store) wakeAll() { s.wake(s.waiters.all, position{}) }

func (s *Store) wake(set waiterSet, limit position) {
	for w := range set {
		s.endWait(w, limit)
		w.wake()
	}
}

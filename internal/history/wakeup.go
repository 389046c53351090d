package history

// wakeup is a change to the store, and the waiters whom it concerns. Taking them
// from the table is one step, and waking them may take several holds of the lock.
type wakeup struct {
	number  uint64
	before  Cursor // of a reader who had everything before the change
	waiters ring
}

func (s *Store) newWakeup() *wakeup {
	s.waiters.lastWakeup++
	before, _ := s.resolve(Now())
	return &wakeup{number: s.waiters.lastWakeup, before: before}
}

// wakeFor wakes those who have selected a channel. It must come before the message is added.
func (s *Store) wakeFor(boot, seq uint64, channel []byte) {
	all := &s.waiters
	if all.table.all.empty() {
		return
	}
	if !all.table.takeWaiters(channel, &all.concerned) {
		s.takeAllWaiters() // each will look for itself, within its own budget
	}
	if all.concerned.empty() {
		return
	}
	u := s.newWakeup()
	p := u.before.position(boot)
	p.seq = min(p.seq, seq-1) // the record may have begun already, and must not be passed
	s.queueWakeup(u)
}

// wakeAll must come before the change that it is for.
func (s *Store) wakeAll() {
	if !s.waiters.table.all.empty() {
		s.takeAllWaiters()
		s.queueWakeup(s.newWakeup())
	}
}

func (s *Store) takeAllWaiters() {
	s.waiters.concerned.takeAll(&s.waiters.table.all)
	s.waiters.table = newWaitTable(s.budget)
}

func (s *Store) queueWakeup(u *wakeup) {
	u.waiters.takeAll(&s.waiters.concerned)
	s.waiters.wakeups = append(s.waiters.wakeups, u)
	if !s.deliverWakeups() {
		signal(s.backlogDue)
	}
}

// deliverWakeups wakes waiters in the order of the changes, and reports whether none is left.
func (s *Store) deliverWakeups() (done bool) {
	all := &s.waiters
	for steps := 0; len(all.wakeups) > 0; steps++ {
		if !s.mayContinue(steps) {
			return false
		}
		if u := all.wakeups[0]; u.waiters.empty() {
			all.wakeups[0], all.wakeups = nil, all.wakeups[1:]
		} else if w := u.waiters.pop(); w.state != waitEnded {
			s.endWait(w, u)
			w.wake()
		}
	}
	all.wakeups = nil
	return true
}

package history

import "slices"

// merge joins a peer's span of an origin with this store's, where they meet. It may
// take several holds of the lock, and decides anew in each what the span can add.
type merge struct {
	store   *Store
	fetched *origin
	copied  position    // how far the store's messages have been added to the fetched ones
	losses  channelScan // of the log whose losses are being added to the other
}

func (m *merge) step() (done bool) {
	s, fetched := m.store, m.fetched
	i, known := s.search(fetched.boot)
	if !known {
		if fetched.head() > 0 || fetched.state == lost {
			s.interrupt()
		}
		if fetched.state == open {
			fetched.changedAt = s.now() // the mesh gets a replay age from now to hear of it
		}
		s.origins = slices.Insert(s.origins, i, fetched)
		s.adopt(fetched.log)
		return true
	}
	o := s.origins[i]
	o.log.successor = nil
	complete := s.completeUpTo(o)
	switch {
	case fetched.floor > complete || fetched.through < o.floor:
		return true
	case o.unfilled && fetched.floor < o.floor:
		if !m.fillHole(o) {
			return false
		}
	case fetched.head() <= complete:
	case !m.worthAppending(o, complete):
		return true
	case !m.appendRecords(o, complete):
		return false
	}
	o.through, o.appending, s.grown = max(complete, fetched.through), 0, true
	if fetched.state == ended && o.state != ended {
		o.state, o.changedAt = ended, fetched.changedAt
	} else if _, _, awaited := s.mesh.OriginLocked(o.boot); fetched.state == lost && !awaited {
		s.markLost(o)
	}
	return true
}

// fillHole adds the origin's losses and later messages to the fetched log, which then replaces its own.
func (m *merge) fillHole(o *origin) (done bool) {
	s, fetched, steps := m.store, m.fetched, 0
	o.log.successor = fetched.log
	if !m.copyLosses(o.log, fetched.log, fetched.through) {
		return false
	}
	m.copied.advance(fetched.through, 0)
	for e := range o.log.from(o.log.after(m.copied)) {
		if !s.mayContinue(steps) {
			return false
		}
		fetched.log.addEntry(*e, e.channel.name)
		m.copied, steps = e.passing(), steps+1
		s.budget.Charge(e.copyWork())
	}
	s.interrupt()
	fetched.log.head = max(fetched.log.head, o.log.head)
	s.replaceLog(o, fetched.log, fetched.floor, fetched.unfilled)
	return true
}

// worthAppending reports whether to take the fetched records above a number, though some may have lost messages.
func (m *merge) worthAppending(o *origin, after uint64) bool {
	log := m.fetched.log
	if log.forgotten.all.Seq > after {
		return false // it cannot say which of this store's channels that concerns
	}
	// A link brings them whole. But once losses have been copied, the records must follow.
	return log.lost.Seq <= after || m.losses.log == log || !slices.Contains(m.store.mesh.HistoryPeersLocked(), o.boot)
}

// appendRecords adds the fetched records above a number to the origin. Readers see them
// as they come, so their losses go first, and it stops only between records, as a link does.
func (m *merge) appendRecords(o *origin, after uint64) (done bool) {
	s, log, steps := m.store, m.fetched.log, 0
	s.interrupt()
	if !m.copyLosses(log, o.log, after) {
		return false
	}
	for e := range log.from(log.after(position{seq: after})) {
		if !s.mayContinue(steps) && e.seq != o.through {
			return false
		}
		s.weights.update(o.log.addEntry(*e, e.channel.name))
		o.through, o.appending, s.grown = e.seq, 0, true
		steps++
		s.budget.Charge(e.copyWork())
	}
	o.log.head = max(o.log.head, log.head)
	return true
}

// copyLosses tells one log what the channels of another have lost in the records above a number.
func (m *merge) copyLosses(from, to *messageLog, after uint64) (done bool) {
	s := m.store
	if from.lost.Seq <= after {
		return true
	}
	if m.losses.log != from {
		m.losses = channelScan{log: from}
	}
	for steps := 0; s.mayContinue(steps); steps++ {
		c := m.losses.next()
		if c == nil {
			return true
		}
		if s.budget.Charge(len(c.name)); c.lost.Seq > after {
			lost := c.lost
			lost.stamp, s.grown = s.newStamp(), true
			to.channel(c.name).lose(lost)
		}
	}
	return false
}

package history

import "slices"

// merge joins a peer's span of an origin with this store's, where they meet. It may
// take several holds of the lock, and decides anew in each what the span can add.
type merge struct {
	store   *Store
	fetched *origin
	copied  position // how far the store's messages have been added to the fetched ones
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
		s.origins, s.grown = slices.Insert(s.origins, i, fetched), true
		return true
	}
	o := s.origins[i]
	complete := s.completeUpTo(o)
	if fetched.floor > complete || fetched.through < o.floor {
		return true
	}
	if o.unfilled && fetched.floor < o.floor {
		if !m.fillHole(o) {
			return false
		}
	} else if fetched.head() > complete && !m.appendRecords(o, complete) {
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

// fillHole adds the origin's later messages to the fetched log, which then replaces its own.
func (m *merge) fillHole(o *origin) (done bool) {
	s, fetched, steps := m.store, m.fetched, 0
	m.copied.advance(fetched.through, 0)
	for e := range o.log.from(o.log.after(m.copied)) {
		if !s.mayContinue(steps) {
			return false
		}
		fetched.log.addShared(e.seq, e.at, e.channel.name, e.payload)
		m.copied, steps = e.passing(), steps+1
		s.budget.Charge(e.copyWork())
	}
	s.interrupt()
	o.replaceLog(fetched.log, fetched.floor, fetched.unfilled)
	return true
}

// appendRecords adds the fetched records above a number to the origin. Readers see
// them as they come, so it stops only between records, as a link does.
func (m *merge) appendRecords(o *origin, after uint64) (done bool) {
	s, log, steps := m.store, &m.fetched.log, 0
	s.interrupt()
	for e := range log.from(log.after(position{seq: after})) {
		if !s.mayContinue(steps) && e.index == 0 {
			return false
		}
		o.log.addShared(e.seq, e.at, e.channel.name, e.payload)
		o.through, o.appending, s.grown = e.seq, 0, true
		steps++
		s.budget.Charge(e.copyWork())
	}
	return true
}

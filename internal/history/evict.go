package history

import (
	"cmp"
	"slices"
)

// maxClosedOrigins bounds the boots that are remembered after their last message has gone.
const maxClosedOrigins = 256

// Evict must end every hold of the lock. Evicting only here keeps records whole.
func (s *Store) Evict() {
	if s.grown {
		s.evict()
	}
	s.clock, s.arriving = 0, nil
}

// evict drops the oldest records until the store is within its bounds, and reports
// whether it got there. Whatever the budget, it drops more messages than have just
// been added, so that it keeps up with publishers, and leaves at most twice MaxBytes.
func (s *Store) evict() (done bool) {
	if s.uncommitted(s.self) {
		return true // the end of the hold does it
	}
	required := minSteps + 2*s.added
	s.added, s.grown = 0, false
	_, bytes := s.Size()
	notBefore := s.now() - millis(s.options.MaxAge.Milliseconds())
	holding := s.holding[:0]
	for _, o := range s.origins {
		if o.log.len() > 0 {
			holding = append(holding, o)
		}
	}
	for s.holding = holding; len(holding) > 0; required-- {
		i := nextToEvict(holding)
		o := holding[i]
		oldest := o.log.oldest()
		if oldest.seq > o.floor && bytes <= s.options.MaxBytes && oldest.at >= notBefore {
			break
		}
		if required <= 0 && bytes/2 <= s.options.MaxBytes && s.budget.Spent() {
			signal(s.backlogDue)
			return false
		}
		// The floor hides the whole record at once, though freeing it may take several holds.
		o.floor, o.unfilled = oldest.seq, false
		bytes -= o.log.bytes
		o.log.dropOldest()
		if bytes += o.log.bytes; o.log.len() == 0 {
			holding = slices.Delete(holding, i, i+1)
		}
	}
	return true
}

// nextToEvict picks an origin whose first record is partly freed, or else the one with the oldest.
func nextToEvict(origins []*origin) (index int) {
	for i, o := range origins {
		e := o.log.oldest()
		if e.seq <= o.floor {
			return i
		}
		if e.at < origins[index].log.oldest().at {
			index = i
		}
	}
	return index
}

// expire evicts by age, and gives up on origins that came from a peer's store and
// of which the mesh will therefore report nothing.
func (s *Store) expire() {
	s.evict()
	var closed []*origin
	for _, o := range s.origins {
		_, known, awaited := s.mesh.OriginLocked(o.boot)
		if !awaited && (known || s.now()-o.changedAt > millis(s.options.ReplayAge.Milliseconds())) {
			s.markLost(o)
		}
		if o.state != open && o.log.len() == 0 {
			closed = append(closed, o)
		}
	}
	if len(closed) > maxClosedOrigins {
		oldest := slices.MinFunc(closed, func(a, b *origin) int { return cmp.Compare(a.changedAt, b.changedAt) })
		s.origins = slices.DeleteFunc(s.origins, func(o *origin) bool { return o == oldest })
		s.since = max(s.since, oldest.changedAt+1)
	}
}

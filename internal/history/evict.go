package history

import (
	"cmp"
	"slices"
)

// maxClosedOrigins bounds the boots that are remembered after their last message has gone.
const maxClosedOrigins = 256

// Settle is Evict.
func (s *Store) Settle() { s.Evict() }

// Evict must end every hold of the lock. Evicting only here keeps records whole.
func (s *Store) Evict() {
	if s.grown {
		s.evict()
	}
	s.clock, s.grown = 0, false
}

// evict drops the oldest records until the store is within its bounds.
func (s *Store) evict() {
	_, bytes := s.Size()
	notBefore := s.now() - millis(s.options.MaxAge.Milliseconds())
	holding := s.holding[:0]
	for _, o := range s.origins {
		if o.log.len() > 0 {
			holding = append(holding, o)
		}
	}
	for s.holding = holding; len(holding) > 0; {
		i := 0
		for j, o := range holding {
			if o.log.oldest().at < holding[i].log.oldest().at {
				i = j
			}
		}
		o := holding[i]
		if bytes <= s.options.MaxBytes && o.log.oldest().at >= notBefore {
			return
		}
		bytes -= o.log.bytes
		o.floor, o.unfilled = o.log.dropRecord(), false
		if bytes += o.log.bytes; o.log.len() == 0 {
			holding = slices.Delete(holding, i, i+1)
		}
	}
}

// sweep applies time, and gives up on origins that came from a peer's store and
// of which the mesh will therefore report nothing.
func (s *Store) sweep() {
	s.evict()
	var closed []*origin
	for _, o := range s.origins {
		_, known, awaited := s.mesh.OriginLocked(o.boot)
		if !awaited && (known || s.now()-o.changedAt > millis(s.options.ReplayAge.Milliseconds())) {
			s.cut(o)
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

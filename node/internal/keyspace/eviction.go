package keyspace

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// keptCandidates is how many of the keys that were drawn and spared take part in the next choice.
const keptCandidates = 15

// evictor is what a store keeps between evictions.
type evictor struct {
	candidates []candidate
	sources    []*DB // those that had evictable keys when Evict was called
}

// candidate is a position. Whatever key is there by the next choice is ranked anew.
type candidate struct {
	db       *DB
	position int
	rank     int64 // the highest is evicted
}

// CanEvict reports whether the policy allows any key to be evicted.
func (s *Store) CanEvict() bool {
	return s.Eviction.Policy != NoEviction && slices.ContainsFunc(s.databases, func(db *DB) bool { return db.evictable() > 0 })
}

// Evict removes keys until Memory is at most target, and reports whether it stopped
// early, at the limit, which counts keys as that of ExpireDue does.
func (s *Store) Evict(target int64, limit int) (more bool) {
	s.sources = s.sources[:0]
	total := 0
	for _, db := range s.databases {
		if n := db.evictable(); n > 0 {
			s.sources, total = append(s.sources, db), total+n
		}
	}
	for ; s.memory > target && total > 0; total-- {
		if limit <= 0 {
			return true
		}
		c := s.chooseForEviction(total)
		limit -= 1 + len(c.db.keys.name(c.position))/expiryNameBytes
		if s.hasPassed(c.db.keys.slot(c.position).deadline) {
			c.db.expire(c.position)
		} else {
			s.Stats.Evicted++
			c.db.drop(c.position, Event{evictions, "evicted"})
		}
	}
	return false
}

func (db *DB) evictable() int {
	switch policy := db.store.Eviction.Policy; {
	case policy == NoEviction:
		return 0
	case policy.volatile():
		return db.Expiring()
	}
	return db.Len()
}

// chooseForEviction picks one of the evictable keys, of which there are so many.
func (s *Store) chooseForEviction(total int) candidate {
	policy := s.Eviction.Policy
	switch policy {
	case VolatileTTL:
		return s.firstToExpire()
	case VolatileRandom, AllKeysRandom:
		return s.evictableAt(rand.IntN(total))
	}
	pool := slices.DeleteFunc(s.candidates, func(c candidate) bool {
		return c.position >= c.db.Len() || policy.volatile() && c.db.keys.slot(c.position).deadline == NoDeadline
	})
	for range max(s.Eviction.Samples, 1) {
		pool = append(pool, s.evictableAt(rand.IntN(total)))
	}
	for i, c := range pool {
		access := c.db.keys.slot(c.position).access
		if pool[i].rank = s.idle(access); policy.ByFrequency() {
			pool[i].rank += int64(math.MaxUint8-s.frequency(access)) * (maxIdle + 1)
		}
	}
	slices.SortFunc(pool, func(a, b candidate) int { return cmp.Compare(b.rank, a.rank) })
	chosen := pool[0]
	s.candidates = append(pool[:0], pool[1:min(len(pool), 1+keptCandidates)]...)
	return chosen
}

// evictableAt counts through the evictable keys of all databases.
func (s *Store) evictableAt(n int) candidate {
	i := 0
	for ; n >= s.sources[i].evictable(); i++ {
		n -= s.sources[i].evictable()
	}
	if db := s.sources[i]; s.Eviction.Policy.volatile() {
		d, _ := db.deadlines.GetAt(n)
		n = d.position
	}
	return candidate{db: s.sources[i], position: n}
}

func (s *Store) firstToExpire() (first candidate) {
	for _, db := range s.sources {
		if db.Expiring() == 0 {
			continue
		}
		if d, _ := db.deadlines.Min(); first.db == nil || -d.at > first.rank {
			first = candidate{db, d.position, -d.at}
		}
	}
	return first
}

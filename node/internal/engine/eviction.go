package engine

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/stats"
)

const (
	// evictionStep is how many keys are evicted in one atomic batch.
	evictionStep = 16
	// smallExcess is how much the next command evicts after maxmemory was lowered.
	smallExcess = 1 << 20
)

// OutOfMemory reports whether keys take more than maxmemory, and none may be evicted.
func (s *State) OutOfMemory() bool { return s.keysExceed(0) && !s.Keys.CanEvict() }

func (s *State) keysExceed(allowance int64) bool {
	return s.settings.MaxMemory > 0 && s.Keys.Memory()-allowance > s.settings.MaxMemory
}

// noteExcess follows a load or a change of settings. Commands evict only what commands
// have added since, so that writes need not wait until a far lower limit is reached.
func (s *State) noteExcess() {
	s.excess = max(s.Keys.Memory()-s.settings.MaxMemory-smallExcess, 0)
}

// MakeRoom evicts keys before a command, outside any batch. It reports false if the
// budget ran out first, in which case a command that writes must wait for its next turn.
func (s *State) MakeRoom() (done bool) { return s.settings.MaxMemory == 0 || s.evictExcess() }

func (s *State) evictExcess() (done bool) {
	for s.keysExceed(s.excess) && s.evictStep(s.excess) {
		if s.budget.Spent() {
			return false
		}
	}
	return true
}

func (s *State) evictStep(allowance int64) (more bool) {
	if !s.Keys.CanEvict() || !s.mayRemoveKeys() {
		return false
	}
	// An eviction is nobody's write: NOLOOP does not hide it, and no reply waits for it.
	running := s.current
	s.current = nil
	began := s.budget.Now()
	s.BeginAtomic(WritesKeys)
	more = s.Keys.Evict(s.settings.MaxMemory+allowance, evictionStep)
	s.EndAtomic()
	s.Stats.Spikes.Note(stats.EvictionCycle, s.budget.Now()-began)
	s.current = running
	s.budget.Charge(budget.Unknown)
	return more
}

// evictKeys takes half of the time between rounds at most.
func (e *Engine) evictKeys(s *State) {
	for began, more := time.Now(), true; more && s.keysExceed(0) && time.Since(began) < housekeepingInterval/2; {
		s.setTime(time.Now())
		more = s.evictStep(0)
		s.lowerExcess()
		s.ServeKeyWaiters()
		e.YieldIfSpent()
	}
	s.lowerExcess()
}

// lowerExcess keeps commands from filling the room that has been won.
func (s *State) lowerExcess() {
	s.excess = min(s.excess, max(s.Keys.Memory()-s.settings.MaxMemory, 0))
}

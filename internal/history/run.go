package history

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"
)

const (
	expireInterval  = time.Second
	compareInterval = 5 * time.Second
	// minSteps is how many short steps a loop takes even if the budget is spent, so
	// that small jobs are never put off and large ones always make progress.
	minSteps = 16
)

// Run fetches from peers, evicts by age and does the work that other holds have left,
// until ctx ends. It takes the lock itself.
func (s *Store) Run(ctx context.Context) {
	var backlog sync.WaitGroup
	defer backlog.Wait()
	backlog.Go(func() { s.runBacklog(ctx) }) // a fetch can block for seconds
	expiries, comparisons := time.NewTicker(expireInterval), time.NewTicker(compareInterval)
	defer expiries.Stop()
	defer comparisons.Stop()
	for stopped, turn := false, 0; !stopped; {
		select {
		case <-ctx.Done():
			stopped = true
		case <-s.fetchDue:
			s.fetch(ctx)
		case <-comparisons.C:
			// No link reports a boot that started or ended while this node had no link to it.
			if peers := s.linkedPeers(); len(peers) > 0 {
				turn++
				s.fetchFrom(ctx, peers[turn%len(peers)], peers)
			}
		case <-expiries.C:
		}
		s.mesh.Lock()
		if len(s.fetchDue) == 0 || stopped {
			s.expire()
			if s.fetching != nil {
				close(s.fetching)
				s.fetching = nil
			}
		}
		s.mesh.Unlock()
	}
}

func (s *Store) runBacklog(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.backlogDue:
			s.runInSteps(func() bool { return s.processBacklog() || ctx.Err() != nil })
		}
	}
}

// processBacklog does what earlier holds had no time for, the most urgent first,
// and reports whether that is all done.
func (s *Store) processBacklog() (done bool) {
	woken := s.deliverWakeups()
	evicted := s.evict()
	prepared := s.prepareWaiters()
	compacted := s.compact(math.MaxInt)
	return s.removeEndedWaiters() && woken && evicted && prepared && compacted
}

// runInSteps calls step under the lock, in as many holds as it needs.
func (s *Store) runInSteps(step func() (done bool)) {
	for {
		s.mesh.Lock()
		done := step()
		s.mesh.Unlock()
		if done {
			return
		}
		runtime.Gosched() // or this goroutine would retake the lock before a waiting one has run
	}
}

// mayContinue reports whether a loop that has taken so many steps may take another.
func (s *Store) mayContinue(steps int) bool { return !s.budget.Spent() || steps < minSteps }

func signal(due chan<- struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}

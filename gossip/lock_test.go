package gossip

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

// countedLock counts those who wait for it.
type countedLock struct {
	budget.Unlimited
	held    chan struct{}
	waiting atomic.Int32
}

func (l *countedLock) Lock() {
	l.waiting.Add(1)
	l.held <- struct{}{}
	l.waiting.Add(-1)
}

func (l *countedLock) Unlock() { <-l.held }

func TestLoopsThatYieldCompeteForTheLockOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &countedLock{held: make(chan struct{}, 1)}
		m := &Mesh{lock: lock, yielded: make(chan struct{}, 1)}
		var loops sync.WaitGroup
		m.Lock()
		for range 20 {
			loops.Go(func() {
				m.Lock()
				m.yieldLocked()
				m.Unlock()
			})
		}
		synctest.Wait()
		m.Unlock()
		m.Lock() // after the first hold of each
		synctest.Wait()
		if waiting := lock.waiting.Load(); waiting != 1 {
			t.Errorf("a client that came now would wait for %d holds", waiting)
		}
		m.Unlock()
		loops.Wait()
	})
}

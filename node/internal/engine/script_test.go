package engine_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
)

// pauseUntil runs a script that pauses until a condition holds.
func (c *client) pauseUntil(t *testing.T, ends func() bool) {
	s := c.state
	turn := s.BeginTurn(c.Client, time.Now())
	c.Out.BeginReply(false)
	s.BeginAtomic(engine.RunsScript)
	for paused := false; !paused || !ends(); paused = true {
		if err := s.PauseScript(time.Second); err != nil {
			t.Error(err)
		}
	}
	s.EndScript()
	s.EndAtomic()
	c.Out.EndReply()
	s.EndTurn(turn, 0)
}

// The simulated clock stands still, so housekeeping is never among those who wait.
func TestAClientWaitsForAtMostOneScriptOfEachOther(t *testing.T) {
	const runners, rounds = 3, 200
	synctest.Test(t, func(t *testing.T) {
		e, clients := start(t, enginetest.Settings(), runners)
		synctest.Wait()
		var running sync.WaitGroup
		var stopped bool // guarded by the engine's lock
		for _, c := range clients {
			running.Go(func() {
				for more := true; more; {
					e.Do(func(s *engine.State) {
						c.pauseUntil(t, func() bool { return stopped || s.WaitingForScripts() == runners })
						more = !stopped
					})
				}
			})
		}
		for ended := uint32(0); !stopped; {
			e.Do(func(s *engine.State) {
				if waited := s.ScriptsEnded() - ended; waited > runners {
					t.Errorf("a client waited for %d scripts of %d others", waited, runners)
				}
				ended = s.ScriptsEnded()
				stopped = ended >= rounds || t.Failed()
			})
		}
		running.Wait()
	})
}

// inEachSlowQueue runs a test on a simulated clock, once for each way into a slow queue.
func inEachSlowQueue(t *testing.T, count int, test func(t *testing.T, e *engine.Engine, clients []*client, acquire func() *engine.State)) {
	for name, acquire := range map[string]func(*engine.Engine) *engine.State{
		"heavy": (*engine.Engine).AcquireAfterOthers, "on trial": (*engine.Engine).AcquireOnTrial,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e, clients := start(t, enginetest.Settings(), count)
				synctest.Wait()
				test(t, e, clients, func() *engine.State { return acquire(e) })
			})
		})
	}
}

// The simulated clock stands still, so the queue's share of the time does not run out.
func TestShortTurnsInASlowQueueDoNotEachWaitForAScript(t *testing.T) {
	const runners, queued = 2, 50
	inEachSlowQueue(t, runners, func(t *testing.T, e *engine.Engine, clients []*client, acquire func() *engine.State) {
		var running sync.WaitGroup
		var served int // guarded by the engine's lock
		takeTurn := func() {
			s := acquire()
			defer e.Release()
			if served++; served == queued && s.ScriptsEnded() > runners {
				t.Errorf("the last client waited for %d scripts of %d others", s.ScriptsEnded(), runners)
			}
		}
		join := sync.OnceFunc(func() {
			for range queued {
				running.Go(takeTurn)
			}
		})
		for _, c := range clients {
			running.Go(func() {
				for more := true; more; {
					e.Do(func(s *engine.State) {
						c.pauseUntil(t, func() bool {
							join()
							// The other runner and the queue both wait.
							return served == queued || s.WaitingForScripts() == 2 && served+e.InSlowQueues() == queued
						})
						more = served < queued
					})
				}
			})
		}
		running.Wait()
	})
}

func TestLongScriptsInASlowQueueDoNotGatherAheadOfAQuickClient(t *testing.T) {
	const runners = 20
	inEachSlowQueue(t, runners, func(t *testing.T, e *engine.Engine, clients []*client, acquire func() *engine.State) {
		var running sync.WaitGroup
		var begun int // guarded by the engine's lock
		for _, c := range clients {
			running.Go(func() {
				s := acquire()
				defer e.Release()
				begun++
				// The quick client waits, and so does the queue unless it is empty.
				c.pauseUntil(t, func() bool {
					return begun+e.InSlowQueues() == runners && s.WaitingForScripts() == 1+min(runners-begun, 1)
				})
			})
		}
		for ended := uint32(0); ended < runners; {
			e.Do(func(s *engine.State) {
				if waited := s.ScriptsEnded() - ended; waited > 2 {
					t.Errorf("a quick client waited for %d scripts", waited)
				}
				ended = s.ScriptsEnded()
			})
		}
		running.Wait()
	})
}

func TestASlowQueueThatNeverEmptiesLetsOthersInAfterAScript(t *testing.T) {
	const queued = 20
	e, clients := start(t, enginetest.Settings(), 1)
	var running sync.WaitGroup
	var stopped atomic.Bool
	defer running.Wait()
	defer stopped.Store(true)
	e.Do(func(s *engine.State) {
		for range queued {
			running.Go(func() {
				for !stopped.Load() {
					e.AcquireAfterOthers()
					for e.InSlowQueues() < queued-1 && !stopped.Load() {
						runtime.Gosched()
					}
					e.Release()
				}
			})
		}
		clients[0].pauseUntil(t, func() bool { return e.InSlowQueues() == queued && s.HeavyHasPlace() })
	})
	admitted := make(chan struct{})
	running.Go(func() { e.Do(func(*engine.State) { close(admitted) }) })
	select {
	case <-admitted:
	case <-time.After(redistest.Patience):
		t.Error("the queue kept the lock to itself")
	}
}

package engine_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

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
		if err := s.PauseScript(0); err != nil {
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

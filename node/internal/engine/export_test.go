package engine

import "time"

// StuckAfter is stuckAfter.
const StuckAfter = stuckAfter

// LengthenWait makes housekeeping's wait for the lock seem longer, and reports whether it is waiting.
func (e *Engine) LengthenWait(by time.Duration) bool {
	since := e.waitingSince.Load()
	return since != nil && e.waitingSince.CompareAndSwap(since, new(since.Add(-by)))
}

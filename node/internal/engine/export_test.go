package engine

import "time"

// StuckAfter is stuckAfter.
const StuckAfter = stuckAfter

// LengthenWait makes housekeeping's wait for the lock seem longer, and reports whether it is waiting.
func (e *Engine) LengthenWait(by time.Duration) bool {
	since := e.waitingSince.Load()
	return since != nil && e.waitingSince.CompareAndSwap(since, new(since.Add(-by)))
}

// FailDisk is what a failure of the disk calls.
func (s *State) FailDisk(cause error) { s.dropUndurable(cause) }

// LogWrite adds a write to the open atomic batch.
func (s *State) LogWrite() { s.disk.AppendLocked(0, [][]byte{[]byte("DEL"), []byte("key")}) }

// WaitingForScripts counts those who wait for the end of a script, or for their turn after it.
func (s *State) WaitingForScripts() (waiting int) {
	for _, count := range s.engine.scripts.waiting {
		waiting += count
	}
	return waiting
}

// InSlowQueues counts the callers of AcquireAfterOthers and AcquireOnTrial that wait.
func (e *Engine) InSlowQueues() int { return int(e.heavy.length.Load() + e.onTrial.length.Load()) }

// HeavyHasPlace reports whether that queue is among those who wait for a script.
func (s *State) HeavyHasPlace() bool { return s.engine.heavy.hasPlace() }

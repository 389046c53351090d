package engine

import (
	"context"
	"time"
)

// StopCommands makes the engine take no more commands or clients. It returns once the
// messages that wait for the disk have left, or drops them when ctx ends.
func (e *Engine) StopCommands(ctx context.Context) {
	e.Do(func(s *State) { s.stopping = true })
	e.state.disk.Flush()
	for waiting := true; waiting; time.Sleep(time.Millisecond) {
		e.Do(func(s *State) {
			if ctx.Err() != nil {
				s.dropUndurable(ctx.Err())
			}
			waiting = len(s.awaitingDisk) > 0
		})
	}
}

// FinishClients closes every client after its output so far.
func (e *Engine) FinishClients() { e.forEachClient((*State).Finish) }

// AbortClients closes every client at once.
func (e *Engine) AbortClients() { e.forEachClient((*State).abort) }

func (e *Engine) forEachClient(do func(*State, *Client)) {
	s := e.Acquire()
	defer e.Release()
	for _, c := range s.clients.All() {
		do(s, c)
		e.YieldIfSpent()
	}
}

// CloseDisk saves what the settings ask for and syncs the files, if Load has succeeded.
// An error means that some keys may not be on disk.
func (e *Engine) CloseDisk() error {
	if e.state.disk == nil {
		return nil
	}
	return e.state.disk.Close()
}

// Wait returns when the engine's goroutines have ended, which they do once every client is removed.
func (e *Engine) Wait() { e.helpers.Wait() }

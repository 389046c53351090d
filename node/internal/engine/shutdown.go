package engine

import (
	"context"
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// FinalSave says whether a node that stops writes a snapshot.
type FinalSave uint8

// The choices.
const (
	SaveByRules FinalSave = iota // if it has any
	SaveAlways
	SaveNever
)

// Shutdown asks the engine's owner to stop the node. The result never happens: the client is closed instead.
func (s *State) Shutdown(save FinalSave) Event {
	s.finalSave = save
	s.stopCommandsEarly()
	select {
	case s.engine.shutdownAsked <- struct{}{}:
	default:
	}
	return Event{pausesInput: true}
}

// stopCommandsEarly is for the time between the request for a stop and StopCommands. A script that
// began then could be cut short, and no snapshot would be saved. With shared keys such a script is
// undone, and commands go on while leadership is handed over.
func (s *State) stopCommandsEarly() { s.stopping = s.stopping || s.sharing == nil }

// ShutdownAsked yields a value after a client's SHUTDOWN.
func (e *Engine) ShutdownAsked() <-chan struct{} { return e.shutdownAsked }

// StopCommands makes the engine take no more commands or clients. It returns once the
// messages that wait for the disk have left, or drops them when ctx ends.
func (e *Engine) StopCommands(ctx context.Context) {
	e.Do(func(s *State) { s.stopping = true })
	e.state.disk.Flush()
	for waiting := true; waiting; time.Sleep(time.Millisecond) {
		e.Do(func(s *State) {
			if ctx.Err() != nil && s.failure == nil {
				s.dropUndurable(ctx.Err())
			}
			s.noteDurable() // housekeeping may have ended
			waiting = len(s.awaitingDisk) > 0 || s.failure != nil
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
	e.Do((*State).applyFinalSave)
	return e.state.disk.Close()
}

// applyFinalSave relies on the disk saving as it closes if, and only if, it has rules.
func (s *State) applyFinalSave() {
	settings := s.settings.Persistence
	switch s.finalSave {
	case SaveByRules:
		return
	case SaveAlways:
		settings.Save = persist.Rules{{Seconds: math.MaxInt32, Changes: math.MaxInt32}} // never due before that
	case SaveNever:
		settings.Save = nil
	}
	s.disk.ConfigureLocked(settings)
}

// Wait returns when the engine's goroutines have ended, which they do once every client is removed.
func (e *Engine) Wait() { e.helpers.Wait() }

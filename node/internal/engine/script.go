package engine

import (
	"errors"
	"runtime"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
)

// scriptGrace is how long a shutdown lets a script run on.
const scriptGrace = time.Second

// The replies that concern a long script, in Redis's words.
//
//nolint:staticcheck // clients match on the texts, full stops included
var (
	ErrBusy       = errors.New("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
	ErrNotBusy    = errors.New("NOTBUSY No scripts in execution right now.")
	errKilled     = errors.New("ERR Script killed by user with SCRIPT KILL...")
	errUnkillable = errors.New("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
		"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
	errInterrupted = errors.New("ERR Script stopped because the node is stopping")
)

// scriptRun is the script that is running.
//
// A long script pauses: it releases the lock in the middle of its atomic batch. What it has
// published waits in the batch and its client's reply is held, so only the keys and the
// append-only log are half done. Whoever takes the lock says how it copes with that.
type scriptRun struct {
	paused, hasPaused bool
	busy              bool // it has passed busy-reply-threshold
	wrote, killed     bool
}

// ScriptCacheSize is what the cache of compiled scripts holds. Its owner keeps it up to date.
type ScriptCacheSize struct{ Scripts, Bytes int }

// AcquireOrBusy is Acquire for a caller that leaves the keys alone if State.Busy says so.
func (e *Engine) AcquireOrBusy() *State { return e.acquire(onceBusy, false) }

// DoOrBusy is Do with AcquireOrBusy.
func (e *Engine) DoOrBusy(f func(*State)) {
	s := e.AcquireOrBusy()
	defer e.Release()
	f(s)
}

// Busy reports whether another client's script is half done.
func (s *State) Busy() bool { return s.script.paused }

// KeysSettled reports whether no script has left the keys half done, for now or for good.
func (s *State) KeysSettled() bool { return !s.script.paused && !s.abandoned }

// MeshLock returns the lock for the mesh and history, which need not wait for a script.
func (e *Engine) MeshLock() gossip.Lock { return meshLock{e} }

type meshLock struct{ *Engine }

func (l meshLock) Lock()                             { l.acquire(duringScript, false) }
func (l meshLock) UnlockInTurn(turn *eventloop.Turn) { l.ReleaseInTurn(turn) }
func (l meshLock) EventLoops() *eventloop.Group      { return l.state.options.EventLoops }

// NoteScriptWrite records that the script has run a command that writes.
func (s *State) NoteScriptWrite() { s.script.wrote = true }

// PauseScript lets others have the lock for a moment, in a batch that RunsScript. It
// returns why the script must stop, if it must.
func (s *State) PauseScript(elapsed time.Duration) error {
	e, script := s.engine, &s.script
	if threshold := s.settings.BusyThreshold; !script.busy && threshold > 0 && elapsed >= threshold {
		s.options.SampledLogger.Warn("a script has passed busy-reply-threshold; other clients get BUSY until it ends",
			zap.Int64("client", s.current.ID))
		script.busy = true
		e.scripts.changed.Broadcast()
		if s.sharing != nil {
			s.sharing.SetBusy(true)
		}
	}
	if since := e.waitingSince.Load(); since != nil { // housekeeping waits for the script, not for a lost lock
		e.waitingSince.CompareAndSwap(since, new(time.Now()))
	}
	e.scripts.notePause(elapsed)
	s.pause()
	switch stopAt := e.stopScriptsAt.Load(); {
	case s.sharing != nil && s.undoesScript(), script.killed:
		return errKilled
	case stopAt != nil && time.Now().After(*stopAt):
		s.stopping, s.abandoned = true, s.abandoned || script.wrote || s.sharing != nil // the next leader runs it
		return errInterrupted
	}
	return nil
}

func (s *State) pause() {
	e, c := s.engine, s.current
	// If the client is closed meanwhile, the queue that EXEC is running must not be freed.
	batch, queue, admitted, keep := s.batch, c.Multi, s.admitted, s.Keys.Keep
	s.batch, s.current, c.Multi = atomicBatch{}, nil, nil
	s.script.paused, s.script.hasPaused = true, true
	s.outboxes.SuspendReply()
	e.Release()

	runtime.Gosched()

	e.acquire(duringScript, false)
	s.outboxes.ResumeReply()
	s.batch, s.current, c.Multi, s.admitted, s.Keys.Keep = batch, c, queue, admitted, keep
	s.script.paused = false
}

// EndScript must follow each script.
func (s *State) EndScript() {
	if s.script.hasPaused {
		s.engine.scripts.noteEnd()
		s.budget.Exhaust()
	}
	if s.script.busy && s.sharing != nil {
		s.sharing.SetBusy(false)
	}
	s.script = scriptRun{}
}

// ScriptsEnded counts the scripts that were long enough to pause.
func (s *State) ScriptsEnded() uint32 { return s.engine.scripts.ended }

// KillScript stops the script that is busy, unless it has written to keys that are not shared.
func (s *State) KillScript() error {
	switch {
	case !s.Busy():
		return ErrNotBusy
	case s.script.wrote && s.sharing == nil:
		return errUnkillable
	}
	s.script.killed = true
	return nil
}

// StopScripts ends any script that is still running after scriptGrace. If that one has
// written, its batch is abandoned. It does not wait.
func (e *Engine) StopScripts() { e.stopScriptsAt.Store(new(time.Now().Add(scriptGrace))) }

// abandonBatch keeps half a script from the disk, from subscribers and from its client.
func (s *State) abandonBatch() {
	s.options.Logger.Warn("stopped a script that had written; its writes are not saved, and neither is a snapshot")
	s.disk.AbandonLocked()
	s.batch.messages = nil
	if c := s.batch.from; c != nil {
		s.Kill(c, ClosedUnsaved)
	}
}

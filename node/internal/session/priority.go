package session

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// trial is a session's first call of a command whose recent calls, by any client, have run long. A command cannot be
// cut short, so such calls queue apart. Otherwise a quick client would wait for one from each client that sends it.
type trial struct {
	// command waits for the next turn, unless its size is 0.
	command parsed
	// spec needs no other trial, until the session has a long turn.
	spec *command.Spec
}

func (t *trial) due() bool { return t != nil && t.command.size > 0 }

// acquire takes the lock for a turn.
func (s *Session) acquire() (state *engine.State) {
	switch e := s.dispatcher.engine; {
	case s.heavy:
		return e.AcquireAfterOthers()
	case s.trial.due():
		state, s.trial.command = e.AcquireOnTrial(), parsed{}
	default:
		state = e.AcquireOrBusy()
	}
	state.Budget().Shorten()
	return state
}

// putsOff reports whether it has kept a command, with its list of arguments, for a trial in the next turn.
func (s *Session) putsOff(state *engine.State, next parsed) bool {
	return state.Stats.Commands.AnyRunsLong(state.Budget().Began()) && s.beginTrial(state, next)
}

func (s *Session) beginTrial(state *engine.State, next parsed) bool {
	// A batch for the leader may end the turn with a read, which would move the command's bytes.
	if s.heavy || len(next.args) == 0 || s.link.Gathering() {
		return false
	}
	spec := s.last
	if !s.repeatsLast(next.args[0]) {
		spec, _ = s.dispatcher.table.Resolve(next.args)
	}
	if spec == nil || !state.Stats.Commands.RunsLong(spec.ID, state.Budget().Began()) || s.trial != nil && s.trial.spec == spec {
		return false
	}
	s.trial = &trial{next, spec}
	return true
}

// reviewTrial follows a turn that took so long.
func (s *Session) reviewTrial(took time.Duration) {
	if s.trial != nil && !s.trial.due() && took > budget.ShortSlice {
		s.trial = nil
	}
}

// noteLoad follows a turn. It keeps a session heavy until a whole read has fitted a short turn.
func (s *Session) noteLoad(b *budget.Budget, next Next) {
	if s.trial.due() {
		return
	}
	if next == Yield {
		s.heavy, s.yielded = true, true
	} else if s.heavy {
		s.heavy, s.yielded = s.yielded || b.Used() > budget.ShortSlice, false
	}
}

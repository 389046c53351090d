package engine

import "context"

// The engine's own loops run in whichever hold gives them work, so they cannot release the
// lock. When the budget is spent they keep their place, and go on in later holds: the release
// of durable messages, the aftermath of a failed disk, waking, and the search for large clients.

// minSteps is how far a loop of cheap steps gets in a hold that has no time left, so that a small job is never put off.
const minSteps = 64

// putOff reports whether a loop must leave its next step to a later hold, and sees to it that one comes.
func (s *State) putOff() bool {
	spent := s.budget.Spent()
	s.backlog = s.backlog || spent
	return spent
}

// reportBacklog is the last step of a hold.
func (e *Engine) reportBacklog() {
	if e.state.backlog {
		e.state.backlog = false
		select {
		case e.backlogDue <- struct{}{}:
		default:
		}
	}
}

// runBacklog gives the loops that were put off a hold of their own, until ctx ends. Release runs most of them.
func (e *Engine) runBacklog(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.backlogDue:
		}
		if s := e.acquire(duringScript, true); !s.Busy() { // or the end of the script's batch does this
			s.noteDurable()
		}
		e.Release()
	}
}

package engine

import "time"

// PauseMode says which commands CLIENT PAUSE holds back.
type PauseMode uint8

// The modes, from the weakest.
const (
	NotPaused PauseMode = iota
	WritesPaused
	AllPaused
)

// clientPause holds back clients, expiry and eviction. Links and health checks are not clients, so they go on.
type clientPause struct {
	mode    PauseMode
	until   time.Time
	waiters waitSet
}

// Pause begins a pause. One that is under way is only ever made longer or stricter.
func (s *State) Pause(mode PauseMode, length time.Duration) {
	p := &s.clientPause
	if p.mode = max(s.Paused(), mode); time.Until(p.until) < length {
		p.until = time.Now().Add(length)
	}
}

// Unpause ends the pause, if there is one.
func (s *State) Unpause() {
	s.clientPause.mode, s.clientPause.until = NotPaused, time.Time{}
	s.clientPause.waiters.wakeAll()
}

// Paused returns the pause that is under way.
func (s *State) Paused() PauseMode {
	if s.clientPause.mode != NotPaused {
		s.unpauseIfDue()
	}
	return s.clientPause.mode
}

func (s *State) unpauseIfDue() {
	if time.Until(s.clientPause.until) <= 0 {
		s.Unpause()
	}
}

// Unpaused is the end of the pause, for a command that has not begun.
func (s *State) Unpaused() Event {
	return Event{postponed: true, watch: func(wake func()) func() {
		// If the pause is made longer, the client wakes early and parks again.
		timer := time.AfterFunc(time.Until(s.clientPause.until), func() { s.engine.Do(func(*State) { wake() }) })
		leave := s.clientPause.waiters.watch(wake)
		return func() {
			timer.Stop()
			leave()
		}
	}}
}

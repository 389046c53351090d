package stats

import "time"

// Event is a kind of work whose spikes of latency are kept.
type Event uint8

// The events.
const (
	SlowCommand Event = iota
	FastCommand
	ExpireCycle
	EvictionCycle
	LogWrite
	LogSync
	LogSyncAlways
	LockHold
	// Events is their number.
	Events
)

// String returns the name in LATENCY, which is Redis's for the events that Redis has.
func (e Event) String() string {
	return [Events]string{
		"command", "fast-command", "expire-cycle", "eviction-cycle", "aof-write", "aof-fsync", "aof-fsync-always", "lock-hold",
	}[e]
}

// keptSpikes is the length of an event's history.
const keptSpikes = 160

// Spike is the worst of an event in one second.
type Spike struct {
	Second int64 // Unix time
	Took   time.Duration
}

// History is the spikes of one event.
type History struct {
	Spikes []Spike // the oldest first
	// Worst outlasts its spike.
	Worst time.Duration
}

// Spikes is the times at which an event reached latency-monitor-threshold.
type Spikes struct {
	threshold time.Duration
	byEvent   [Events]History
}

// Wanted reports whether spikes are kept, so that events are worth timing.
func (s *Spikes) Wanted() bool { return s.threshold > 0 }

// Note takes an event that has just ended.
func (s *Spikes) Note(event Event, took time.Duration) {
	if s.threshold > 0 && took >= s.threshold {
		s.byEvent[event].add(Spike{time.Now().Unix(), took})
	}
}

func (h *History) add(spike Spike) {
	h.Worst = max(h.Worst, spike.Took)
	if last := len(h.Spikes) - 1; last >= 0 && h.Spikes[last].Second == spike.Second {
		h.Spikes[last].Took = max(h.Spikes[last].Took, spike.Took)
	} else {
		h.Spikes = append(h.Spikes[max(len(h.Spikes)+1-keptSpikes, 0):], spike)
	}
}

// Of returns an event's history, for reading only.
func (s *Spikes) Of(event Event) History { return s.byEvent[event] }

// Reset forgets an event's history.
func (s *Spikes) Reset(event Event) { s.byEvent[event] = History{} }

// Package stats keeps what a node knows of its own commands: their counts and times, the errors that they
// gave, the slow log, and the spikes of latency. It is passive, and the engine's lock guards it.
package stats

import "time"

// Settings are described in docs/settings.md.
type Settings struct {
	// SlowerThan is the time from which a call is logged. If it is negative, none is.
	SlowerThan time.Duration
	SlowLogLen int
	// SpikeThreshold is the time from which an event is a spike. If it is 0, none is.
	SpikeThreshold time.Duration
	Histograms     bool
	Percentiles    []float64
}

// Table is all of one node's statistics. The zero value is ready.
type Table struct {
	Commands Commands
	Errors   Errors
	SlowLog  SlowLog
	Spikes   Spikes
}

// exactBelow is the threshold of the slow log below which an ordinary fast call could reach it, so that all are timed.
const exactBelow = time.Millisecond

// Configure changes the settings.
func (t *Table) Configure(s Settings) {
	t.Commands.StopSkipping()
	t.SlowLog.slowerThan, t.SlowLog.limit = s.SlowerThan, s.SlowLogLen
	t.SlowLog.trim()
	t.Commands.histograms, t.Commands.timesAll = s.Histograms, t.SlowLog.Takes(exactBelow-1)
	t.Spikes.threshold = s.SpikeThreshold
}

// ResetCounts is CONFIG RESETSTAT. The slow log and the spikes have commands of their own, as in Redis.
func (t *Table) ResetCounts() {
	t.Errors = Errors{}
	clear(t.Commands.skips)
	for id, c := range t.Commands.all {
		t.Commands.all[id] = Command{exempt: c.exempt}
	}
}

package stats

import (
	"math/rand/v2"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
)

// Two readings of the clock cost a quarter of a pipelined PUBLISH. So every call is counted, but of a fast
// command that is called often only a sample is timed, and stands for the calls that follow it.
const (
	// alwaysTimed is how many calls of a command are timed in each second, and after each that was not quick.
	alwaysTimed = 100
	// meanSkips is the mean number of calls between two samples. It varies, so that a client's own cycle cannot hide some.
	meanSkips = 256
	// quick is the longest call that may stand for others.
	quick = 50 * time.Microsecond
)

// Command is the statistics of one command or subcommand.
type Command struct {
	Name                    string
	Calls, Rejected, Failed uint64
	Time                    time.Duration
	Histogram               *Histogram // nil until a call has ended with latency-tracking on

	recent    time.Duration // a mean of the last few runs that NoteRun was told of
	longUntil time.Duration // on the steady clock
	timed     int           // quick calls in a row, in this second
	sample    time.Duration // that stands for the skipped calls
	exempt    bool          // from sampling
	granted   uint16        // skips, of which those that were used are not yet in the figures above
}

// Commands is the statistics of every command, by its id.
type Commands struct {
	skips []uint16 // calls that may go untimed; apart from all, so that they share few cache lines
	all   []Command

	longUntil time.Duration // the latest of any command

	histograms, timesAll bool
}

// Skip reports whether a call may go untimed, and if so counts it.
func (t *Commands) Skip(id multi.CommandID) bool {
	if skips := t.skips; int(id) < len(skips) && skips[id] > 0 {
		skips[id]--
		return true
	}
	return false
}

// Unskip takes back the last Skip, for a call that is to be counted with its own time after all.
func (t *Commands) Unskip(id multi.CommandID) { t.skips[id]++ }

// Of returns a command's statistics, to add to. They stay in place until the next call.
func (t *Commands) Of(id multi.CommandID, name string) *Command {
	if missing := int(id) + 1 - len(t.all); missing > 0 {
		t.all, t.skips = append(t.all, make([]Command, missing)...), append(t.skips, make([]uint16, missing)...)
	}
	t.all[id].Name = name
	return &t.all[id]
}

// End adds the time of a call that has ended to its command's distribution.
func (t *Commands) End(id multi.CommandID, took time.Duration) {
	if int(id) < len(t.all) && t.all[id].Calls > 0 { // or a reset came while it waited
		t.distribute(&t.all[id], took, 1)
	}
}

func (t *Commands) distribute(c *Command, took time.Duration, calls uint64) {
	if !t.histograms {
		return
	}
	if c.Histogram == nil {
		c.Histogram = new(Histogram)
	}
	c.Histogram.Add(took, calls)
}

// NoteRun follows Of, with the time of one run of a command, and its end on the steady clock.
func (t *Commands) NoteRun(id multi.CommandID, took, now time.Duration) {
	c := &t.all[id]
	if c.recent += (took - c.recent) / 2; c.recent > budget.ShortSlice {
		c.longUntil, t.longUntil = now+time.Second, now+time.Second
	}
}

// RunsLong reports whether a command has run in the last second, and its last few runs took more than a short turn on average.
func (t *Commands) RunsLong(id multi.CommandID, now time.Duration) bool {
	return int(id) < len(t.all) && t.all[id].recent > budget.ShortSlice && now < t.all[id].longUntil
}

// AnyRunsLong is true whenever RunsLong is for some command, and mostly false otherwise.
func (t *Commands) AnyRunsLong(now time.Duration) bool { return now < t.longUntil }

// Sample offers the time of a call of a fast command, after Of, to stand for some that follow.
func (t *Commands) Sample(id multi.CommandID, took time.Duration) {
	c := &t.all[id]
	t.settle(int(id))
	if took > quick {
		c.timed = 0
	} else if c.timed++; c.timed >= alwaysTimed && !t.timesAll && !c.exempt {
		c.sample, c.granted = took, rand.N[uint16](2*meanSkips)
		t.skips[id] = c.granted
	}
}

// TimeNext has the next calls of a command timed, after Of.
func (t *Commands) TimeNext(id multi.CommandID) {
	t.settle(int(id))
	t.all[id].timed = 0
}

// TimeAlways has all calls of a command timed, after Of.
func (t *Commands) TimeAlways(id multi.CommandID) {
	t.settle(int(id))
	t.all[id].exempt = true
}

// settle adds a command's skipped calls to its figures, and has the next one timed.
func (t *Commands) settle(id int) {
	c := &t.all[id]
	if skipped := c.granted - t.skips[id]; skipped > 0 {
		c.Calls += uint64(skipped)
		c.Time += time.Duration(skipped) * c.sample
		t.distribute(c, c.sample, uint64(skipped))
	}
	c.granted, t.skips[id] = 0, 0
}

// StopSkipping has the next calls of every command timed. It is called once a second.
func (t *Commands) StopSkipping() {
	for id := range t.all {
		t.TimeNext(multi.CommandID(id))
	}
}

// Used lists the commands that were called or refused, for reading only.
func (t *Commands) Used() (used []*Command) {
	for id := range t.all {
		if t.settle(id); t.all[id].Name != "" {
			used = append(used, &t.all[id])
		}
	}
	return used
}

package stats

import (
	"fmt"
	"strings"
	"time"
)

// graphWidth is the length of the longest bar.
const graphWidth = 50

// Graph draws a bar for each spike of an event, the oldest first. The event must have some.
func (s *Spikes) Graph(event Event, now time.Time) string {
	history := s.byEvent[event]
	low, high := history.Worst, time.Duration(0)
	for _, spike := range history.Spikes {
		low, high = min(low, spike.Took), max(high, spike.Took)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s - high %d ms, low %d ms (all time high %d ms)\n", event, high.Milliseconds(), low.Milliseconds(), history.Worst.Milliseconds())
	for _, spike := range history.Spikes {
		bar := strings.Repeat("#", max(int(graphWidth*spike.Took/high), 1))
		fmt.Fprintf(&text, "%10v ago %6d ms %s\n", spike.age(now), spike.Took.Milliseconds(), bar)
	}
	return text.String()
}

func (s Spike) age(now time.Time) time.Duration {
	return time.Duration(now.Unix()-s.Second) * time.Second
}

var advice = [Events]string{
	SlowCommand:   "A command or script kept the others waiting. SLOWLOG GET names it and its client.",
	FastCommand:   "A command that is usually quick had a large value or many subscribers, or the process was short of CPU. See SLOWLOG GET.",
	ExpireCycle:   "Removing a few expired keys took this long. Look for keys with very many watchers or readers that cache them, or for a shortage of CPU.",
	EvictionCycle: "Evicting a few keys took this long. Raise maxmemory, or lower maxmemory-samples.",
	LogWrite:      "The disk was slow to take a write to the append-only log, which replies to writes wait for.",
	LogSync:       "The disk was slow to sync the append-only log. Nobody waited, but a power cut would have lost more.",
	LogSyncAlways: "The disk was slow to sync the append-only log, and under appendfsync always writers wait for that.",
	LockHold:      "All clients waited this long for one piece of work. If no other event matches, look for a wide fan-out, a large transaction or a shortage of CPU.",
}

// Report sums up the spikes for people.
func (s *Spikes) Report(now time.Time) string {
	var text strings.Builder
	for event, history := range s.byEvent {
		if len(history.Spikes) == 0 {
			continue
		}
		var sum time.Duration
		for _, spike := range history.Spikes {
			sum += spike.Took
		}
		fmt.Fprintf(&text, "%s: spikes in %d second(s), the last %v ago; mean %d ms, worst %d ms.\n    %s\n",
			Event(event), len(history.Spikes), history.Spikes[len(history.Spikes)-1].age(now),
			sum.Milliseconds()/int64(len(history.Spikes)), history.Worst.Milliseconds(), advice[event])
	}
	switch {
	case !s.Wanted():
		text.WriteString("Spikes are not being kept. To start, send CONFIG SET latency-monitor-threshold 100, in milliseconds.\n")
	case text.Len() == 0:
		fmt.Fprintf(&text, "Nothing on this node has taken %d ms or more.\n", s.threshold.Milliseconds())
	}
	return text.String()
}

package engine

import (
	"runtime/metrics"
	"slices"
	"time"
)

// loadSamples is the figures that come of looking at the node now and then.
type loadSamples struct {
	taken       time.Time
	commands    uint64 // the counter at that time
	commandRate uint64 // per second, between the last two samples
	peakMemory  uint64

	largestInput, largestOutput recentMax // of one client
}

// recentMax is the largest of a size in each of the last seconds, the present one first.
type recentMax [8]int64

func (r *recentMax) note(size int64) { r[0] = max(r[0], size) }

func (r *recentMax) value() int64 { return slices.Max(r[:]) }

func (r *recentMax) nextSecond() {
	copy(r[1:], r[:])
	r[0] = 0
}

func (l *loadSamples) sample(now time.Time, commands uint64) {
	if !l.taken.IsZero() && now.After(l.taken) {
		l.commandRate = uint64(float64(commands-l.commands) / now.Sub(l.taken).Seconds())
	}
	l.taken, l.commands = now, commands
	l.peakMemory = max(l.peakMemory, readHeap().objects)
	l.largestInput.nextSecond()
	l.largestOutput.nextSecond()
}

// sampleLoad is called once a second.
func (s *State) sampleLoad() {
	s.countOutput()
	s.load.sample(time.Now(), s.Counters.Commands)
	s.Stats.Commands.StopSkipping()
}

// countOutput brings the figures of output up to date.
func (s *State) countOutput() {
	totals := s.outboxes.TakeTotals()
	s.Counters.OutputBytes += totals.Bytes
	s.Counters.Writes += totals.Writes
	s.load.largestOutput.note(totals.Largest)
}

// heapSizes is the memory of the process in bytes. Each includes the one before.
type heapSizes struct {
	objects  uint64 // garbage included
	spans    uint64 // that hold some object
	heap     uint64 // that Go has not given back to the system
	resident uint64 // with stacks and the runtime's own tables
}

func readHeap() (h heapSizes) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	h.objects = samples[0].Value.Uint64()
	h.spans = h.objects + samples[1].Value.Uint64()
	h.heap = h.spans + samples[2].Value.Uint64()
	h.resident = samples[3].Value.Uint64() - samples[4].Value.Uint64()
	return h
}

package engine

import (
	"runtime/metrics"
	"time"
)

// loadSamples is the figures that come of looking at the node now and then.
type loadSamples struct {
	taken       time.Time
	commands    uint64 // the counter at that time
	commandRate uint64 // per second, between the last two samples
	peakMemory  uint64
}

func (l *loadSamples) sample(now time.Time, commands uint64) {
	if !l.taken.IsZero() && now.After(l.taken) {
		l.commandRate = uint64(float64(commands-l.commands) / now.Sub(l.taken).Seconds())
	}
	l.taken, l.commands = now, commands
	l.readMemory()
}

// readMemory returns the bytes of Go's objects, garbage included, and all that Go holds of the system's.
func (l *loadSamples) readMemory() (used, resident uint64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	used = samples[0].Value.Uint64()
	l.peakMemory = max(l.peakMemory, used)
	return used, samples[1].Value.Uint64() - samples[2].Value.Uint64()
}

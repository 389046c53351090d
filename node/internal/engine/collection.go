package engine

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minFall and minRise are the least changes in memory that are worth a collection.
	minFall = 16 << 20
	minRise = 1 << 20
	// quietRounds is for how many observations in a row memory must stay low, and levelRounds level after a rise.
	quietRounds = int(2 * time.Second / housekeepingInterval)
	levelRounds = int(time.Second / housekeepingInterval)
	// Estimates of what a connection and a peer's topic take.
	connectionBytes = 1 << 10
	peerTopicBytes  = 64
)

// collectionTrigger asks for a garbage collection once much has been dropped, or the node has doubled and come to rest,
// as after a wave of connections. The runtime collects when the heap grows, so an idle node would keep that garbage for minutes.
type collectionTrigger struct {
	collectedAt, peak int64
	level             int64 // at the start of levelFor
	lowFor, levelFor  int
	busy              atomic.Bool
	running           sync.WaitGroup
}

// footprint estimates the memory of the node's tables.
func (s *State) footprint() int64 {
	return s.allClientMemory() + s.Keys.Memory() + int64(s.clients.Len())*connectionBytes + int64(s.mesh.TopicCountLocked())*peerTopicBytes
}

func (t *collectionTrigger) observe(footprint int64) {
	t.lowFor, t.levelFor = t.lowFor+1, t.levelFor+1
	if t.peak = max(t.peak, footprint); footprint > t.peak/2 || t.peak-footprint < minFall {
		t.lowFor = 0
	}
	if change := footprint - t.level; max(change, -change) > t.level/64 {
		t.level, t.levelFor = footprint, 0
	}
	hasRisen := footprint >= max(2*t.collectedAt, t.collectedAt+minRise)
	if (t.lowFor >= quietRounds || hasRisen && t.levelFor >= levelRounds) && t.busy.CompareAndSwap(false, true) {
		t.collectedAt, t.peak, t.lowFor = footprint, footprint, 0
		t.running.Go(func() {
			defer t.busy.Store(false)
			runtime.GC() // a sync.Pool keeps its buffers through one collection
			debug.FreeOSMemory()
		})
	}
}

package engine

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minCollected is the least fall in memory that is worth a collection.
	minCollected = 16 << 20
	// quietRounds is for how many observations in a row memory must stay low.
	quietRounds = int(2 * time.Second / housekeepingInterval)
	// Estimates of what a connection and a peer's subscription take.
	connectionBytes       = 8 << 10
	peerSubscriptionBytes = 160
)

// collectionTrigger asks for a garbage collection once much has been dropped. The
// runtime collects when the heap grows, so an idle node would keep that memory for minutes.
type collectionTrigger struct {
	peak    int64
	lowFor  int
	busy    atomic.Bool
	running sync.WaitGroup
}

// footprint estimates the memory of the node's tables.
func (s *State) footprint() int64 {
	bytes := s.allClientMemory() + s.Keys.Memory() + int64(s.clients.Len())*connectionBytes
	for _, m := range s.mesh.MembersLocked() {
		bytes += int64(m.Subscriptions) * peerSubscriptionBytes
	}
	return bytes
}

func (t *collectionTrigger) observe(footprint int64) {
	if t.peak = max(t.peak, footprint); footprint > t.peak/2 || t.peak-footprint < minCollected {
		t.lowFor = 0
		return
	}
	if t.lowFor++; t.lowFor >= quietRounds && t.busy.CompareAndSwap(false, true) {
		t.peak, t.lowFor = footprint, 0
		t.running.Go(func() {
			defer t.busy.Store(false)
			runtime.GC() // a sync.Pool keeps its buffers through one collection
			debug.FreeOSMemory()
		})
	}
}

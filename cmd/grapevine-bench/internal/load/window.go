package load

import (
	"sync/atomic"
	"time"
)

// window tells a publisher when each of its batches has reached every
// subscriber that it is for. It costs a subscriber one atomic addition for each batch.
type window struct {
	subscribers int32
	// arrivals is a ring, with a count of subscribers for each batch in flight.
	arrivals []atomic.Int32
	// completed gets the time at which each batch became whole. It has room
	// for every batch in flight, so subscribers never wait on it.
	completed chan time.Time
}

func newWindow(batches, subscribers int) *window {
	return &window{
		subscribers: int32(subscribers),
		arrivals:    make([]atomic.Int32, batches),
		completed:   make(chan time.Time, batches),
	}
}

// arrive records that one subscriber has all of its share of a batch.
func (w *window) arrive(batch int) {
	count := &w.arrivals[batch%len(w.arrivals)]
	if count.Add(1) < w.subscribers {
		return
	}
	count.Store(0)
	select {
	case w.completed <- time.Now():
	default: // Only messages that nobody here sent can overfill it.
	}
}

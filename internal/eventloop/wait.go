package eventloop

import (
	"runtime"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
)

// A busy loop waits in a system call, which spares each round the runtime's poller and its search for other work. But
// a goroutine that stays in one, or never yields, has its processor taken by the runtime's monitor thread, which then wakes
// some fifty times. So a loop that is not busy waits in the runtime's poller, and a busy one yields now and then.
const (
	// A loop is busy once it has had no wait of longWait for busyAfter.
	longWait  = 5 * time.Millisecond
	busyAfter = 20 * time.Millisecond
	// yieldInterval is half the time for which the monitor lets a goroutine run.
	yieldInterval = 5 * time.Millisecond
)

// pace is what a worker knows of its recent waits, on the steady clock.
type pace struct {
	rested  time.Duration // the end of the last long wait
	yielded time.Duration
}

// pollLocked takes in events, and releases the mutex meanwhile. It waits only if no socket is ready.
func (w *worker) pollLocked() {
	began := steady.Now()
	waits := w.ready.length == 0
	parks := waits && (began-w.rested < busyAfter || !w.mayBlock)
	if w.sleeping = waits; parks {
		w.restLocked()
	}
	w.mu.Unlock()

	if (!parks || !w.mayBlock) && began-w.yielded > yieldInterval {
		w.yielded = began
		runtime.Gosched()
	}
	var n int
	switch {
	case parks:
		n = w.poller.park(&w.events)
	case waits:
		n = w.poller.block(&w.events)
	default:
		n = w.poller.poll(&w.events)
	}
	if now := steady.Now(); now-began >= longWait {
		w.rested, w.yielded = now, now
	}

	w.mu.Lock()
	w.sleeping = false
	for i := range n {
		// An event may be for an earlier socket with the same number, which costs one read.
		if e := w.events.at(i); e.fd != signalEvent && w.sockets[w.placeOf(e.fd)] != nil {
			w.sockets[w.placeOf(e.fd)].noteLocked(e)
		}
	}
}

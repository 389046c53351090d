package eventloop

import (
	"slices"
	"sync/atomic"
)

const (
	// wideWrites is the number of writes from which a turn's output would hold a loop up.
	wideWrites = 64
	// sharedOutputs is the number of turns from which a second core writes half of a round's replies.
	sharedOutputs = 16
)

// Flusher is work that follows a turn.
type Flusher interface{ Flush() }

// Output is what a turn has queued on sockets.
type Output interface {
	Flusher
	// Writes estimates the work of Flush, in small writes to a socket.
	Writes() int
	// FlushWide takes the place of Flush for wide output. It calls yield between its writes now and then.
	FlushWide(yield func())
}

// Turn takes the output of one call of Handler.Serve, to be flushed later. Each field may be nil.
type Turn struct {
	Links, Clients Output
	// Log is the same for every turn of a Group that sets it: a node has an append-only log or shared keys, never both.
	// It is flushed once for all that are ready, and may wait for the disk.
	Log Flusher
}

// round is the output of several turns.
type round struct {
	links, clients []Output
	writes         int
	log            Flusher

	wide []*wideOutput
}

// helper is the goroutine that shares a loop's writes. It exists only while it has some.
type helper struct {
	busy    atomic.Bool
	outputs []Output // owned by whoever set busy
}

// take empties a turn into the round. The loop's mutex must be held.
func (r *round) take(t *Turn, from *Socket) {
	if t.Links != nil {
		r.links = append(r.links, t.Links)
		r.writes += t.Links.Writes()
	}
	switch {
	case t.Clients == nil:
	case t.Clients.Writes() < wideWrites:
		r.clients = append(r.clients, t.Clients)
		r.writes += t.Clients.Writes()
	default:
		r.wide = append(r.wide, newWideOutput(t.Clients, from))
		from.wideFlushes++
	}
	if t.Log != nil {
		r.log = t.Log
	}
	*t = Turn{}
}

// flush empties a round that is no longer the loop's.
func (l *loop) flush(r *round) {
	// Links go first, since their messages have further to travel.
	r.links = flushAll(r.links)
	for _, out := range r.wide {
		l.startWide(out)
	}
	r.wide = nil
	if h, half := &l.helper, len(r.clients)/2; l.mayBlock && 2*half >= sharedOutputs && h.busy.CompareAndSwap(false, true) {
		h.outputs = append(h.outputs, r.clients[half:]...)
		r.clients = slices.Delete(r.clients, half, len(r.clients))
		l.group.running.Go(h.flush)
	}
	r.clients, r.writes = flushAll(r.clients), 0
	if log := r.log; log != nil {
		r.log = nil
		log.Flush()
	}
}

func (h *helper) flush() {
	h.outputs = flushAll(h.outputs)
	h.busy.Store(false)
}

func flushAll(all []Output) (emptied []Output) {
	for _, out := range all {
		out.Flush()
	}
	clear(all)
	return all[:0]
}

package gossip

import (
	"errors"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const maxRead = 512 << 10

// linkReader reads a link. It never waits for anything but the socket and
// the lock, so interest and acknowledgements always get through.
type linkReader struct {
	*link
	more bool // the last hold of the lock had no time for all of the input
}

// Serve implements eventloop.Handler.
func (r *linkReader) Serve(turn *eventloop.Turn) (next eventloop.Next) {
	var err error
	if r.more {
		r.mesh.lockAgain()
	} else if _, err = r.socket.Read(); errors.Is(err, socket.ErrInterrupted) {
		return eventloop.Input
	} else {
		r.mesh.Lock()
	}
	if err == nil && !r.closed {
		var n int
		n, r.more, err = r.receive(r.socket.Unread())
		r.socket.Consume(n)
	}
	if err != nil {
		r.close(err)
	}
	if r.closed {
		next = eventloop.End
	} else if r.more {
		next = eventloop.Again
	}
	if turn != nil {
		r.mesh.lock.(loopLock).UnlockInTurn(turn)
	} else {
		r.mesh.Unlock()
	}
	return next
}

// End implements eventloop.Handler.
func (r *linkReader) End() {
	r.socket.Linger()
	r.mesh.workers.Done()
}

package gossip

import (
	"errors"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

// A read takes a buffer in proportion to the recent ones. A reader holds it
// while it waits for the lock, and the readers of all links may wait at once.
const (
	quietReadSize = 16 << 10
	maxReadSize   = 512 << 10
)

// linkReader reads a link. It never waits for anything but the socket and
// the lock, so interest and acknowledgements always get through.
type linkReader struct {
	*link
	readSize int
	more     bool // the last hold of the lock had no time for all of the input
}

// Serve implements eventloop.Handler.
func (r *linkReader) Serve(turn *eventloop.Turn) (next eventloop.Next) {
	var err error
	if r.more {
		r.mesh.lockAgain()
	} else if err = r.read(); errors.Is(err, socket.ErrInterrupted) {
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

func (r *linkReader) read() error {
	input, err := r.socket.Read()
	r.readSize = min(max(8*len(input), r.readSize/2, quietReadSize), maxReadSize)
	r.socket.SetReadSize(r.readSize)
	return err
}

// End implements eventloop.Handler.
func (r *linkReader) End() {
	r.socket.Linger()
	r.mesh.workers.Done()
}

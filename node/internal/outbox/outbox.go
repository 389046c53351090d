// Package outbox orders, holds back and bounds what a node sends to its
// clients. Everything here runs under the node's lock and makes no system call.
//
// Replies and messages are staged during a hold of the lock. Settle then moves
// each client's stage to its socket's queue in one piece, or holds it back
// behind a Gate.
package outbox

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Gate is what output waits for. Both numbers only grow, and 0 waits for nothing.
type Gate struct {
	// Interest is a version of the node's subscriptions that peers must confirm.
	Interest uint64
	// Saved is a position in the append-only log that must be safe.
	Saved int64
}

func (g Gate) passes(open Gate) bool { return g.Interest <= open.Interest && g.Saved <= open.Saved }

type heldOutput struct {
	gate  Gate
	bytes socket.Buffer
}

// Outbox is the one ordered output of a client.
type Outbox struct {
	office  *Office
	socket  *socket.Conn
	onLimit func(Breach)
	version resp.Version

	touched, muted, finishing bool
	discarding                bool // past a limit, or aborted

	stage          socket.Buffer
	stagedMessages int64 // the part of stage, or of office.afterReply, that is messages
	stagedLargest  int64
	lastSerial     uint64 // of the latest message
	lastCopies     int64  // its bytes over all of this client's subscriptions
	gate           Gate   // for the stage
	held           []heldOutput
	heldBytes      int64

	// The parts of the socket's queue that the limit for messages excuses. They
	// are upper bounds, since the queue does not say which bytes it has written.
	queuedReplies int64 // replies, and output that the node itself held back
	queuedLargest int64 // the largest message with its copies, so that one of legal size always passes

	repliesSoft, messagesSoft softClock
	drainedTo                 int64 // socket.Written() at drainedAt
	drainedAt                 time.Time
}

// Version returns the protocol that the client speaks.
func (o *Outbox) Version() resp.Version { return o.version }

// SetVersion changes the protocol from the next byte on.
func (o *Outbox) SetVersion(v resp.Version) { o.version = v }

// Pending returns the bytes that have yet to be written.
func (o *Outbox) Pending() int64 { return int64(o.stage.Len()) + o.heldBytes + o.socket.Pending() }

// Staged returns the bytes added during this hold of the lock.
func (o *Outbox) Staged() int { return o.stage.Len() }

// Hold keeps back the output of this hold of the lock, and all that follows it,
// until the gate opens.
func (o *Outbox) Hold(g Gate) {
	o.gate = Gate{max(o.gate.Interest, g.Interest), max(o.gate.Saved, g.Saved)}
}

// Finish ends the connection once all its output has been written.
func (o *Outbox) Finish() {
	o.finishing = true
	o.touch()
}

// Abort ends the connection and drops its output.
func (o *Outbox) Abort() {
	o.discarding = true
	o.stage.Reset()
	for i := range o.held {
		o.held[i].bytes.Reset()
	}
	o.held, o.heldBytes = nil, 0
	delete(o.office.holding, o)
	delete(o.office.lagging, o)
	o.socket.Abort()
	o.touch()
}

func (o *Outbox) touch() {
	if !o.touched {
		o.touched = true
		o.office.touched = append(o.office.touched, o)
	}
}

// commit moves what may leave to the socket's queue.
func (o *Outbox) commit(open Gate) {
	o.noteDrained()
	for len(o.held) > 0 && o.held[0].gate.passes(open) {
		size := int64(o.held[0].bytes.Len())
		o.heldBytes -= size
		o.queuedReplies += size
		o.socket.Enqueue(&o.held[0].bytes)
		if o.held = o.held[1:]; len(o.held) == 0 {
			o.held = nil
			delete(o.office.holding, o)
		}
	}
	switch size := int64(o.stage.Len()); {
	case size == 0:
	case len(o.held) == 0 && o.gate.passes(open):
		o.queuedReplies += size - o.stagedMessages
		o.queuedLargest = max(o.queuedLargest, o.stagedLargest)
		o.socket.Enqueue(&o.stage)
	default:
		if len(o.held) == 0 || o.held[len(o.held)-1].gate != o.gate {
			o.held = append(o.held, heldOutput{gate: o.gate})
			o.office.holding[o] = struct{}{}
		}
		o.held[len(o.held)-1].bytes.Take(&o.stage)
		o.heldBytes += size
	}
	o.stagedMessages, o.stagedLargest = 0, 0
	if o.finishing && len(o.held) == 0 {
		o.socket.Finish()
	}
}

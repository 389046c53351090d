// Package outbox orders, holds back and bounds what a node sends to its
// clients. Everything here runs under the engine's lock and makes no system call.
//
// Replies and messages are staged during a hold of the lock. Set.Commit then
// moves each client's stage to its connection's queue in one piece, or holds it
// back behind a Gate.
package outbox

import (
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Conn is where an outbox's bytes go. socket.Conn describes the methods.
type Conn interface {
	socket.Flusher
	Enqueue(*socket.Buffer)
	Pending() int64
	Written() int64
	Finish()
	Abort()
}

type heldOutput struct {
	gate  Gate
	bytes socket.Buffer
}

// hold is the output that waits behind gates.
type hold struct {
	outputs []heldOutput // the oldest first; never empty
	bytes   int64
}

// Outbox is the one ordered output of a client.
type Outbox struct {
	// Reply writes to the stage, between BeginReply and EndReply.
	Reply reply.Writer

	set    *Set
	conn   Conn
	owner  int64
	source *Source // nil unless messages may be waiting there

	touched, finishing, aborted bool

	messages       uint64 // since it opened
	stagedMessages int64  // the part of the stage, or of set.afterReply, that is messages
	stagedLargest  int64
	lastSerial     uint64 // of the latest message
	lastCopies     int64  // its bytes over all of this client's subscriptions
	gate           Gate   // for the stage
	held           *hold  // nil if nothing is
	awaited        uint64 // its key in one of the set's gate queues, or 0

	// The parts of the connection's queue that the limit for messages excuses. They
	// are upper bounds, since the queue does not say which bytes it has written.
	queuedReplies int64 // replies, and output that the node itself held back
	queuedLargest int64 // the largest message with its copies, so that one of legal size always passes

	lag *lag // nil unless it is among the set's lagging ones
}

// SetVersion changes the protocol. Messages so far go out in the old one.
func (o *Outbox) SetVersion(v resp.Version) {
	o.flushSource()
	o.Reply.SetVersion(v)
}

// Pending returns the bytes that have yet to be written.
func (o *Outbox) Pending() int64 { return int64(o.Staged()) + o.heldBytes() + o.conn.Pending() }

// PendingReplies returns an upper bound of the part of Pending that is not messages.
func (o *Outbox) PendingReplies() int64 {
	return int64(o.Staged()) - o.stagedMessages + o.heldBytes() + min(o.queuedReplies, o.conn.Pending())
}

func (o *Outbox) heldBytes() int64 {
	if o.held == nil {
		return 0
	}
	return o.held.bytes
}

// Staged returns the bytes added during this hold of the lock.
func (o *Outbox) Staged() int { return o.Reply.Buffer.Len() }

// BeginReply starts a command's reply, which is discarded if muted. Messages
// for this client wait until EndReply.
func (o *Outbox) BeginReply(muted bool) {
	o.flushSource()
	o.Reply.SetMuted(muted)
	o.set.replying = o
	o.touch()
}

// EndReply ends what BeginReply started.
func (o *Outbox) EndReply() {
	s := o.set
	o.Reply.SetMuted(false)
	if s.replying = nil; s.afterReply.Len() > 0 {
		o.Reply.Buffer.Take(&s.afterReply)
	}
}

// Hold keeps back the output of this hold of the lock, and all that follows it,
// until the gate opens.
func (o *Outbox) Hold(g Gate) {
	o.gate = Gate{max(o.gate.Interest, g.Interest), max(o.gate.Saved, g.Saved)}
}

// Finish ends the connection once all its output has been written.
func (o *Outbox) Finish() {
	o.flushSource()
	o.finishing = true
	o.touch()
}

// Abort ends the connection and drops its output.
func (o *Outbox) Abort() {
	o.aborted = true
	o.Reply.Stop()
	o.Reply.Buffer.Reset()
	if o.held != nil {
		for i := range o.held.outputs {
			o.held.outputs[i].bytes.Reset()
		}
		o.held = nil
	}
	o.endLag()
	o.conn.Abort()
	o.touch()
}

func (o *Outbox) touch() {
	if !o.touched {
		o.touched = true
		o.set.touched = append(o.set.touched, o)
	}
}

// commit moves what may leave to the connection's queue.
func (o *Outbox) commit(open Gate) {
	o.noteDrained()
	for h := o.held; o.held != nil && h.outputs[0].gate.passes(open); {
		size := int64(h.outputs[0].bytes.Len())
		h.bytes -= size
		o.queuedReplies += size
		o.conn.Enqueue(&h.outputs[0].bytes)
		if h.outputs = h.outputs[1:]; len(h.outputs) == 0 {
			o.held = nil
		}
	}
	switch size := int64(o.Staged()); {
	case size == 0:
	case o.held == nil && o.gate.passes(open):
		o.queuedReplies += size - o.stagedMessages
		o.queuedLargest = max(o.queuedLargest, o.stagedLargest)
		o.conn.Enqueue(&o.Reply.Buffer)
	default:
		o.holdStage()
	}
	o.stagedMessages, o.stagedLargest = 0, 0
	if o.held != nil {
		o.awaitGate(open)
	} else if o.finishing {
		o.conn.Finish()
	}
}

func (o *Outbox) holdStage() {
	if o.held == nil {
		o.held = new(hold)
	}
	h := o.held
	if len(h.outputs) == 0 || h.outputs[len(h.outputs)-1].gate != o.gate {
		h.outputs = append(h.outputs, heldOutput{gate: o.gate})
	}
	h.bytes += int64(o.Staged())
	h.outputs[len(h.outputs)-1].bytes.Take(&o.Reply.Buffer)
}

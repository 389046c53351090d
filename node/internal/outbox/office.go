package outbox

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Office keeps track of a node's outboxes.
type Office struct {
	replies, messages Limit
	maxStage          int // what no stage within the limits can reach

	touched []*Outbox
	holding map[*Outbox]struct{}
	lagging map[*Outbox]struct{} // those with enough queued to be worth watching
	open    Gate                 // as of the last Settle

	replying   *Outbox       // whose command is running
	afterReply socket.Buffer // its messages to itself
	trash      socket.Buffer
}

// NewOffice returns an office without limits.
func NewOffice() *Office {
	f := &Office{holding: map[*Outbox]struct{}{}, lagging: map[*Outbox]struct{}{}}
	f.SetLimits(Limit{}, Limit{}, 0)
	return f
}

// Open prepares an outbox for a connection. If it passes a limit it is aborted,
// and then onLimit is called, from Settle or Sweep.
func (f *Office) Open(o *Outbox, conn *socket.Conn, onLimit func(Breach)) {
	*o = Outbox{office: f, socket: conn, onLimit: onLimit, version: resp.RESP2}
}

// Settle queues the output of this hold of the lock, and what was held back
// behind gates that are now open. It returns the connections to flush, or nil.
func (f *Office) Settle(open Gate) *socket.Batch {
	if open != f.open {
		f.open = open
		for o := range f.holding {
			if o.held[0].gate.passes(open) {
				o.touch()
			}
		}
	}
	if len(f.touched) == 0 {
		return nil
	}
	batch := socket.NewBatch()
	// An onLimit may touch others, which lengthens the list.
	for i := 0; i < len(f.touched); i++ {
		o := f.touched[i]
		if o.stage.Len() > f.maxStage {
			o.breach(BreachReplies)
		} else if !o.discarding {
			o.commit(open)
			o.enforceLimits()
		}
		o.touched = false
		batch.Add(o.socket)
	}
	clear(f.touched)
	f.touched = f.touched[:0]
	f.trash.Reset()
	return batch
}

// Sweep applies the soft limits to clients that get no new output.
func (f *Office) Sweep() {
	for o := range f.lagging {
		o.noteDrained()
		o.enforceLimits()
	}
}

// A client is draining if it has taken drainStep bytes within drainWindow. The
// window is long because a full socket takes more only in large steps.
const (
	drainStep   = 256 << 10
	drainWindow = time.Second
)

// Congested reports whether some subscriber is behind and draining. One that is
// stuck stops counting after drainWindow.
func (f *Office) Congested() bool {
	for o := range f.lagging {
		if o.noteDrained(); o.queuedMessages() <= f.lagThreshold() {
			continue
		}
		if written := o.socket.Written(); written-o.drainedTo >= drainStep || o.drainedAt.IsZero() {
			o.drainedTo, o.drainedAt = written, time.Now()
		}
		if time.Since(o.drainedAt) < drainWindow {
			return true
		}
	}
	return false
}

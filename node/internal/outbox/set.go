package outbox

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

// Set is all the outboxes of a node.
type Set struct {
	limits  Limits
	bound   reply.Bound // what no stage within the limits can reach
	totals  Totals
	onLimit func(owner int64, breach Breach)

	touched                        []*Outbox
	awaitingInterest, awaitingDisk gateQueue
	lagging                        shrinking.Map[*Outbox, struct{}] // those with enough queued to be worth watching

	replying   *Outbox       // whose command is running
	afterReply socket.Buffer // its messages to itself

	suspended      *Outbox       // whose reply is unfinished while others run
	afterSuspended socket.Buffer // the messages for it
}

// NewSet returns a set without limits. If an outbox passes a limit, Commit or Sweep
// calls onLimit, which must abort it.
func NewSet(onLimit func(owner int64, breach Breach)) *Set {
	s := &Set{onLimit: onLimit}
	s.afterReply.Account, s.afterSuspended.Account = s.Account(), s.Account()
	s.SetLimits(Limits{})
	return s
}

// Account counts the memory of all output, wherever it waits.
func (s *Set) Account() *socket.Account { return &s.bound.Account }

// Open prepares an outbox for a connection. The owner is what onLimit knows it by.
func (s *Set) Open(o *Outbox, conn Conn, owner int64) {
	*o = Outbox{Reply: reply.NewWriter(&s.bound), set: s, conn: conn, owner: owner}
}

// Commit queues the output of this hold of the lock, and what was held back behind
// gates that are open. It returns the connections to flush, or nil.
func (s *Set) Commit(open Gate) *socket.Batch {
	s.awaitingInterest.touchUpTo(open.Interest)
	s.awaitingDisk.touchUpTo(uint64(open.Saved))
	if len(s.touched) == 0 {
		return nil
	}
	var batch *socket.Batch
	// An onLimit may touch others, which lengthens the list.
	for i := 0; i < len(s.touched); i++ {
		var queued int64
		switch o := s.touched[i]; {
		case o.aborted:
			o.Reply.Buffer.Reset()
		case o == s.suspended:
		case o.Staged() > s.bound.Each:
			s.onLimit(o.owner, BreachReplies)
		case o.Reply.Stopped():
			s.onLimit(o.owner, BreachMemory)
		default:
			s.totals.add(o)
			queued = int64(o.Staged()) + o.heldBytes()
			o.commit(open)
			queued -= o.heldBytes()
			o.enforceLimits()
		}
		o := s.touched[i]
		if o.touched = false; queued > 0 || o.finishing || o.aborted {
			if batch == nil {
				batch = socket.NewBatch()
			}
			batch.Add(o.conn, queued)
		}
	}
	clear(s.touched)
	s.touched = s.touched[:0]
	return batch
}

// SuspendReply lets the lock be released between BeginReply and EndReply. Nothing more
// leaves that outbox until ResumeReply.
func (s *Set) SuspendReply() {
	s.suspended, s.replying = s.replying, nil
	s.afterSuspended.Take(&s.afterReply)
}

// ResumeReply undoes SuspendReply.
func (s *Set) ResumeReply() {
	s.replying, s.suspended = s.suspended, nil
	s.afterReply.Take(&s.afterSuspended)
	if s.replying != nil { // a script on shared keys writes to no outbox
		s.replying.touch()
	}
}

// Sweep applies the soft limits to clients that get no new output.
func (s *Set) Sweep() {
	for o := range s.lagging.All() {
		s.totals.Largest = max(s.totals.Largest, o.Pending())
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
func (s *Set) Congested() bool {
	now := time.Now()
	for o := range s.lagging.All() {
		if o.noteDrained(); o.queuedMessages() <= s.lagThreshold() {
			continue
		}
		if written := o.conn.Written(); written-o.lag.drainedTo >= drainStep || o.lag.drainedAt.IsZero() {
			o.lag.drainedTo, o.lag.drainedAt = written, now
		}
		if now.Sub(o.lag.drainedAt) < drainWindow {
			return true
		}
	}
	return false
}

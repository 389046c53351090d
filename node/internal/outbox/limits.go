package outbox

import (
	"cmp"
	"math"
	"time"
)

// Limit bounds pending output. A zero Hard or Soft is no limit.
type Limit struct {
	Hard, Soft int64
	// SoftFor is how long output may stay above Soft.
	SoftFor time.Duration
}

// Breach names the limit for which a client was closed.
type Breach string

const (
	// BreachMessages is the limit of the class pubsub.
	BreachMessages Breach = "pending messages"
	// BreachReplies is the limit of the class normal.
	BreachReplies Breach = "pending replies"
	// BreachMemory is the limit on all clients together.
	BreachMemory Breach = "memory of all clients"
)

// maxLagThreshold is the queue above which a subscriber counts as behind.
const maxLagThreshold = 2 << 20

// Limits bound the output of a node's clients.
type Limits struct {
	// Replies covers output that the node holds back too.
	Replies, Messages Limit
	// LargestMessage is the size of the largest legal one.
	LargestMessage int64
	// Together, unless 0, is the memory at which large stages stop growing within a hold of the lock.
	Together int64
}

// SetLimits changes the limits.
func (s *Set) SetLimits(l Limits) {
	s.limits, s.bound.Each, s.bound.Together = l, math.MaxInt, cmp.Or(l.Together, math.MaxInt64)
	if sum := float64(l.Replies.Hard) + float64(l.Messages.Hard) + float64(l.LargestMessage); l.Replies.Hard > 0 && sum < math.MaxInt {
		s.bound.Each = int(sum)
	}
}

func (s *Set) lagThreshold() int64 {
	if hard := s.limits.Messages.Hard; hard > 0 {
		return min(maxLagThreshold, hard/4)
	}
	return maxLagThreshold
}

// Lagging reports whether so much waits for the client that what can be sent later should be.
func (o *Outbox) Lagging() bool { return o.Pending() > o.set.lagThreshold() }

// lag is what is kept of a client that has enough queued to be worth watching.
type lag struct {
	repliesSoft, messagesSoft softClock
	drainedTo                 int64 // conn.Written() at drainedAt
	drainedAt                 time.Time
}

// softClock is when output last rose above a soft limit, or zero while below.
type softClock struct{ since time.Time }

func (c *softClock) resetIfWithin(limit Limit, bytes int64) {
	if bytes <= limit.Soft {
		c.since = time.Time{}
	}
}

func (c *softClock) exceeded(limit Limit, bytes int64) bool {
	if limit.Hard > 0 && bytes > limit.Hard {
		return true
	}
	if limit.Soft == 0 || bytes <= limit.Soft {
		return false
	}
	if c.since.IsZero() {
		c.since = time.Now()
	}
	return time.Since(c.since) > limit.SoftFor
}

func (o *Outbox) queuedMessages() int64 {
	return o.conn.Pending() - o.queuedReplies - o.queuedLargest
}

// noteDrained accounts for what the socket has written. The queue only shrinks
// between commits, so just before one it is at its lowest.
func (o *Outbox) noteDrained() {
	pending := o.conn.Pending()
	o.queuedReplies = min(o.queuedReplies, pending)
	o.queuedLargest = min(o.queuedLargest, pending-o.queuedReplies)
	if l := o.lag; l != nil {
		l.repliesSoft.resetIfWithin(o.set.limits.Replies, o.queuedReplies+o.heldBytes())
		l.messagesSoft.resetIfWithin(o.set.limits.Messages, o.queuedMessages())
	}
}

func (o *Outbox) enforceLimits() {
	s, messages := o.set, o.queuedMessages()
	var l lag
	if o.lag != nil {
		l = *o.lag
	}
	switch {
	case l.messagesSoft.exceeded(s.limits.Messages, messages):
		s.onLimit(o.owner, BreachMessages)
	case l.repliesSoft.exceeded(s.limits.Replies, o.queuedReplies+o.heldBytes()):
		s.onLimit(o.owner, BreachReplies)
	case messages > s.lagThreshold() || !l.messagesSoft.since.IsZero() || !l.repliesSoft.since.IsZero():
		if o.lag == nil {
			o.lag = new(lag)
			s.lagging.Put(o, struct{}{})
		}
		*o.lag = l
	default:
		o.endLag()
	}
}

func (o *Outbox) endLag() {
	if o.lag != nil {
		o.lag = nil
		o.set.lagging.Delete(o)
	}
}

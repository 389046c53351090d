package outbox

import (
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
)

// maxLagThreshold is the queue above which a subscriber counts as behind.
const maxLagThreshold = 2 << 20

// SetLimits sets the limit for replies and output held back, that for messages,
// and the size of the largest legal message.
func (f *Office) SetLimits(replies, messages Limit, largest int64) {
	f.replies, f.messages, f.maxStage = replies, messages, math.MaxInt
	if sum := float64(replies.Hard) + float64(messages.Hard) + float64(largest); replies.Hard > 0 && sum < math.MaxInt {
		f.maxStage = int(sum)
	}
}

func (f *Office) lagThreshold() int64 {
	if f.messages.Hard > 0 {
		return min(maxLagThreshold, f.messages.Hard/4)
	}
	return maxLagThreshold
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
	return o.socket.Pending() - o.queuedReplies - o.queuedLargest
}

// noteDrained accounts for what the socket has written. The queue only shrinks
// between commits, so just before one it is at its lowest.
func (o *Outbox) noteDrained() {
	pending := o.socket.Pending()
	o.queuedReplies = min(o.queuedReplies, pending)
	o.queuedLargest = min(o.queuedLargest, pending-o.queuedReplies)
	o.repliesSoft.resetIfWithin(o.office.replies, o.queuedReplies+o.heldBytes)
	o.messagesSoft.resetIfWithin(o.office.messages, o.queuedMessages())
}

func (o *Outbox) enforceLimits() {
	f, messages := o.office, o.queuedMessages()
	switch {
	case o.messagesSoft.exceeded(f.messages, messages):
		o.breach(BreachMessages)
	case o.repliesSoft.exceeded(f.replies, o.queuedReplies+o.heldBytes):
		o.breach(BreachReplies)
	case messages > f.lagThreshold() || !o.messagesSoft.since.IsZero() || !o.repliesSoft.since.IsZero():
		f.lagging[o] = struct{}{}
	case len(f.lagging) > 0:
		delete(f.lagging, o)
		o.drainedAt = time.Time{}
	}
}

func (o *Outbox) breach(limit Breach) {
	o.Abort()
	o.onLimit(limit)
}

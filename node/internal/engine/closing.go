package engine

import (
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// CloseReason says why the node closed a client against its will.
type CloseReason uint8

// The reasons.
const (
	ClosedForMessages CloseReason = iota
	ClosedForReplies
	ClosedForInput
	ClosedForMemory
	ClosedForProtocol
	ClosedForHTTP
	ClosedForIdling
	ClosedForGap
	ClosedByKill
	ClosedUnsaved
	ClosedUnauthenticated
	ClosedForPermissions
	ClosedByKick
	ClosedForToken
	closeReasons // their number
)

func (r CloseReason) String() string {
	return [closeReasons]string{
		"pending_messages", "pending_replies", "pending_input", "client_memory", "protocol_error", "http_request",
		"idle", "gap", "killed", "unsaved_write", "unauthenticated", "permissions", "kicked", "token_expired",
	}[r]
}

func closeReasonOf(breach outbox.Breach) CloseReason {
	switch breach {
	case outbox.BreachMessages:
		return ClosedForMessages
	case outbox.BreachReplies:
		return ClosedForReplies
	}
	return ClosedForMemory
}

// killWork is what it takes to close a client, beyond releasing what it holds.
const killWork = 16 * budget.Step

// Kill closes a client at once, and records why.
func (s *State) Kill(c *Client, reason CloseReason) {
	s.recordClose(c, reason)
	s.abort(c)
	s.budget.Charge(killWork)
}

func (s *State) killForBreach(id int64, breach outbox.Breach) {
	if c, found := s.clients.Get(id); found { // Remove has aborted any other
		s.Kill(c, closeReasonOf(breach))
	}
}

// Dismiss closes a client after its output so far, and records why.
func (s *State) Dismiss(c *Client, reason CloseReason) {
	if s.recordClose(c, reason); c.Browser != nil && !c.closing {
		c.Browser.SayWhy(reason)
	}
	s.Finish(c)
}

// DismissAfterCommand is Dismiss for the client whose command is running, and
// leaves it as it is until that command or transaction has ended.
func (s *State) DismissAfterCommand(c *Client, reason CloseReason) {
	s.recordClose(c, reason)
	c.closing = true
}

// Finish closes a client after its output so far.
func (s *State) Finish(c *Client) {
	s.beginClosing(c)
	c.Out.Finish()
}

func (s *State) abort(c *Client) {
	s.beginClosing(c)
	c.Out.Abort()
	if !c.aborted {
		freeing := s.MemoryOf(c)
		s.closing.Put(c, freeing)
		c.aborted, s.memory.freeing = true, s.memory.freeing+freeing
	}
}

// stepsBeforeYield is how much of a client's state is released whatever the budget,
// so that an ordinary client stops counting as a subscriber in the hold that closes it.
const stepsBeforeYield = 16

// beginClosing leaves what the budget does not cover to Engine.Finish.
func (s *State) beginClosing(c *Client) {
	if _, known := s.closing.Get(c); !known {
		s.closing.Put(c, 0)
		c.lastActive = momentOf(time.Now())
	}
	if c.Link != nil {
		c.Link.Close()
	}
	if c.closing = true; c.parked != nil {
		s.unpark(c)
		c.Conn.Wake()
	} else if c.Browser != nil {
		c.Conn.Wake() // it may be waiting for its output to be written
	}
	for steps := 1; s.ReleaseStep(c); steps++ {
		if s.budget.Spent() && steps >= stepsBeforeYield {
			c.Conn.Wake()
			return
		}
	}
}

// DiscardTransaction leaves MULTI, if the client is in it, and watches no more.
func (s *State) DiscardTransaction(c *Client) {
	s.Unwatch(c)
	c.Multi.Release()
	c.Multi = nil
}

// Unwatch forgets the keys that a client watches, here or on the leader.
func (s *State) Unwatch(c *Client) {
	if s.Watches.Unwatch(&c.Watcher); c.Link != nil {
		c.Link.Unwatch()
	}
}

// ReleaseStep drops one thing that the client holds in the node's tables: its
// transaction, its place as a monitor, a subscription, a seat, or a watched or tracked
// key. It reports false once there was nothing left.
func (s *State) ReleaseStep(c *Client) bool {
	s.stopMonitor(c)
	c.Multi.Release()
	if c.Multi = nil; c.Link != nil {
		c.Link.Unwatch()
	}
	for kind := gossip.Channel; c.Subscribed(); kind++ {
		if _, found := s.Broker.UnsubscribeAny(&c.Subscriber, kind); found {
			return true
		}
	}
	return c.member != nil && s.presence.LeaveAny(&c.member.seats) || s.Watches.UnwatchOne(&c.Watcher) || s.StopTrackingStep(c) ||
		c.Browser != nil && c.Browser.ReleaseStep()
}

// Finish is State.Finish for the client's own goroutine, and returns once all its state is
// released. A stopping node releases only what one hold covers: millions of subscriptions
// would outlast the time for a stop, and peers forget them all at its goodbye.
func (e *Engine) Finish(c *Client) {
	s := e.AcquireOrBusy()
	defer e.Release()
	for s.Finish(c); !s.stopping && s.ReleaseStep(c); {
		e.YieldIfSpent()
	}
}

// Remove forgets a client whose connection has closed, after Finish.
func (e *Engine) Remove(c *Client) {
	s := e.AcquireOrBusy()
	defer e.Release()
	s.abort(c) // drops what was still held back when the connection broke
	s.clients.Delete(c.ID)
	s.removeHolder(c)
	freeing, _ := s.closing.Get(c)
	s.closing.Delete(c)
	s.traffic.closed(c)
	s.memory.held -= c.heldBytes
	s.memory.freeing -= freeing
}

// maxLoggedName is the most of a client's name that a log line repeats.
const maxLoggedName = 200

func (s *State) recordClose(c *Client, reason CloseReason) {
	s.closed[reason]++
	level := zap.WarnLevel
	switch reason {
	case ClosedForProtocol, ClosedForIdling, ClosedByKill, ClosedByKick, ClosedForToken:
		level = zap.DebugLevel
	}
	if entry := s.options.SampledLogger.Check(level, "closing a client"); entry != nil {
		entry.Write(zap.Stringer("reason", reason), zap.Int64("id", c.ID), zap.Stringer("address", c.Conn.RemoteAddr()),
			zap.String("name", c.Name[:min(len(c.Name), maxLoggedName)]))
	}
}

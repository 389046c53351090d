package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

const (
	// housekeepingInterval is the grain of soft limits, idle timeouts and background expiry.
	housekeepingInterval = 100 * time.Millisecond
	// expiryStep is how many keys expire in one atomic batch.
	expiryStep = 16
	// closingTimeout is how long a closing client may leave its last output unread.
	closingTimeout = time.Minute
	// holderClosingTime is how long a token's holder may take over all of it.
	holderClosingTime = 3 * time.Second
	// unreadTimeout is how long a client without the password may read none of its output.
	unreadTimeout = 5 * time.Second
)

// RunHousekeeping does what no command sets off, until ctx ends.
func (e *Engine) RunHousekeeping(ctx context.Context) {
	ticker := time.NewTicker(housekeepingInterval)
	defer ticker.Stop()
	var collector collectionTrigger
	defer collector.running.Wait()
	var backlog sync.WaitGroup
	backlog.Go(func() { e.runBacklog(ctx) })
	defer backlog.Wait()
	for round := 0; ; round++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		e.waitingSince.Store(new(time.Now()))
		s := e.Acquire()
		s.outboxes.Sweep()
		s.traffic.meter.Advance()
		e.checkUnreadOutput(s)
		e.releaseRemotes(s)
		e.expireMembers(s)
		e.expireKeys(s)
		e.evictKeys(s)
		for s.tracksTooMany() {
			s.tracking.DropAny()
			e.YieldIfSpent()
		}
		if round%10 == 0 {
			e.closeIdleClients(s)
			s.sampleLoad()
			if s.sharing != nil {
				s.sharing.Refresh()
			}
		}
		collector.observe(s.footprint())
		e.Release()
		e.waitingSince.Store(nil)
		s.disk.Flush()
	}
}

// mayRemoveKeys reports whether keys may be expired or evicted now, without a command that asks for it.
func (s *State) mayRemoveKeys() bool {
	if s.sharing != nil {
		return s.KeysSettled() && s.sharing.MayWrite()
	}
	return s.KeysSettled() && s.Paused() == NotPaused && (!s.KeysPublish() || !s.PublishersHeld())
}

// expireKeys takes a quarter of the time between rounds at most.
func (e *Engine) expireKeys(s *State) {
	began := time.Now()
	for now, more := began, true; more && now.Sub(began) < housekeepingInterval/4; now = time.Now() {
		if !s.mayRemoveKeys() {
			return
		}
		s.setTime(now)
		s.BeginAtomic(WritesKeys)
		more = s.Keys.ExpireDue(expiryStep)
		s.EndAtomic()
		s.ServeKeyWaiters()
		s.noteExpiry(now, began, more)
		s.budget.Charge(budget.Unknown)
		e.YieldIfSpent()
	}
}

func (e *Engine) closeIdleClients(s *State) {
	now, timeout := time.Now(), s.settings.IdleTimeout
	for c := range s.closing.All() {
		if c.member == nil || c.member.holder == nil {
			s.closeIfIdle(c, now, min(cmp.Or(timeout, closingTimeout), closingTimeout))
		} else if c.lastActive.before(now) > holderClosingTime && !c.gone() {
			s.abort(c)
		}
		e.YieldIfSpent()
	}
	if timeout == 0 {
		return
	}
	for _, c := range s.clients.All() {
		if !c.closing && !c.Parked() && !c.Subscribed() && !c.monitoring && (c.Browser == nil || !c.Browser.Listens()) {
			s.closeIfIdle(c, now, timeout)
		}
		e.YieldIfSpent()
	}
}

// closeIfIdle counts reading a reply as activity, as Redis does.
func (s *State) closeIfIdle(c *Client, now time.Time, timeout time.Duration) {
	if c.idleFor(now) > timeout && !c.gone() {
		s.Kill(c, ClosedForIdling)
	}
}

func (c *Client) idleFor(now time.Time) time.Duration {
	if written := c.Conn.Written(); written != c.lastWritten {
		c.lastWritten, c.lastActive = written, momentOf(now)
	}
	return c.lastActive.before(now)
}

// OutputRead is the moment at which a client without the password has read all its
// output. One that stops reading is closed instead.
func (s *State) OutputRead(c *Client) Event {
	return Event{pausesInput: true, watch: func(wake func()) func() {
		s.unread.Put(c, wake)
		return func() { s.unread.Delete(c) }
	}}
}

func (e *Engine) checkUnreadOutput(s *State) {
	now := time.Now()
	for c, wake := range s.unread.All() {
		if c.Out.Pending() == 0 {
			wake()
		} else if c.idleFor(now) > unreadTimeout {
			s.Kill(c, ClosedUnauthenticated)
		}
		e.YieldIfSpent()
	}
}

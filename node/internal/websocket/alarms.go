package websocket

import (
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
)

// alarms wakes each connection a fixed time after it has asked. They are due in the order
// in which they asked, so a list and one timer serve them all.
type alarms struct {
	wait time.Duration

	mu          sync.Mutex
	first, last *connection
	timer       *time.Timer // fires no later than the first is due
}

// alarm is a connection's place in one list of alarms. That list's lock guards it, but the connection may read due.
type alarm struct {
	due           time.Duration // on the steady clock
	before, after *connection
}

func (a *alarm) isDue() bool { return steady.Now() >= a.due }

func newAlarms(wait time.Duration) *alarms {
	a := &alarms{wait: wait}
	a.timer = time.AfterFunc(time.Hour, a.wakeDue)
	a.timer.Stop()
	return a
}

// set replaces the connection's alarm. It must have none in another list.
func (a *alarms) set(c *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.removeLocked(c)
	if c.alarm = (alarm{due: steady.Now() + a.wait, before: a.last}); a.last == nil {
		a.first = c
		a.timer.Reset(a.wait)
	} else {
		a.last.alarm.after = c
	}
	a.last = c
}

func (a *alarms) cancel(c *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.removeLocked(c)
}

func (a *alarms) removeLocked(c *connection) {
	before, after := c.alarm.before, c.alarm.after
	switch {
	case before != nil:
		before.alarm.after = after
	case a.first == c:
		a.first = after
	default:
		return
	}
	if after != nil {
		after.alarm.before = before
	} else if a.last = before; before == nil {
		a.timer.Stop()
	}
	c.alarm.before, c.alarm.after = nil, nil
}

// wakeAll wakes every connection now, and leaves its alarm set.
func (a *alarms) wakeAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for c := a.first; c != nil; c = c.alarm.after {
		c.socket.Wake()
	}
}

func (a *alarms) wakeDue() {
	for c := a.takeDue(); c != nil; c = a.takeDue() {
		c.socket.Wake()
	}
}

// takeDue removes the first connection if it is due. Otherwise it sets the timer for that one, and returns nil.
func (a *alarms) takeDue() *connection {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.first
	if c == nil {
		return nil
	}
	if left := c.alarm.due - steady.Now(); left > 0 {
		a.timer.Reset(left)
		return nil
	}
	a.removeLocked(c)
	return c
}

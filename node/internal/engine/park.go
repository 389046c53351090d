package engine

import (
	"errors"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// Event is something for which a client can be parked. Each source has a function
// that returns one, and On makes one of any other source.
type Event struct {
	keys   [][]byte
	demand demand // of the keys
	// watch arranges a call of wake, under the lock, and returns how to cancel that.
	watch func(wake func()) (cancel func())
	// pausesInput means that the client is not read meanwhile, so that TCP holds its
	// sender back. It is for waits that the node itself ends soon. In any other wait
	// the client is read, so that a disconnect is noticed.
	pausesInput bool
	immediate   bool
	postponed   bool // the command has not begun
	forwarded   bool // the client's Link ends it
	unlisted    bool // the client does not count as blocked
}

func (e *Event) blocks() bool { return !e.immediate && !e.unlisted }

// NextTurn has always happened, so the command goes on in the client's next hold of the lock.
func NextTurn() Event { return Event{pausesInput: true, immediate: true} }

// On is an event for which watch arranges a call of wake, under the lock. The engine
// calls the result before the command runs again, or when the client closes.
func On(watch func(wake func()) (cancel func())) Event { return Event{watch: watch} }

// Received is the arrival of a value on a channel, or its closing, which must come soon.
// The value is stored before the command runs again.
func Received[T any](s *State, source <-chan T, value *T) Event {
	e := s.engine
	return Event{pausesInput: true, watch: func(wake func()) func() {
		canceled := make(chan struct{})
		e.helpers.Go(func() {
			select {
			case received := <-source:
				e.DoOrBusy(func(*State) { *value = received; wake() })
			case <-canceled:
			}
		})
		return func() { close(canceled) }
	}}
}

// Resumer is a client's session.
type Resumer interface {
	// Resume runs the parked command again, by way of State.Resume.
	Resume(*State)
}

// parking is the wait of a client's current command, over all its runs.
type parking struct {
	event   Event
	cancel  func() // of the watch; nil if there is none
	places  []keyPlace
	woken   bool
	ending  Ending
	renewed bool        // the command has parked again in this run
	timer   *time.Timer // nil without a timeout
	call    ParkedCall
}

// Ending is what has ended a wait before its event.
type Ending uint8

// The endings.
const (
	NotEnded Ending = iota
	TimedOut
	Interrupted
)

// ErrUnblocked is the reply to a command that was Interrupted.
var ErrUnblocked = errors.New("UNBLOCKED client unblocked via CLIENT UNBLOCK")

// parkedClients is the queues in which clients wait.
type parkedClients struct {
	blocked     int // clients parked for anything but their next turn
	timedWaits  int // waits that have a timeout
	keyWaiters  keyWaiters
	receipts    receiptWaiters
	clientPause clientPause
	publishers  waitSet                        // for room to publish
	unread      shrinking.Map[*Client, func()] // for OutputRead
}

// Park makes a client wait for an event, and reports true, unless the timeout has passed. A timeout
// of 0 is none. When a command parks several times, its first timeout counts for all that have one.
func (s *State) Park(c *Client, event Event, timeout time.Duration) bool {
	p := c.parked
	switch {
	case p == nil:
		p = &parking{event: NextTurn()}
		c.parked = p
	case p.ending != NotEnded && (timeout > 0 || !event.pausesInput):
		return false
	}
	if c.remote() != nil {
		event.unlisted = true // its own node counts it
		timeout = min(timeout, max(timeout-c.remote().Waited(), 1))
	}
	if timeout > 0 && p.timer == nil {
		s.timedWaits++
		p.timer = time.AfterFunc(timeout, func() {
			s.engine.Do(func(*State) {
				if c.parked == p {
					s.endWait(c, TimedOut)
				}
			})
		})
	}
	s.setEvent(p, event)
	s.keyWaiters.move(c, event.keys)
	p.woken, p.renewed = event.immediate, true
	if event.watch != nil {
		p.cancel = event.watch(func() { c.wake(p) })
	}
	return true
}

// Unblock ends the wait of a blocking command, and reports whether the client was in one.
func (s *State) Unblock(c *Client, ending Ending) bool {
	if c.Link != nil && c.Link.Unblock(ending) {
		return true
	}
	p := c.parked
	if p == nil || p.event.forwarded || p.event.pausesInput || p.event.postponed || p.ending != NotEnded {
		return false
	}
	s.endWait(c, ending)
	return true
}

// endWait takes the client out of its lines at once, so that no later write serves it.
func (s *State) endWait(c *Client, ending Ending) {
	if p := c.parked; p.ending == NotEnded {
		p.ending = ending
		if s.keyWaiters.move(c, nil); c.remote() != nil {
			c.remote().Resume(s)
		} else {
			c.wake(p)
		}
	}
}

func (s *State) setEvent(p *parking, event Event) {
	p.cancelWatch()
	if was, is := p.event.blocks(), event.blocks(); is && !was {
		s.blocked++
	} else if was && !is {
		s.blocked--
	}
	p.event = event
}

func (p *parking) cancelWatch() {
	if p.cancel != nil {
		p.cancel()
		p.cancel = nil
	}
}

func (c *Client) wake(p *parking) {
	if c.parked == p && !p.woken {
		p.woken = true
		c.Conn.Wake()
	}
}

// Resume calls run, which runs a parked client's command again. The client stays
// parked only if that parks it again.
func (s *State) Resume(c *Client, run func()) {
	p := c.parked
	p.cancelWatch()
	p.renewed = false
	if run(); c.parked == p && !p.renewed {
		s.unpark(c)
	}
}

func (s *State) unpark(c *Client) {
	p := c.parked
	s.setEvent(p, NextTurn())
	s.keyWaiters.move(c, nil)
	if p.timer != nil {
		p.timer.Stop()
		s.timedWaits--
	}
	if p.call.Begun {
		s.Stats.Commands.End(p.call.ID, p.call.Took)
	}
	c.parked = nil
}

// Parked reports whether the client's command is waiting.
func (c *Client) Parked() bool { return c.parked != nil }

// Waited reports whether the client's command has been waiting for keys.
func (c *Client) Waited() bool { return c.parked != nil && len(c.parked.event.keys) > 0 }

// Ending returns what has cut a parked client's wait short, if anything has.
func (c *Client) Ending() Ending { return c.parked.ending }

// ParkedAgain reports whether the run of its command that is under way has parked the client.
func (c *Client) ParkedAgain() bool { return c.parked != nil && c.parked.renewed }

// Blocked reports whether it is waiting for more than its next turn.
func (c *Client) Blocked() bool { return c.parked != nil && !c.parked.event.immediate }

// Woken reports whether a parked client's event has happened, or its timeout passed.
func (c *Client) Woken() bool { return c.parked.woken }

// PausesInput reports whether a parked client must not be read.
func (c *Client) PausesInput() bool { return c.parked.event.pausesInput }

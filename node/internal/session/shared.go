package session

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/sharedkeys"
)

// Share sends the commands on keys to the leader. It must come before the first session.
func (d *Dispatcher) Share(keys *sharedkeys.Keys) {
	d.engine.Do(func(*engine.State) { d.shared = keys })
}

// Shares reports whether Share was called.
func (d *Dispatcher) Shares() bool { return d.shared != nil }

// OutlastsInput follows the end of the input. It reports whether commands have yet to be answered, or one that may
// block to have its first try on the leader. If so, Run must follow once the connection is woken.
func (s *Session) OutlastsInput() (outlasts bool) {
	if s.dispatcher.Shares() {
		s.dispatcher.engine.DoOrBusy(func(*engine.State) {
			outlasts = s.link != nil && s.client.Parked() && (s.link.Attend() || s.client.Woken() || s.link.LeaveOnceBlocked())
			if outlasts && s.client.Woken() {
				s.client.Conn.Wake() // the turn in which the input ended may have been the one for that
			}
		})
	}
	return outlasts
}

// gather adds a command to the batch for the leader. MULTI and what it queues take effect here at once, so that
// a pipeline of transactions is one batch, and only their replies wait in it.
func (s *Session) gather(c *command.Context, spec *command.Spec, step sharedkeys.Step, muted bool) {
	if s.link == nil {
		s.link = s.dispatcher.shared.Link(s.client)
	}
	c.Reply.SetMuted(true)
	if step == sharedkeys.Queue {
		enqueue(c, spec)
	} else if c.State.Counters.Commands++; step == sharedkeys.Begin {
		c.RunNested(spec, c.Args, spec.Run)
	} else if step != sharedkeys.Transaction {
		c.ShowForwarded(spec, c.Args)
	}
	s.link.Add(step, spec, c.Args, muted)
}

// awaitAnswers sends the batch and parks the client until it is answered. Next, unless nil, is dispatched then.
func (s *Session) awaitAnswers(state *engine.State, next *parkedCommand) {
	state.Park(s.client, s.link.Send(), 0)
	if s.parked = nil; next != nil {
		s.retain(next)
	}
}

// resumeBefore is Resume for a client with so many bytes of input that have yet to run.
func (s *Session) resumeBefore(state *engine.State, input int) {
	switch {
	case s.link.ReadsPipeline(input):
		if s.parked != nil {
			s.retain(s.parked)
		}
	case !s.client.Closing():
		s.Resume(state)
	}
}

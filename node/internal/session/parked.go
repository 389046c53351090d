package session

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// parkedCommand is what a session needs to run a parked command again.
type parkedCommand struct {
	args [][]byte
	// spec is nil if the command has yet to be dispatched.
	spec *command.Spec
	// badInput, unless nil, stands in for a command: the input could not be parsed.
	badInput error
	then     command.Handler
	rules    *acl.Rules // that have permitted it
	holds    int
	muted    bool
	copied   int // bytes of args that were copied out of the input; 0 while they are in it
}

// argumentOverhead is the memory of an argument beyond its bytes.
const argumentOverhead = 24

// keep records a command whose handler has parked the client.
func (s *Session) keep(c *command.Context, spec *command.Spec) {
	wait := c.TakeWait()
	p := &parkedCommand{args: c.Args, spec: spec, then: wait.Then, rules: c.Client.User.Rules, holds: wait.Holds, muted: c.Reply.Muted()}
	if p.then == nil {
		p.then = spec.Run
	}
	s.retain(p)
}

// retain makes p the parked command, with arguments that last as long as its wait.
func (s *Session) retain(p *parkedCommand) {
	if s.parked != nil {
		p.copied = s.parked.copied
	}
	if p.copied == 0 && !s.client.PausesInput() { // the next read will overwrite them
		for i, arg := range p.args {
			p.args[i] = bytes.Clone(arg)
			p.copied += len(arg) + argumentOverhead
		}
	}
	s.parked = p
}

// bytes returns the memory of the command, while the client is parked.
func (p *parkedCommand) bytes(client *engine.Client) int {
	if p == nil || !client.Parked() {
		return 0
	}
	return p.holds + max(p.copied, len(p.args)*argumentOverhead)
}

// stillPermitted checks a parked command whose user's rules have changed, and ends it if it fails.
// Only a pop, a read or a subscription could outlast its permission for long.
func stillPermitted(c *command.Context, spec *command.Spec) bool {
	if !spec.Flags.Has(command.Blocking | command.Subscribes) {
		return true
	}
	denial, denied := c.Denied(spec, c.Args, acl.AtTopLevel)
	if denied && spec.Flags.Has(command.Subscribes) {
		c.State.Dismiss(c.Client, engine.ClosedForPermissions) // it may have had some of its confirmations
	} else if denied {
		c.Fail(c.ErrDenied(denial))
	}
	return !denied
}

// Resume runs the parked command again. It is for the engine, which calls it under
// the lock when a key changes.
func (s *Session) Resume(state *engine.State) {
	c, p := s.bindContext(), s.parked
	state.Resume(s.client, func() {
		if p == nil {
			return // it was parked between two commands
		}
		if p.badInput != nil {
			s.refuseInput(c, p.badInput)
			return
		}
		if c.Args = p.args; p.spec == nil {
			s.dispatch(c)
			return
		}
		s.client.Out.BeginReply(p.muted)
		switch ending := s.client.Ending(); {
		case ending == engine.Interrupted:
			c.FailParked(p.spec, engine.ErrUnblocked.Error())
		case ending == engine.TimedOut && s.client.Waited():
			c.Reply.NullArray()
		case p.rules != s.client.User.Rules && !stillPermitted(c, p.spec):
		case p.spec.Flags.Has(command.Write) && state.WriteRefusal() != nil:
			c.FailParked(p.spec, state.WriteRefusal().Error())
		default:
			s.execute(c, p.spec, p.spec.Flags, p.then)
		}
		s.client.Out.EndReply()
	})
	if !s.client.Parked() {
		s.parked = nil
	}
}

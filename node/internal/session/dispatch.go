package session

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/sharedkeys"
)

// dispatch checks the command in c.Args, and runs, queues or refuses it. It reports whether it ran a publish with its reply.
func (s *Session) dispatch(c *command.Context) (published bool) {
	state, client := c.State, s.client
	spec, refusal := s.last, ""
	if !s.repeatsLast(c.Args[0]) {
		if spec, refusal = s.resolve(c); client.Closing() {
			return false
		}
	}
	shared := s.dispatcher.shared
	hasRoom := shared != nil || state.MakeRoom()
	var flags command.Flags
	if spec != nil {
		flags = c.FlagsOf(spec)
		refusal = c.Refusal(spec, flags)
	}
	queues := client.Multi != nil && refusal == "" && !spec.Flags.Has(command.Unqueued)
	var step sharedkeys.Step
	if shared != nil && refusal == "" {
		step, refusal = shared.StepFor(c, spec, queues)
	}
	if s.link.Gathering() && !s.link.Takes(step) {
		s.awaitAnswers(state, &parkedCommand{args: c.Args})
		return false
	}
	if refusal == "" && isPaused(c, spec) {
		s.awaitUnpause(c)
		return false
	}
	if s.mustWait(c, flags, refusal == "" && !queues, hasRoom) {
		return false
	}

	muted := client.Replies != engine.RepliesOn
	client.Out.BeginReply(muted)
	if client.Replies == engine.SkipNextReply {
		client.Replies = engine.RepliesOn
	}
	switch {
	case step.Forwards() || s.link.Gathering():
		s.gather(c, spec, step, muted)
	case refusal != "":
		refuse(c, spec, refusal)
	case queues:
		enqueue(c, spec)
	default:
		state.Counters.Commands++
		s.execute(c, spec, flags, spec.Run)
		published = spec.IsPublish() && !muted
	}
	client.Out.EndReply()
	// CLIENT CACHING lasts through CLIENT commands and a transaction.
	if client.Tracking.Opted && client.Multi == nil && (spec == nil || !strings.HasPrefix(spec.Name, "client|")) {
		client.Tracking.Opted = false
	}
	return published
}

func enqueue(c *command.Context, spec *command.Spec) {
	c.Client.Multi.Flags |= uint32(spec.Flags)
	c.Client.Multi.MayChange = c.Client.Multi.MayChange || spec.MayChange(c.Args)
	c.Client.Multi.Add(spec.ID, c.Args)
	c.Reply.Status("QUEUED")
}

// repeatsLast reports whether a command of this name is the session's last one, and so needs no lookup.
func (s *Session) repeatsLast(name []byte) bool {
	return s.last != nil && s.last.Plain && s.last.IsNamed(name)
}

func (s *Session) resolve(c *command.Context) (spec *command.Spec, refusal string) {
	spec, refusal = c.Table.Resolve(c.Args)
	if s.last, s.client.LastCommand = spec, nil; spec != nil {
		s.client.LastCommand = &spec.Name
	} else if command.Is(c.Args[0], "post") || command.Is(c.Args[0], "host:") {
		// A web page can make a browser send this, with commands in the body.
		c.State.Kill(s.client, engine.ClosedForHTTP)
	}
	return spec, refusal
}

func isPaused(c *command.Context, spec *command.Spec) bool {
	mode, queue := c.State.Paused(), c.Client.Multi
	if mode == engine.WritesPaused {
		return spec.MayChange(c.Args) || spec.Flags.Has(command.RunsQueue) && queue != nil && queue.MayChange
	}
	return mode == engine.AllPaused
}

// awaitUnpause is kept out of the frame of dispatch, for the same reason as runAtomically.
//
//go:noinline
func (s *Session) awaitUnpause(c *command.Context) {
	c.State.Park(s.client, c.State.Unpaused(), 0)
	s.retain(&parkedCommand{args: c.Args})
}

// mustWait parks a client whose command may not be dispatched yet, and reports whether it did.
func (s *Session) mustWait(c *command.Context, flags command.Flags, runs, hasRoom bool) bool {
	state, client := c.State, s.client
	switch {
	case runs && state.PublishersHeld() && (flags.Has(command.Publishes) || flags.Has(command.UsesKeys) && state.KeysPublish()):
		state.Park(client, state.RoomToPublish(), 0)
	case !state.Busy() && client.HasDeferredMessages() && (client.Subscribed() || runs && flags.Has(command.Subscribes)):
		// Messages find their subscribers when they are released, so a client that
		// could tell must not get ahead of its own.
		state.Park(client, engine.Released(client), 0)
	case runs && !hasRoom && flags.Has(command.Write|command.RunsScript):
		state.Park(client, engine.NextTurn(), 0)
	default:
		return false
	}
	s.retain(&parkedCommand{args: c.Args})
	return true
}

// execute runs a command's handler or continuation, in an atomic batch if it needs one.
func (s *Session) execute(c *command.Context, spec *command.Spec, flags command.Flags, handler command.Handler) {
	state := c.State
	if flags.Has(command.UsesKeys|command.RunsQueue) || flags.Has(command.Publishes) && state.MustDefer() {
		runAtomically(c, spec, flags, handler)
	} else {
		c.Run(spec, handler)
	}
	if !spec.Flags.Has(command.Fast) {
		state.Budget().Charge(budget.Unknown)
	}
	if s.client.ParkedAgain() {
		s.keep(c, spec)
	}
}

// runAtomically is kept out of the frame of execute, which is part of every idle subscriber's stack.
//
//go:noinline
func runAtomically(c *command.Context, spec *command.Spec, flags command.Flags, handler command.Handler) {
	c.State.BeginAtomic(flags.Access())
	c.Run(spec, handler)
	if spec.Flags.OnlyReadsNamedKeys() {
		for key := range spec.Keys.In(c.Args) {
			c.State.OnlyRead(key)
		}
	}
	c.State.EndAtomic()
}

// refuse answers with an error, which also keeps an open transaction from running.
func refuse(c *command.Context, spec *command.Spec, refusal string) {
	c.LogRefusal(spec, refusal)
	switch {
	case spec != nil && spec.Flags.Has(command.RunsQueue):
		c.State.DiscardTransaction(c.Client)
		refusal = command.ErrAborted(refusal)
	case c.Client.Multi != nil:
		c.Client.Multi.Refused = true
	}
	c.Reply.Error(refusal)
	c.CountRejection(spec, refusal)
}

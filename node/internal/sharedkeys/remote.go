package sharedkeys

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	// answerCut ends an answer early, so that a pipeline of large replies is written, and checked against the
	// client's limits, as it goes.
	answerCut = 1 << 20
	// maxReplies bounds the replies of an answer, and leaves the rest of one to messages.
	maxReplies = forward.MaxBatch / 4 * 3
)

const (
	errLaterRelease = "ERR the leader of the shared keys cannot run this command; it may be of an earlier release"
	errUndone       = "ERR Script killed by user with SCRIPT KILL; its writes were undone, with any transaction around it"
)

// executor is what the leader's sessions share.
type executor struct {
	context command.Context
	bound   reply.Bound
	args    [][]byte      // scratch
	last    *command.Spec // that was looked up
	// Memory for the answer of the running batch, and of a waiter that it serves.
	ofBatch, ofWaiter answer

	stopped bool // the node is about to leave, and could not publish the events of another write
	killed  bool // the running command is being undone, and must not be sent again
}

func (e *executor) init(k *Keys) { e.context = k.newContext() }

// resolve returns nil unless the call is one that an origin sends.
func (e *executor) resolve(args [][]byte) *command.Spec {
	if len(args) == 0 {
		return nil
	}
	if e.last == nil || !e.last.Plain || !command.Is(args[0], e.last.Name) {
		e.last, _ = e.context.Table.Resolve(args)
	}
	if spec := e.last; spec != nil && spec.Accepts(len(args)) && travels(spec, args) {
		return spec
	}
	return nil
}

// answer is one that is being built.
type answer struct {
	parts  []byte
	pushes []byte // that follow the running command's reply
}

func (a *answer) endCommand() { a.parts, a.pushes = append(a.parts, a.pushes...), emptied(a.pushes) }

// session is the leader's side of a connection. It implements forward.Session and engine.Remote.
type session struct {
	keys   *Keys
	remote *forward.Remote
	client *engine.Client

	last          connState // of its latest batch
	user          remoteUser
	trackingStops uint64
	watchLost     bool // its WATCH was in an earlier epoch
	waited        time.Duration
	answer        *answer // nil unless it is running

	// Of the blocked command.
	blockedSpec *command.Spec
	blockedArgs [][]byte
	then        command.Handler
}

func (k *Keys) openSession(remote *forward.Remote) *session {
	s := &session{keys: k, remote: remote}
	s.client = engine.NewRemoteClient(s)
	s.client.Out.Reply = reply.NewWriter(&k.executor.bound)
	return s
}

// Run implements forward.Session.
func (s *session) Run(request forward.Request) {
	state, e := s.keys.state, &s.keys.executor
	a := &e.ofBatch
	if e.stopped || !state.KeysSettled() {
		return // the node is stopping, and the next leader runs it
	}
	state.RaiseKeyTime(time.Now().UnixMilli())
	s.answer, s.waited = a, request.Waited
	refusal := s.adopt(request)
	ran := 0
	for r := (reader{rest: request.Commands}); r.more() && (ran == 0 || len(a.parts) < answerCut && !state.Budget().Spent()); ran++ {
		before := len(a.parts)
		if !s.runNext(&r, refusal) {
			break
		}
		if !state.KeysSettled() {
			if a.parts = a.parts[:before]; e.killed {
				a.parts = appendString(append(a.parts, tagReply), resp.AppendError(nil, errUndone))
				e.killed = false
				ran++
			}
			break
		}
		if s.client.Parked() {
			break
		}
		state.ServeKeyWaiters()
		a.endCommand()
	}
	s.send(!s.client.Parked() && (ran > 0 || state.KeysSettled()))
	if state.KeysSettled() {
		state.ServeKeyWaiters() // after an eviction, or a command that wrote before it blocked
	}
}

// send ends a run. The pushes of a command that is not answered go by themselves.
func (s *session) send(answered bool) {
	a := s.answer
	if s.answer = nil; answered {
		s.remote.Answer(a.parts, a.pushes)
	} else {
		for r := (reader{rest: a.pushes}); r.skip(tagPush); {
			s.remote.Notify(r.string())
		}
	}
	a.parts, a.pushes = emptied(a.parts), emptied(a.pushes)
}

// adopt makes the client what its origin says it is, or returns the error for all its commands.
func (s *session) adopt(request forward.Request) (refusal string) {
	state, c := s.keys.state, s.client
	from, ok := parseConnState(request.State, &s.last)
	if s.last = from; !ok || !s.adoptUser(&from) {
		return errLaterRelease
	}
	c.ID, c.NoTouch = from.clientID, from.noTouch
	c.Identify(from.addr, from.name)
	c.Out.Reply.SetVersion(from.version)
	if s.watchLost = from.watchedIn != 0 && from.watchedIn != request.Epoch; from.watchedIn != request.Epoch {
		state.Unwatch(c)
	}
	if s.trackingStops != from.trackingStops || from.tracking == engine.TrackingOff && c.Tracking.Mode != engine.TrackingOff {
		for state.StopTrackingStep(c) {
		}
	}
	if s.trackingStops = from.trackingStops; from.tracking != engine.TrackingOff {
		state.StartTracking(c, from.tracking, from.noLoop)
	}
	if from.db >= state.Keys.Databases() {
		return fmt.Sprintf("ERR the leader has only %d databases; give every node the same --databases", state.Keys.Databases())
	}
	c.DB = from.db
	return ""
}

// runNext runs one command or transaction. It reports false if that must wait for more evictions.
func (s *session) runNext(r *reader, refusal string) bool {
	state, e := s.keys.state, &s.keys.executor
	header, count := r.number(), 1
	isTransaction := header&commandIsTransaction != 0
	if isTransaction {
		count = r.count()
	}
	commands := *r
	var flags command.Flags
	var spec *command.Spec
	for range count {
		e.args = r.args(e.args)
		if spec = e.resolve(e.args); spec == nil || r.malformed {
			refusal = errLaterRelease
		} else {
			flags |= spec.Flags
		}
	}
	state.Budget().Charge(len(commands.rest) - len(r.rest))
	if !state.MakeRoom() && flags.Has(command.Write|command.RunsScript) {
		return false
	}
	if refusal == "" && flags.Has(command.DenyOOM) && state.OutOfMemory() {
		refusal = command.ErrOutOfMemory
	}

	s.client.Tracking.Opted = header&commandOpted != 0
	previous := s.begin(flags)
	switch {
	case isTransaction:
		s.runTransaction(commands, count, refusal)
	case refusal != "":
		e.context.Fail(refusal)
		e.context.CountRejection(spec, refusal)
		s.takeReply()
	default:
		s.runCommand(spec, e.args, spec.Run)
	}
	s.end(previous)
	if isTransaction || !flags.Has(command.Fast) {
		state.Budget().Charge(budget.Unknown)
	}
	e.args = emptiedArgs(e.args)
	return true
}

// begin starts an atomic batch of the client's, and returns whose commands were running. end must follow.
func (s *session) begin(flags command.Flags) (previous *engine.Client) {
	state, e := s.keys.state, &s.keys.executor
	e.context.Client, e.context.Reply = s.client, &s.client.Out.Reply
	limits := state.Settings()
	e.bound.Each = int(min(cmp.Or(limits.Replies.Hard, maxReplies), maxReplies-int64(min(limits.Parser.MaxBulk, maxReplies)))) + limits.Parser.MaxBulk
	e.bound.Together = int64(e.bound.Each)
	previous = state.SwitchTo(s.client)
	state.BeginAtomic(flags.Access())
	return previous
}

func (s *session) end(previous *engine.Client) {
	s.keys.state.EndAtomic()
	s.keys.state.SwitchTo(previous)
	c := &s.keys.executor.context
	c.Client, c.Reply, c.Args = nil, nil, nil
}

func (s *session) runCommand(spec *command.Spec, args [][]byte, handler command.Handler) {
	c := &s.keys.executor.context
	c.Args = args
	if c.Run(spec, handler); !s.client.ParkedAgain() {
		s.noteSettings(spec, args)
		s.takeReply()
		return
	}
	wait := c.TakeWait()
	if s.blockedSpec, s.then = spec, wait.Then; s.then == nil {
		s.then = spec.Run
	}
	if s.answer == &s.keys.executor.ofWaiter {
		return
	}
	s.blockedArgs, s.keys.executor.args = args, nil // the wait refers to the list
	if wait.Restate != nil {
		restated := slices.Clone(args)
		wait.Restate(restated)
		s.remote.Rewrite(appendArgs([]byte{byte(bit(s.client.Tracking.Opted) * commandOpted)}, restated))
	}
}

func (s *session) runTransaction(r reader, count int, refusal string) {
	state, e := s.keys.state, &s.keys.executor
	broken := s.watchLost || state.Watches.Broken(&s.client.Watcher)
	state.Unwatch(s.client)
	switch s.watchLost = false; {
	case refusal != "":
		e.context.Fail(command.ErrAborted(refusal))
		e.context.CountRejection(nil, command.ErrAborted(refusal))
		s.takeReply()
	case broken:
		e.context.Reply.NullArray()
		s.takeReply()
	default:
		s.answer.parts = append(s.answer.parts, tagRan)
		for i := 0; i < count && state.KeysSettled(); i++ {
			e.args = r.args(e.args)
			spec := e.resolve(e.args)
			e.context.Call(spec, e.args)
			s.noteSettings(spec, e.args)
			s.takeReply()
		}
	}
}

// noteSettings follows each command, and records a CONFIG SET that has succeeded.
func (s *session) noteSettings(spec *command.Spec, args [][]byte) {
	if failed := s.client.Out.Reply.TakeError() != ""; !failed && spec.Name == "config|set" {
		s.keys.recordSettings(args[2:])
	}
}

// takeReply moves a command's reply into the answer.
func (s *session) takeReply() {
	w, a, bound := &s.client.Out.Reply, s.answer, &s.keys.executor.bound
	w.TakeError()
	if w.Stopped() || len(a.parts)+w.Buffer.Len() > bound.Each+answerCut || int64(s.client.Watcher.Bytes()) > s.keys.state.Settings().MaxInput {
		a.parts = append(a.parts, tagTooLarge)
		w.Stop() // the origin closes the client
	} else {
		a.parts = w.Buffer.AppendTo(appendCount(append(a.parts, tagReply), w.Buffer.Len()))
	}
	w.Buffer.Reset()
}

// Resume implements engine.Remote.
func (s *session) Resume(state *engine.State) {
	s.answer = &s.keys.executor.ofWaiter
	previous := s.begin(s.blockedSpec.Flags)
	state.Resume(s.client, func() {
		if s.client.Ending() == engine.NotEnded {
			s.runCommand(s.blockedSpec, s.blockedArgs, s.then)
		} else {
			s.client.Out.Reply.NullArray()
			s.takeReply()
		}
	})
	s.end(previous)
	if s.send(!s.client.Parked()); !s.client.Parked() {
		s.Unblock()
	}
}

// Unblock implements forward.Session.
func (s *session) Unblock() {
	s.keys.state.Withdraw(s.client)
	s.blockedSpec, s.blockedArgs, s.then = nil, nil, nil
}

// Close implements forward.Session.
func (s *session) Close() { s.keys.state.CloseRemote(s.client) }

// Publish implements engine.Remote.
func (s *session) Publish(msg gossip.Message) {
	s.answer.parts = appendMessage(append(s.answer.parts, tagMessage), msg)
}

// Push implements engine.Remote. One that comes during a batch must not overtake the replies before it.
func (s *session) Push(frame []byte) {
	if a := s.answer; a != nil {
		a.pushes = appendString(append(a.pushes, tagPush), frame)
	} else {
		s.remote.Notify(frame)
	}
}

// HungUp implements engine.Remote. It can tell only for the leader's own clients.
func (s *session) HungUp() bool {
	if s.remote.Origin() != s.keys.options.Name {
		return false
	}
	own := s.keys.state.Client(s.client.ID)
	return own == nil || own.Closing() || own.Conn.HungUp()
}

// Waited implements engine.Remote.
func (s *session) Waited() time.Duration { return s.waited }

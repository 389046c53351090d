// Package session turns one client's input into commands and runs them. It has no
// socket and no goroutine: a transport passes bytes in, and is told what to do next.
package session

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/sharedkeys"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	// maxTurnOutput ends a turn early, so that a pipeline of large replies is
	// written, and checked against the limits, as it goes.
	maxTurnOutput = 1 << 20
	// keptArgs is the longest argument list that is kept for reuse.
	keptArgs = 1024
	// largeCommand is the size from which a command is split into arguments before the lock is taken.
	largeCommand = 64 << 10
)

// Limits for a client that has yet to give the password.
const (
	// maxAnonymousInput has room for the longest argument that Redis takes from one.
	maxAnonymousInput  = 20 << 10
	maxAnonymousOutput = 4 << 10
)

// Dispatcher is what the sessions of a node share.
type Dispatcher struct {
	engine *engine.Engine
	table  *command.Table

	// Guarded by the engine's lock.
	shared    *sharedkeys.Keys // nil unless keys are shared
	context   command.Context
	args      [][]byte // scratch for the parser
	argsUsed  int      // of its places, since they were last cleared
	argsAhead [][]byte // scratch for prefetch

	publishesAhead [shrinking.MaxPrefetch]parsedPublish // scratch for parseAhead
}

// NewDispatcher returns a dispatcher of the commands in a table.
func NewDispatcher(e *engine.Engine, table *command.Table, config command.Configuration) *Dispatcher {
	d := &Dispatcher{engine: e, table: table}
	e.Do(func(state *engine.State) {
		d.context = command.Context{State: state, Store: state.Keys, Table: table, Config: config}
	})
	return d
}

// Table returns the commands. It needs no lock.
func (d *Dispatcher) Table() *command.Table { return d.table }

// Session is one client's protocol state. One goroutine at a time calls its methods.
type Session struct {
	dispatcher *Dispatcher
	client     *engine.Client
	protocol   Protocol // nil for RESP

	// Owned by that goroutine.
	parser       resp.Parser
	limits       *resp.Limits // as of the last turn
	splitFirst   bool         // the input starts with a large command that has not been parsed
	heavy        bool         // its turns are long, so it takes the lock after those whose turns are short
	yielded      bool         // since it last asked for input
	scriptsEnded uint32       // as of the last turn
	trial        *trial       // nil until it has sent a command that runs long

	// Guarded by the engine's lock.
	last   *command.Spec
	parked *parkedCommand
	link   *sharedkeys.Link // nil until it has used shared keys
}

// Open starts a session, which speaks RESP unless it is given a protocol. It returns engine.ErrFull,
// engine.ErrStopping or the protocol's error if it cannot. Finish and then Remove must follow.
// The caller has the session as a field, which spares an idle client an allocation.
func (d *Dispatcher) Open(s *Session, conn engine.Conn, protocol Protocol) (err error) {
	state := d.engine.AcquireOrBusy()
	defer d.engine.Release()
	if *s = (Session{dispatcher: d, protocol: protocol}); protocol != nil {
		if err := protocol.Admit(state); err != nil {
			return err
		}
	}
	if s.client, err = state.Open(conn, s); err != nil {
		return err
	}
	if protocol != nil {
		s.client.Out.Reply.Silence()
		protocol.Begin(state, s.client)
	}
	s.limits = state.ParserLimits(s.client)
	return nil
}

// CountRefusal counts a connection that the transport had no room for.
func (d *Dispatcher) CountRefusal() {
	d.engine.DoOrBusy(func(state *engine.State) { state.Counters.RejectedConnections++ })
}

// Client returns the engine's view of the client, whose fields are guarded by its lock.
func (s *Session) Client() *engine.Client { return s.client }

// Anonymous reports whether the client had yet to give the password after its last
// turn, in which case its transport reads little at a time.
func (s *Session) Anonymous() bool { return s.limits.Unauthenticated }

// Finish ends the connection after its output so far, and releases the client's state.
func (s *Session) Finish() { s.dispatcher.engine.Finish(s.client) }

// Remove is the last call, once the connection has closed.
func (s *Session) Remove() { s.dispatcher.engine.Remove(s.client) }

// Next is what a transport does after Run.
type Next uint8

const (
	// MoreInput asks for Run when more input has come, or the connection is woken.
	MoreInput Next = iota
	// Yield asks for Run again at once. The bytes that were passed must stay in place.
	Yield
	// Parked asks for Run when the connection is woken. The bytes must stay in place until then.
	Parked
	// Close asks for Finish.
	Close
)

// OnLoop returns the same for a handler of a connection.
func (n Next) OnLoop() eventloop.Next {
	return [...]eventloop.Next{MoreInput: eventloop.Input, Yield: eventloop.Again, Parked: eventloop.Wake, Close: eventloop.End}[n]
}

// Result is the outcome of Run.
type Result struct {
	// Consumed is how much of the input is dealt with. The next Run gets the rest.
	Consumed int
	Next     Next
	// OneOfMany is that of engine.TurnResult. An event loop has no need of it.
	OneOfMany bool
}

// Run takes one turn: it runs the whole commands in input, parsed in place, until one
// has to wait or the time budget is spent. It takes the engine's lock itself. The output is
// left to later, or is written at once if that is nil.
func (s *Session) Run(input []byte, later *eventloop.Turn) Result {
	var first parsed
	if s.trial.due() {
		first = s.trial.command
	} else if s.splitFirst {
		first.args, first.size, first.err = s.parser.Next(input, nil, s.limits)
	}
	result, after := s.turn(input, first)
	e := s.dispatcher.engine
	if e.ReleaseInTurn(later); after.FlushLog {
		e.FlushLog(later)
	}
	result.OneOfMany = after.OneOfMany && later == nil
	return result
}

// parsed is a result of resp.Parser.Next.
type parsed struct {
	args [][]byte
	size int
	err  error
}

// turn returns with the lock held.
func (s *Session) turn(input []byte, first parsed) (result Result, after engine.TurnResult) {
	e, now := s.dispatcher.engine, time.Now()
	state := s.acquire()
	if state.Busy() && s.client.Parked() && s.client.Woken() && state.Sharing() == nil { // its command goes on after the script
		e.Release()
		state = e.Acquire()
	}
	if state.ScriptsEnded() != s.scriptsEnded { // it may have waited for long
		s.scriptsEnded, now = state.ScriptsEnded(), time.Now()
	}
	turn, began := state.BeginTurn(s.client, now), state.Budget().Began() // which a script's pause would move
	s.link.Attend()
	result.Consumed, result.Next = s.runCommands(state, input, first)
	s.dispatcher.clearArgs(state)
	if s.protocol != nil {
		return s.endProtocolTurn(state, turn)
	}
	sends := s.link.Gathering()
	if sends {
		s.awaitAnswers(state, nil)
		result.Next = s.nextWhileParked(result.Next)
	}
	after = state.EndTurn(turn, result.Consumed)
	if result.Consumed > 0 || !s.trial.due() { // or INFO would count its own bytes only when it has been put off
		s.checkInput(state, len(input)-result.Consumed, result.Next)
	}
	if s.client.Closing() {
		result.Next = Close
	} else if sends && len(input) > 0 && result.Consumed == len(input) && s.link.LeaveUnattended() {
		result.Next = MoreInput
	}
	s.splitFirst = result.Next == MoreInput && !s.client.Parked() && len(input)-result.Consumed >= largeCommand
	s.reviewTrial(state.Budget().LastReading() - began)
	s.noteLoad(state.Budget(), result.Next)
	return result, after
}

func (s *Session) runCommands(state *engine.State, input []byte, first parsed) (consumed int, next Next) {
	d, client, b := s.dispatcher, s.client, state.Budget()
	c, scratch := s.bindContext(), &d.args
	if state.Busy() && d.shared == nil {
		scratch = new([][]byte) // the script's command has the shared one
	}
	s.limits = state.ParserLimits(client)
	switch {
	case client.Closing() || state.Stopping():
	case client.Parked() && client.Woken():
		s.resumeBefore(state, len(input))
		s.afterCommand(state)
	case first.err != nil:
		s.refuseInput(c, first.err)
	case first.size > 0:
		if s.putsOff(state, first) {
			return 0, Yield
		}
		consumed = first.size
		s.runCommand(c, first.args, first.size)
	}

	for prefetched := 0; consumed < len(input) && !client.Parked() && !client.Closing() && !state.Stopping(); {
		if consumed > 0 && (b.Spent() || client.Out.Staged() > maxTurnOutput) {
			return consumed, Yield
		}
		if s.limits.Unauthenticated && s.pauseAnonymous(state) {
			return consumed, s.nextWhileParked(Yield)
		}
		if consumed >= prefetched && s.usesLargeDatabase(state) {
			prefetched = consumed + s.prefetch(state, input[consumed:])
		}
		args, size, err := s.parser.Next(input[consumed:], *scratch, s.limits)
		if err != nil {
			s.refuseInput(c, err)
		}
		if size == 0 {
			break
		}
		if s.putsOff(state, parsed{args: args, size: size}) {
			giveUpArgs(scratch, args, d.argsUsed)
			return consumed, Yield
		}
		consumed += size
		if s.runCommand(c, args, size) && consumed < len(input) {
			if head := headOf(input[consumed-size:consumed], args[0]); head != nil {
				consumed += s.runPublishes(c, head, input[consumed:], args)
			}
		}
		// A command that parks keeps the list.
		if client.Parked() || cap(args) > keptArgs {
			giveUpArgs(scratch, args, d.argsUsed)
		} else {
			*scratch, d.argsUsed = args, max(d.argsUsed, len(args))
		}
	}
	if client.Parked() && state.Stopping() {
		return consumed, Parked // its command will not go on, and closing wakes it
	}
	return consumed, s.nextWhileParked(MoreInput)
}

// giveUpArgs leaves the parser's list to the command in it, and clears what earlier commands left in the places that they used.
func giveUpArgs(scratch *[][]byte, args [][]byte, used int) {
	clear(args[len(args):min(max(used, len(args)), cap(args))])
	*scratch = nil
}

// clearArgs follows a turn, or the arguments would pin its read buffer.
func (d *Dispatcher) clearArgs(state *engine.State) {
	if !state.Busy() || d.shared != nil { // or a script's command is using them
		clear(d.args[:min(d.argsUsed, cap(d.args))])
		d.argsUsed = 0
	}
}

// bindContext points the node's context at this client.
func (s *Session) bindContext() *command.Context {
	c := &s.dispatcher.context
	c.Client, c.Reply = s.client, &s.client.Out.Reply
	return c
}

// runCommand reports what dispatch does.
func (s *Session) runCommand(c *command.Context, args [][]byte, size int) (published bool) {
	if s.link.NoteCommand(size); len(args) > 0 {
		c.Args = args
		s.client.Totals.Command(size)
		c.State.Budget().Charge(size)
		published = s.dispatch(c)
		s.afterCommand(c.State)
	} else if s.client.Replies == engine.SkipNextReply {
		s.client.Replies = engine.RepliesOn // as in Redis, an empty command is the one skipped
	}
	return published
}

func (s *Session) afterCommand(state *engine.State) {
	if state.KeysSettled() && state.ServeKeyWaiters() {
		s.bindContext()
	}
	s.dispatcher.context.Args = nil
	s.limits = state.ParserLimits(s.client)
}

func (s *Session) nextWhileParked(otherwise Next) Next {
	switch client := s.client; {
	case !client.Parked():
		return otherwise
	case !client.Blocked():
		return Yield
	case client.PausesInput():
		return Parked
	}
	return MoreInput
}

// pauseAnonymous reports whether a client without the password has had its share of
// this turn, and parks one that has left earlier output unread.
func (s *Session) pauseAnonymous(state *engine.State) bool {
	out := &s.client.Out
	if out.Pending()-int64(out.Staged()) > maxAnonymousOutput {
		state.Park(s.client, state.OutputRead(s.client), 0)
		return true
	}
	return out.Staged() > maxAnonymousOutput
}

func (s *Session) refuseInput(c *command.Context, err error) {
	if s.link.Gathering() {
		s.awaitAnswers(c.State, &parkedCommand{badInput: err})
		return
	}
	s.client.Out.BeginReply(s.client.Replies != engine.RepliesOn)
	c.Reply.Error("ERR " + err.Error())
	c.CountRejection(nil, c.Reply.LastError())
	s.client.Out.EndReply()
	c.State.Dismiss(s.client, engine.ClosedForProtocol)
}

// checkInput applies the limits on input when the transport is about to read more.
func (s *Session) checkInput(state *engine.State, unparsed int, next Next) {
	state.SetInput(s.client, unparsed, s.parked.bytes(s.client)+s.link.Bytes())
	switch {
	case next != MoreInput || s.client.Closing():
	case s.limits.Unauthenticated && unparsed > maxAnonymousInput:
		state.Dismiss(s.client, engine.ClosedUnauthenticated)
	default:
		state.CheckInputLimit(s.client)
	}
}

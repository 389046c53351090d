package command

import (
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/stats"
)

// A fast command takes time in proportion to its arguments, its reply and its deliveries. A call is heavy, and
// never left to sampling, if they come to heavyBytes, with itemBytes more for each argument and delivery.
const (
	heavyBytes = 64 << 10
	itemBytes  = 128
)

// Run runs a handler as the command that spec describes, with c.Args, and keeps its statistics.
func (c *Context) Run(spec *Spec, handler Handler) {
	if c.State.Stats.Commands.Skip(spec.ID) {
		before := c.progress()
		handler(c)
		if c.Reply.Errors() != before.errors || c.bytesSince(before) >= heavyBytes || c.Client.Parked() {
			c.reviewSkipped(spec, before)
		}
	} else {
		c.runTimed(spec, handler)
	}
	if spec.Flags&(ReadOnly|RunsScript) == ReadOnly && c.Client.Tracking.Wanted() {
		c.trackReads(spec)
	}
}

// trackReads is kept out of Run's frame; see nextTurn.
//
//go:noinline
func (c *Context) trackReads(spec *Spec) {
	for key := range spec.Keys.In(c.Args) {
		c.State.TrackRead(c.Client, key)
	}
}

// Call runs a command from within another, as EXEC does. It becomes part of the
// caller's atomic batch, adds its reply to the caller's, and cannot park.
func (c *Context) Call(spec *Spec, args [][]byte) {
	c.State.Counters.Commands++
	c.RunNested(spec, args, spec.Run)
}

// RunNested is Call with another handler, for a command that total_commands_processed has counted already.
func (c *Context) RunNested(spec *Spec, args [][]byte, handler Handler) {
	outer, before, budget := c.Args, c.progress(), c.State.Budget()
	if c.Args = args; c.inScript {
		budget.Now() // or reviewSkipped would count the script's own time
	}
	c.depth++
	c.Run(spec, handler)
	c.depth--
	budget.Charge(c.bytesSince(before))
	budget.Spent() // for the same reason, as between the commands of a pipeline
	c.Args = outer
	c.Reply.SetErrors(before.errors) // they are not the caller's
}

// CountRejection counts an error that was given in place of running a command. The spec is nil if there is no such command.
func (c *Context) CountRejection(spec *Spec, text string) {
	if spec != nil {
		c.State.Stats.Commands.Of(spec.ID, spec.Name).Rejected++
	}
	c.countError(text)
}

// FailParked ends a parked command with an error, in place of its handler.
func (c *Context) FailParked(spec *Spec, text string) {
	c.Reply.Error(text)
	c.countFailure(spec)
}

// CountStored is for a fast command that may copy or drop stored data, and says how much, so that a large call is timed.
func (c *Context) CountStored(bytes, items int) { c.storedBytes += bytes + items*itemBytes }

// progress is how far the work of commands has come.
type progress struct {
	errors     uint32
	bytes      int // of replies, and of stored data
	deliveries uint64
}

func (c *Context) progress() progress {
	return progress{c.Reply.Errors(), c.Reply.Buffer.Len() + c.storedBytes, c.State.Counters.Delivered}
}

// bytesSince returns the size of the call that has just run.
func (c *Context) bytesSince(before progress) int {
	size := c.Reply.Buffer.Len() + c.storedBytes - before.bytes + (len(c.Args)+int(c.State.Counters.Delivered-before.deliveries))*itemBytes
	for _, arg := range c.Args {
		size += len(arg)
	}
	return size
}

func (c *Context) runTimed(spec *Spec, handler Handler) {
	// The leader does not count what the client's own node runs too, nor what a node asks for itself.
	if client := c.Client; client.IsRemote() && (client.ID == 0 || spec.Flags.Has(ShapesCommands) && !c.inScript) {
		handler(c)
		return
	}
	if spec.Flags.Has(RunsScript) {
		c.show(spec, c.Args) // ahead of its commands
		c.inScript, c.scriptError = true, ""
	}
	before, began := c.progress(), c.State.Budget().Now()
	handler(c)
	c.inScript = c.inScript && !spec.Flags.Has(RunsScript)
	c.account(spec, before, began)
}

// reviewSkipped follows an untimed call that was not ordinary. If it needs a time of its own, that counts from the
// last reading of the clock, which adds no more than the quick calls since.
func (c *Context) reviewSkipped(spec *Spec, before progress) {
	switch {
	case c.bytesSince(before) >= heavyBytes || c.Client.ParkedAgain() && !c.Nested():
		c.State.Stats.Commands.Unskip(spec.ID)
		c.account(spec, before, c.State.Budget().LastReading())
	case c.Reply.Errors() != before.errors:
		c.countFailure(spec)
	}
}

// account follows a run of a handler. A command that parks counts at its first, and its time is that of all its runs.
func (c *Context) account(spec *Spec, before progress, began time.Duration) {
	state, table := c.State, &c.State.Stats
	if state.Counters.Delivered > before.deliveries {
		state.HandOutIfSlow(state.Counters.Delivered - before.deliveries)
	}
	took := state.Budget().Now() - began
	figures := table.Commands.Of(spec.ID, spec.Name)
	figures.Time += took
	if c.Reply.Errors() != before.errors {
		c.countFailure(spec)
	}
	if spec.Flags.Has(Fast) {
		table.Spikes.Note(stats.FastCommand, took)
	} else {
		table.Spikes.Note(stats.SlowCommand, took)
	}
	if !spec.Flags.Has(Fast | Quick) { // a long call of these says nothing of the next
		table.Commands.NoteRun(spec.ID, took, began+took)
	}

	parked := c.Client.ParkedCall()
	if c.Nested() {
		parked = nil // the wait is another command's
	}
	if parked == nil || !parked.Begun {
		if figures.Calls++; !spec.Flags.Has(RunsScript) {
			c.show(spec, c.Args)
		}
	}
	if parked != nil {
		parked.Begun, parked.ID, parked.Took = true, spec.ID, parked.Took+took
		if took = parked.Took; c.Client.ParkedAgain() {
			table.Commands.TimeAlways(spec.ID) // or its next run could be counted as another call
			return
		}
	} else {
		table.Commands.End(spec.ID, took)
	}

	if table.SlowLog.Takes(took) && !spec.Flags.Has(RunsQueue) { // as in Redis, EXEC leaves that to its commands
		table.SlowLog.Add(c.withoutSecrets(spec, c.Args), took, c.Client.Addr(), c.Client.Name)
	}
	switch {
	case !spec.Flags.Has(Fast|Quick) || spec.Flags.Has(ShapesCommands) || state.Monitored():
	case c.bytesSince(before) >= heavyBytes:
		table.Commands.TimeNext(spec.ID)
	default:
		table.Commands.Sample(spec.ID, took)
	}
}

func (c *Context) countFailure(spec *Spec) {
	c.State.Stats.Commands.Of(spec.ID, spec.Name).Failed++
	text := c.Reply.LastError()
	if passedOn := spec.Flags.Has(RunsScript) && c.scriptError != "" && strings.HasPrefix(text, c.scriptError); !passedOn {
		c.countError(text)
	}
}

func (c *Context) countError(text string) {
	if c.State.Stats.Errors.Add(text); c.inScript {
		c.scriptError = text
	}
}

// show gives a call to the monitors unless, as in Redis, it is an operator's.
func (c *Context) show(spec *Spec, args [][]byte) {
	if c.State.Monitored() && !spec.Flags.Has(Admin) {
		c.State.ShowMonitors(c.Client, c.inScript, c.withoutSecrets(spec, args))
	}
}

// ShowForwarded gives the monitors a call that the leader of the shared keys runs, unless that is this node.
func (c *Context) ShowForwarded(spec *Spec, args [][]byte) {
	if c.State.Monitored() && !c.State.LeadsKeys() {
		c.show(spec, args)
	}
}

package sharedkeys

import (
	"math"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

// A batch takes no more commands past either bound.
const (
	maxBatchBytes = 256 << 10
	maxBatchItems = 1024
)

// The memory of a batch stays with its link if it is this small. Otherwise the node keeps it for any link, a few at most.
const (
	keptLinkBytes = 2 << 10
	keptLinkItems = 16
	keptBatches   = 16
)

// batchMemory is what a link needs from its first command until the last answer.
type batchMemory struct {
	items    []item
	commands []byte // of all the items
}

// maxSentName is the most of a client's name that goes with each batch.
const maxSentName = 128

// failedWatch is the epoch of a WATCH that never reached a leader, so that no EXEC runs unwatched after it.
const failedWatch forward.Epoch = math.MaxUint64

// origin is what the links of a node share.
type origin struct {
	context   command.Context // for the commands of a transaction that stay here
	discarded reply.Writer    // the replies of those whose client has gone
	spare     []batchMemory
}

func (o *origin) init(k *Keys) {
	o.context, o.discarded = k.newContext(), reply.NewWriter(nil)
	o.discarded.Stop()
}

// Link is one client's way to the leader. It gathers commands, sends them as a batch, and writes their replies.
// The methods that report on it take a nil Link.
type Link struct {
	keys   *Keys
	client *engine.Client
	conn   *forward.Conn
	closed bool

	watching      bool          // as of the last command that was gathered
	watchedIn     forward.Epoch // as of the last that was answered
	trackingStops uint64

	batchMemory
	state    []byte // as it was last sent
	answered int    // of the items
	queued   int    // the memory of their transactions
	// sealed means that the last item may change what the leader must know of the connection, or may block.
	sealed      bool
	sent        bool
	unattended  bool // the client is being read, and need not be woken
	publishes   bool // what was sent may have messages
	interrupted bool
	ending      engine.Ending // of an interrupted command
	refusal     refusal

	// Of the parked client. The functions are made once.
	wake   func()
	watch  func(wake func()) (cancel func())
	hungUp func() bool // nil until it runs a script
}

// item is one command of a batch.
type item struct {
	step       Step
	muted      bool
	watches    bool
	repeatable bool
	flags      command.Flags // of its commands
	start      int           // in Link.commands
	queue      *multi.Queue  // of a Transaction
}

// Link gives a client its link.
func (k *Keys) Link(c *engine.Client) *Link {
	l := &Link{keys: k, client: c}
	l.conn, c.Link = k.node.Connect(answers{l}), l
	cancel := func() { l.wake = nil }
	l.watch = func(wake func()) func() {
		l.wake = wake
		return cancel
	}
	return l
}

// Gathering reports whether there are commands that Send has yet to send.
func (l *Link) Gathering() bool { return l != nil && len(l.items) > 0 && !l.sent }

// Bytes estimates the memory of the batch, with its copy on the way to the leader.
func (l *Link) Bytes() int {
	if l == nil {
		return 0
	}
	return 2*len(l.commands) + l.queued
}

// Takes reports whether a command may join those that are gathered. If it might have to wait for something else
// first, it may not.
func (l *Link) Takes(step Step) bool {
	s := l.keys.state
	return step != Local && step != Block && !l.sealed && len(l.items) < maxBatchItems && len(l.commands)+l.queued < maxBatchBytes &&
		s.Paused() == engine.NotPaused && !s.PublishersHeld()
}

// Add copies a command into the batch. For a Transaction it takes over the client's queue.
func (l *Link) Add(step Step, spec *command.Spec, args [][]byte, muted bool) {
	if o := &l.keys.origin; l.items == nil && len(o.spare) > 0 && step != Block { // which could keep it for long
		last := len(o.spare) - 1
		l.batchMemory = o.spare[last]
		o.spare = slices.Delete(o.spare, last, last+1)
	}
	it := item{step: step, muted: muted, repeatable: true, start: len(l.commands)}
	header := byte(bit(l.client.Tracking.Opted) * commandOpted)
	switch step {
	case Forward, Block:
		l.commands = appendArgs(append(l.commands, header), args)
		it.flags, it.repeatable, it.watches = spec.Flags, repeatable(spec), spec.Name == "watch"
		l.watching, l.sealed = l.watching || it.watches, step == Block
	case Transaction:
		it.queue, l.client.Multi, l.watching = l.client.Multi, nil, false
		it.flags, l.commands = command.Flags(it.queue.Flags), append(l.commands, header|commandIsTransaction)
		l.addTransaction(&it)
	}
	l.items = append(l.items, it)
}

func (l *Link) addTransaction(it *item) {
	table, count := l.keys.options.Table, 0
	for id, args := range it.queue.All() {
		spec := table.ByID(id)
		if travels(spec, args) {
			count++
		}
		l.sealed = l.sealed || !onLeader(spec, args) && !spec.Flags.Has(command.Publishes)
	}
	l.commands, l.queued = appendCount(l.commands, count), l.queued+it.queue.Bytes()
	for id, args := range it.queue.All() {
		if spec := table.ByID(id); travels(spec, args) {
			l.commands, it.repeatable = appendArgs(l.commands, args), it.repeatable && repeatable(spec)
		}
	}
}

// Send sends the batch, and returns the event for which the client must be parked.
func (l *Link) Send() engine.Event {
	l.sent = true
	l.submit()
	return engine.Answered(l.watch, l.items[0].step == Block)
}

// LeaveUnattended follows Send if the client has no input left. It reports whether the client's goroutine may go
// back to reading, so that the answers cost it no turn. Attend must come before anything else that it does.
func (l *Link) LeaveUnattended() bool {
	l.unattended = l.sent && !l.sealed
	return l.unattended
}

// Attend makes the answers wake the client again, and reports whether they would not have.
func (l *Link) Attend() (wasUnattended bool) {
	if l != nil {
		wasUnattended, l.unattended = l.unattended, false
	}
	return wasUnattended
}

// submit sends the commands that have no answer yet.
func (l *Link) submit() {
	c, rest := l.client, l.items[l.answered:]
	state := connState{
		clientID: c.ID, db: c.DB, version: c.Out.Reply.Version(), noTouch: c.NoTouch,
		tracking: c.Tracking.Mode, noLoop: c.Tracking.NoLoop, trackingStops: l.trackingStops, watchedIn: l.watchedIn,
	}
	state.addr, state.name = c.Addr(), c.Name[:min(len(c.Name), maxSentName)]
	batch := forward.Batch{Commands: l.commands[rest[0].start:], ReadOnly: true, Blocking: rest[0].step == Block}
	var flags command.Flags
	for i := range rest {
		batch.ReadOnly, flags = batch.ReadOnly && rest[i].repeatable, flags|rest[i].flags
	}
	l.describeUser(&state, flags)
	l.state = state.appendTo(l.state[:0])
	batch.State = l.state
	// Only a script can hold up one leader after another. Other commands run, since a client may hang up without
	// waiting for their replies.
	if flags.Has(command.RunsScript) {
		if l.hungUp == nil {
			l.hungUp = c.Conn.HungUp
		}
		batch.Abandoned = l.hungUp
	}
	l.publishes = flags.Has(command.Publishes)
	batch.Publishes = l.publishes
	l.conn.Submit(batch)
}

// finish ends the batch, and lets the client go on.
func (l *Link) finish() {
	for i := range l.items {
		l.items[i].queue.Release()
	}
	clear(l.items)
	l.items, l.commands = l.items[:0], l.commands[:0]
	if cap(l.commands) > keptLinkBytes || cap(l.items) > keptLinkItems {
		if o := &l.keys.origin; len(o.spare) < keptBatches && cap(l.commands) <= keptBuffer {
			o.spare = append(o.spare, l.batchMemory)
		}
		l.batchMemory = batchMemory{}
	}
	l.answered, l.queued, l.sealed, l.sent, l.interrupted = 0, 0, false, false, false
	switch unattended := l.Attend(); {
	case l.wake == nil:
	case unattended && !l.closed:
		l.keys.state.EndUnattended(l.client)
	default:
		l.wake()
	}
}

// Unwatch implements engine.Link. The leader learns of it with the next batch.
func (l *Link) Unwatch() { l.watching, l.watchedIn = false, 0 }

// StopTracking implements engine.Link. The leader learns of it with the next batch.
func (l *Link) StopTracking() { l.trackingStops++ }

// Unblock implements engine.Link. With engine.NotEnded, the command gets no reply. One that the leader has served
// by now gets its reply all the same.
func (l *Link) Unblock(ending engine.Ending) bool {
	if !l.sent || l.interrupted || l.items[0].step != Block {
		return false
	}
	l.interrupted, l.ending = true, ending
	l.conn.Interrupt()
	return true
}

// LeaveOnceBlocked is for a client that has ended its input. It reports whether the leader has yet to say if its
// command blocks. If it does, the client is closed.
func (l *Link) LeaveOnceBlocked() bool { return l.conn.InterruptOnceBlocked() }

// Close implements engine.Link. A batch that has run still ends, so that its messages are published.
func (l *Link) Close() {
	if l.closed = true; l.Gathering() || l.refusal.due {
		l.refusal.due = false
		l.finish()
	}
	l.conn.Close()
}

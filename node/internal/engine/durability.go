package engine

import (
	"context"
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// maxAwaitingBytes is how much may wait for the disk before publishers wait too.
const maxAwaitingBytes = 16 << 20

// durability is the watermark that gates replies and messages.
type durability struct {
	durableUpTo   persist.Position
	awaitingDisk  []atomicBatch // with deferred messages, the oldest first
	awaitingBytes int
	failure       *diskFailure // nil unless one is being dealt with
	recentWrites  recentWrites
	unflushed     bool // this turn has added to the append-only log
}

// Load reads the keys from disk and starts persistence. The lock is free meanwhile,
// and nobody else touches the keys.
func (e *Engine) Load(ctx context.Context, files persist.Files, data func(*keyspace.Store) persist.Dataset) error {
	s := &e.state
	limits := s.Keys.Limits
	// What was legal when it was written loads, whatever the limits are.
	s.Keys.Limits = keyspace.Limits{StringBytes: math.MaxInt64, PatternBytes: math.MaxInt64}
	s.setTime(time.Now())
	s.Keys.SetLoading(true)
	disk, err := persist.Open(ctx, persist.Options{
		Files: files, Settings: s.settings.Persistence, Lock: e, Data: data(s.Keys), Logger: s.options.Logger,
		OnDurable: func(persist.Position) { s.noteDurable() }, OnFailure: s.dropUndurable,
	})
	e.Do(func(s *State) {
		s.Keys.SetLoading(false)
		s.disk, s.Keys.Limits, s.Keys.Stats = disk, limits, keyspace.Stats{}
		if s.noteExcess(); err == nil {
			disk.TimeLogLocked(s.noteDiskTime)
		}
	})
	return err
}

// FlushLog writes what was added to the append-only log, and waits while the disk is far behind.
// It is called without the lock. The turn of an event loop, unless it is nil, does both later.
func (e *Engine) FlushLog(turn *eventloop.Turn) {
	if turn != nil {
		turn.Log = roundLog{e}
		return
	}
	e.state.disk.Flush()
	e.state.disk.AwaitRoom()
}

// roundLog flushes the log once every client that was ready has had its turn.
type roundLog struct{ engine *Engine }

func (l roundLog) Flush() {
	disk := l.engine.state.disk
	if l.engine.messagesAwaitDisk.Load() {
		disk.Flush() // whoever syncs also writes those to their subscribers, who may be many
	} else {
		disk.Commit()
	}
	disk.AwaitRoom()
}

// WriteRefusal returns why the disk takes no writes, or nil.
func (s *State) WriteRefusal() error { return s.disk.RefusalLocked() }

// noteDurable releases the messages that the disk has caught up with. Release does
// the same for replies.
func (s *State) noteDurable() {
	if s.failure != nil && !s.settleFailure() {
		return
	}
	if s.durableUpTo = max(s.durableUpTo, s.disk.DurableLocked()); len(s.awaitingDisk) > 0 {
		s.releaseUpTo(s.durableUpTo)
	}
}

// releaseUpTo sends whole batches in order, and reports whether the budget covered all up to
// a position. The first always goes, so a batch with nothing to wait for leaves in its own hold.
func (s *State) releaseUpTo(position persist.Position) (done bool) {
	for first := true; len(s.awaitingDisk) > 0 && s.awaitingDisk[0].position <= position; first = false {
		if !first && s.putOff() {
			return false
		}
		// The messages of a client with a lost write may announce that write.
		if b, f := s.nextAwaiting(), s.failure; f.lostWriteOf(b.from) && b.position > f.saved {
			f.dropped += len(b.messages)
		} else {
			s.releaseBatch(b)
		}
	}
	return true
}

// repliesUpTo is the position up to which replies may leave. None goes before the messages
// that it answers for, or a subscriber who left after the reply could miss them.
func (s *State) repliesUpTo() persist.Position {
	if len(s.awaitingDisk) > 0 {
		return min(s.durableUpTo, s.awaitingDisk[0].position-1)
	}
	return s.durableUpTo
}

func (s *State) nextAwaiting() atomicBatch {
	b := s.awaitingDisk[0]
	s.awaitingDisk[0] = atomicBatch{}
	s.awaitingDisk, s.awaitingBytes = s.awaitingDisk[1:], s.awaitingBytes-b.bytes
	if b.from != nil {
		w := b.from.writes
		if w.unreleased--; w.unreleased == 0 && w.onReleased != nil {
			w.onReleased()
		}
	}
	return b
}

// HasDeferredMessages reports whether some of the client's messages wait for the disk.
func (c *Client) HasDeferredMessages() bool { return c.writes != nil && c.writes.unreleased > 0 }

// Released is the moment at which none of the client's messages waits for the disk.
func Released(c *Client) Event { return Event{pausesInput: true, watch: c.watchRelease} }

func (c *Client) watchRelease(wake func()) (cancel func()) {
	c.asWriter().onReleased = wake
	return func() { c.writes.onReleased = nil }
}

func (s *State) releaseBatch(b atomicBatch) {
	s.mesh.BeginLocked()
	s.mesh.ReserveLocked(b.bytes)
	for i := range b.messages {
		s.send(&b.messages[i], b.from)
	}
	s.mesh.CommitLocked()
	s.budget.Charge(len(b.messages)*budget.Step + b.bytes)
}

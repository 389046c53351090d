package engine

import (
	"context"
	"math"
	"time"

	"go.uber.org/zap"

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
		s.noteExcess()
	})
	return err
}

// FlushLog writes what was added to the append-only log, and waits while the disk is
// far behind. It is called without the lock.
func (e *Engine) FlushLog() {
	e.state.disk.Flush()
	e.state.disk.AwaitRoom()
}

// WriteRefusal returns why the disk takes no writes, or nil.
func (s *State) WriteRefusal() error { return s.disk.RefusalLocked() }

// noteDurable releases the messages that the disk has caught up with. Release does
// the same for replies.
func (s *State) noteDurable() {
	s.durableUpTo = max(s.durableUpTo, s.disk.DurableLocked())
	for len(s.awaitingDisk) > 0 && s.awaitingDisk[0].position <= s.durableUpTo {
		s.releaseBatch(s.nextAwaiting())
	}
}

func (s *State) nextAwaiting() atomicBatch {
	b := s.awaitingDisk[0]
	s.awaitingDisk[0] = atomicBatch{}
	s.awaitingDisk, s.awaitingBytes = s.awaitingDisk[1:], s.awaitingBytes-b.bytes
	if c := b.from; c != nil {
		if c.unreleased--; c.unreleased == 0 && c.onReleased != nil {
			c.onReleased()
		}
	}
	return b
}

// HasDeferredMessages reports whether some of the client's messages wait for the disk.
func (c *Client) HasDeferredMessages() bool { return c.unreleased > 0 }

// Released is the moment at which none of the client's messages waits for the disk.
func Released(c *Client) Event { return Event{pausesInput: true, watch: c.watchRelease} }

func (c *Client) watchRelease(wake func()) (cancel func()) {
	c.onReleased = wake
	return func() { c.onReleased = nil }
}

func (s *State) releaseBatch(b atomicBatch) {
	s.mesh.BeginLocked()
	s.mesh.ReserveLocked(b.bytes)
	for i := range b.messages {
		s.send(&b.messages[i], b.from)
	}
	s.mesh.CommitLocked()
}

// dropUndurable handles a disk that has failed. Writes that are not durable must not
// be acknowledged, by a reply or by their messages; all else goes on.
func (s *State) dropUndurable(cause error) {
	s.noteDurable()
	dropped := 0
	for len(s.awaitingDisk) > 0 {
		// The messages of a client with a failed write may announce that write.
		if b := s.nextAwaiting(); b.from != nil && b.from.wrote > s.durableUpTo {
			dropped += len(b.messages)
		} else {
			s.releaseBatch(b)
		}
	}
	if dropped > 0 {
		s.options.Logger.Error("dropped the messages of writes that were not saved", zap.Int("messages", dropped), zap.Error(cause))
	}
	for _, c := range s.clients.All() {
		if c.wrote > s.durableUpTo {
			s.Kill(c, ClosedUnsaved)
		}
	}
	s.durableUpTo = s.disk.AppendedLocked()
}

package engine

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// Access says what an atomic batch may do with keys.
type Access uint8

// The kinds of access.
const (
	NoKeys Access = iota
	ReadsKeys
	WritesKeys
	// RunsScript may write keys, and may call PauseScript.
	RunsScript
)

// atomicBatch is work whose writes and messages belong together: an EXEC, a command
// on keys, or a step of expiry. Its writes are one transaction in the append-only
// log, and its messages one record in the replay log.
//
// While the append-only log is on, a batch defers its messages until all that it
// could have read or written is durable. They wait in the engine and not in
// subscribers' outboxes, so that they can be dropped if the write fails, and so
// that other messages for those subscribers need not wait.
type atomicBatch struct {
	access   Access
	defers   bool
	from     *Client          // nil for expiry
	position persist.Position // of the append-only log: at the start, and then at the end

	onlyReads bool             // it is one read, of keys that it names
	lastWrite persist.Position // to those keys

	messages []gossip.Message // deferred
	copies   []byte           // the block that the next message is copied to
	bytes    int              // of the messages
}

// deferredOverhead estimates the memory of a deferred message beyond its bytes.
const deferredOverhead = 64

func (b *atomicBatch) deferMessage(msg gossip.Message, lasting bool) {
	if msg.Channel = b.copyOf(msg.Channel); !lasting {
		msg.Payload = b.copyOf(msg.Payload)
	}
	b.messages = append(b.messages, msg)
	b.bytes += deferredOverhead + len(msg.Channel) + len(msg.Payload)
}

// maxCopyBlock bounds the unused memory of a batch's copies.
const maxCopyBlock = 64 << 10

func (b *atomicBatch) copyOf(data []byte) []byte {
	if cap(b.copies)-len(b.copies) < len(data) {
		b.copies = make([]byte, 0, len(data)+min(128+b.bytes/4, maxCopyBlock))
	}
	b.copies = append(b.copies, data...)
	return b.copies[len(b.copies)-len(data):]
}

// MustDefer reports whether the running client's messages have to wait behind earlier
// messages or its own writes, in which case it may publish only in an atomic batch.
func (s *State) MustDefer() bool {
	return len(s.awaitingDisk) > 0 || s.current != nil && s.current.awaitsDisk(s.durableUpTo)
}

// BeginAtomic starts a batch. EndAtomic must follow in the same hold of the lock.
func (s *State) BeginAtomic(access Access) {
	s.batch = atomicBatch{access: access, from: s.current, position: s.disk.AppendedLocked()}
	s.batch.defers = s.settings.Persistence.AppendOnly && access != NoKeys || access == RunsScript || s.MustDefer()
	// A script that begins during a pause is one that may not write.
	s.Keys.Keep = keyspace.Keep{Expired: access != WritesKeys && s.Paused() != NotPaused, Access: s.current != nil && s.current.NoTouch}
	if s.sharing != nil { // a pause holds back this node's clients, not the cluster's writes
		s.Keys.Keep.Expired = false
		s.batch.defers = s.current != nil && s.current.IsRemote()
	}
	if !s.batch.defers {
		s.mesh.BeginLocked()
	}
}

// ExpectMessages says that the batch is about to publish so many bytes, which saves
// a large one from being copied as it grows.
func (s *State) ExpectMessages(bytes int) {
	if !s.batch.defers {
		s.mesh.ReserveLocked(bytes)
	}
}

// DeferredBytes returns the memory that the batch's messages will take when they leave.
func (s *State) DeferredBytes() int64 { return int64(s.batch.bytes) }

// OnlyRead declares that the batch has done nothing but read keys, and names one of
// them. Its reply then waits for the writes to those keys alone.
func (s *State) OnlyRead(key []byte) {
	if b := &s.batch; s.settings.Persistence.AppendOnly {
		b.onlyReads, b.lastWrite = true, max(b.lastWrite, s.recentWrites.last(key))
	}
}

// EndAtomic ends the batch, and holds back its client's output until it is durable.
func (s *State) EndAtomic() {
	if s.sharing != nil {
		s.endSharedAtomic()
		return
	}
	if s.abandoned {
		s.abandonBatch()
	}
	b := &s.batch
	if s.failure.lostWriteOf(b.from) { // it is about to be closed, and a later write must not hide the lost one
		b.from, b.messages = nil, nil
	}
	if s.Keys.Keep = (keyspace.Keep{}); !b.defers {
		s.mesh.CommitLocked()
	}
	s.disk.EndLocked()
	appended := s.disk.AppendedLocked()
	logged := appended > b.position
	b.position, s.unflushed = appended, s.unflushed || logged

	// A read waits too, or it could show a write that a crash then undoes.
	if c := b.from; c != nil && (b.access != NoKeys || b.defers) {
		if b.onlyReads && len(b.messages) == 0 {
			c.asWriter().awaits = max(c.asWriter().awaits, min(b.lastWrite, appended))
		} else {
			c.asWriter().awaits = appended
		}
		c.Out.Hold(outbox.Gate{Saved: int64(c.asWriter().awaits)})
		if logged && b.access >= WritesKeys {
			c.asWriter().wrote = appended
		}
	}
	if len(b.messages) > 0 {
		s.awaitingDisk, s.awaitingBytes = append(s.awaitingDisk, *b), s.awaitingBytes+b.bytes
		if b.from != nil {
			b.from.asWriter().unreleased++
		}
	}
	s.batch = atomicBatch{}
	s.noteDurable()
}

// endSharedAtomic has nothing to hold back: answers and events wait for the commit elsewhere.
func (s *State) endSharedAtomic() {
	if !s.batch.defers {
		s.mesh.CommitLocked()
	}
	s.batch, s.Keys.Keep = atomicBatch{}, keyspace.Keep{}
	if !s.Busy() { // or the open effects are a script's
		s.sharing.EndAtomic(s.abandoned)
	}
}

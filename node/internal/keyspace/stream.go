package keyspace

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// Stream is a stream as a key's value. Unlike other collections, it keeps its key when it is empty.
type Stream struct {
	memoryUse
	*stream.Stream
}

// NewStream takes over a stream, to be stored by Commit or Restore.
func NewStream(content *stream.Stream) *Stream {
	return &Stream{memoryUse{used: content.Memory()}, content}
}

func (s *Stream) valueType() Type   { return TypeStream }
func (s *Stream) fork() Collection  { return &Stream{s.memoryUse, s.Clone()} }
func (s *Stream) clone() Collection { return NewStream(s.Clone()) }

// Elements yields the IDs of the entries.
func (s *Stream) Elements() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for entry := range s.Range(stream.Everything, false) {
			if !yield(Element{Name: string(entry.ID.Append(nil))}) {
				return
			}
		}
	}
}

// OpenStream is Open for a stream, except that a missing key gives nil. It reports false for another type.
func (db *DB) OpenStream(key []byte, access Access) (s *Stream, fits bool) {
	if s = Open[Stream](db, key, access); s != nil && s.Stream == nil {
		return nil, true
	}
	return s, s != nil
}

// CommitEntries is Commit for a stream that is new, or whose entries have changed.
func (db *DB) CommitEntries(key []byte, s *Stream, event string, effect [][]byte) {
	s.used = s.Memory()
	db.Commit(key, s, Event{Streams, event}, effect)
}

// CommitState completes any other write to a stored stream, as to its groups. As in Redis, that
// neither fails a WATCH nor invalidates cached copies. The event may be "".
func (db *DB) CommitState(key []byte, s *Stream, event string, effect [][]byte) {
	s.used = s.Memory()
	db.count(s.takeGrowth())
	change := Change{DB: db.index, Key: key, Event: event, Effect: effect, EndsWaits: event == GroupDestroyed}
	if event != "" {
		change.Class = Streams
	}
	db.store.announce(change)
}

// GroupDestroyed is the event of XGROUP DESTROY, which the group's blocked readers must learn of.
const GroupDestroyed = "xgroup-destroy"

// isVoid reports whether a collection is one that no key may hold.
func isVoid(collection Collection) bool {
	return collection.Len() == 0 && collection.valueType() != TypeStream
}

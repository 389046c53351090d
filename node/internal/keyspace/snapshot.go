package keyspace

import (
	"bytes"
	"errors"
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
)

// Snapshot is the content of a store at one instant. Any goroutine may read it
// while the store goes on changing, and dropping it frees what it holds.
//
// It includes keys that have expired but are not yet removed, because the
// effects that follow it delete them.
type Snapshot struct {
	keys     [Databases]dense.Table[Value]
	expiring [Databases]int
}

// Record is a whole key. Those from a Snapshot are for reading only, and of
// their Collection only Len and Elements may be called.
type Record struct {
	Key string
	// Deadline is in Unix milliseconds, or NoDeadline.
	Deadline int64
	// Collection is nil for a string, whose content is Bytes.
	Collection Collection
	Bytes      []byte
}

// Type returns the type of the record's value.
func (r Record) Type() Type { return typeOf(r.Collection) }

// Snapshot takes constant time. Later writes copy the few nodes that they
// touch, and leave the originals to the snapshot.
func (s *Store) Snapshot() *Snapshot {
	s.epoch++
	snapshot := new(Snapshot)
	for i, db := range s.databases {
		snapshot.keys[i], snapshot.expiring[i] = db.keys, db.Expiring()
		db.keys = db.keys.Fork()
	}
	return snapshot
}

// Len counts a database's keys.
func (s *Snapshot) Len(db int) int { return s.keys[db].Len() }

// Expiring counts a database's keys that have a deadline.
func (s *Snapshot) Expiring(db int) int { return s.expiring[db] }

// Records yields a database's keys.
func (s *Snapshot) Records(db int) iter.Seq[Record] {
	return each(&s.keys[db], func(entry *dense.Entry[Value]) Record {
		value := &entry.Value
		return Record{entry.Name, value.deadline, value.collection, value.bytes}
	})
}

// ErrDuplicateKey is Restore's error for a key that is there already.
var ErrDuplicateKey = errors.New("the key appears twice in one database")

// Restore adds a whole key to a store that is loading. It takes over the
// record's collection, which the caller has filled starting from a zero List,
// Set, SortedSet or Hash. Like Redis, it skips an empty one.
func (db *DB) Restore(record Record) error {
	key := []byte(record.Key)
	if db.Presence(key) != Absent {
		return ErrDuplicateKey
	}
	value := Value{bytes.Clone(record.Bytes), record.Collection, record.Deadline, db.store.epoch}
	if value.collection != nil {
		if value.collection.Len() == 0 {
			return nil
		}
		value.collection.usage().takeGrowth()
	}
	db.add(key, value)
	return nil
}

package keyspace

import (
	"errors"
	"iter"
)

// Snapshot is the content of a store at one instant. Any goroutine may read it
// while the store goes on changing, and dropping it frees what it holds.
//
// It includes keys that have expired but are not yet removed, because the
// effects that follow it delete them.
type Snapshot struct {
	keys     []keyTable
	expiring []int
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

// Snapshot takes the same time however many keys there are. Later writes copy the few nodes that they
// touch, and leave the originals to the snapshot.
func (s *Store) Snapshot() *Snapshot {
	s.epoch++
	snapshot := &Snapshot{make([]keyTable, len(s.databases)), make([]int, len(s.databases))}
	for i, db := range s.databases {
		snapshot.keys[i], snapshot.expiring[i] = db.keys, db.Expiring()
		db.keys = snapshot.keys[i].fork(s.epoch)
	}
	return snapshot
}

// Databases counts the databases.
func (s *Snapshot) Databases() int { return len(s.keys) }

// Len counts a database's keys.
func (s *Snapshot) Len(db int) int { return s.keys[db].length }

// Expiring counts a database's keys that have a deadline.
func (s *Snapshot) Expiring(db int) int { return s.expiring[db] }

// Records yields a database's keys.
func (s *Snapshot) Records(db int) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for position := range s.Len(db) {
			p, i := s.keys[db].at(position)
			text, collection := p.content(i)
			if !yield(Record{string(p.name(i)), p.slots[i].deadline, collection, text}) {
				return
			}
		}
	}
}

// ErrDuplicateKey is Restore's error for a key that is there already.
var ErrDuplicateKey = errors.New("the key appears twice in one database")

// Restore adds a whole key. It takes over the
// record's collection, which the caller has filled starting from a zero List,
// Set, SortedSet or Hash. Like Redis, it skips an empty one.
func (db *DB) Restore(record Record) error {
	key := []byte(record.Key)
	if db.Presence(key) != Absent {
		return ErrDuplicateKey
	}
	if record.Collection == nil {
		db.addString(key, record.Bytes, record.Deadline)
	} else if !isVoid(record.Collection) {
		db.addCollection(key, record.Collection, record.Deadline)
	}
	return nil
}

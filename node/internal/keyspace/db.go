package keyspace

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
)

// DB is one numbered database. Its methods announce what a command cannot
// foresee: expiries, misses and new keys. The command announces its own write.
type DB struct {
	store     *Store
	index     int
	keys      dense.Table[Value]
	deadlines *btree.BTreeG[deadline] // nil until a key gets one
	memory    int64
}

// Access says why a key is looked up.
type Access bool

const (
	// ForReading counts a hit or a miss, and announces a miss.
	ForReading Access = false
	// ForWriting does neither.
	ForWriting Access = true
)

// Len counts the keys, with those that have expired but are not yet removed.
func (db *DB) Len() int { return db.keys.Len() }

// Lookup returns a key's value, or nil.
func (db *DB) Lookup(key []byte, access Access) *Value {
	if i, found := db.find(key, access); found {
		return &db.keys.At(i).Value
	}
	return nil
}

// Delete removes a key and reports whether it was there.
func (db *DB) Delete(key []byte) bool {
	i, found := db.find(key, ForWriting)
	if found {
		db.remove(i)
	}
	return found
}

// Rename moves a key that exists, with its deadline, to another name.
func (db *DB) Rename(from, to []byte) {
	db.Delete(to)
	i, _ := db.keys.Find(from)
	value := db.keys.At(i).Value
	db.remove(i)
	db.add(to, value)
}

// Keys yields the names of the live keys. The DB must not change meanwhile.
func (db *DB) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for entry := range db.keys.All() {
			if !db.store.hasPassed(entry.Value.deadline) && !yield(entry.Name) {
				return
			}
		}
	}
}

// Scan returns up to count names, which may be of expired keys, and the next cursor.
func (db *DB) Scan(cursor uint64, count int64) ([]string, uint64) {
	return scan(&db.keys, cursor, count, nameOf)
}

// find returns a live key's position, and removes an expired key.
func (db *DB) find(key []byte, access Access) (int, bool) {
	i, found := db.keys.Find(key)
	if found && db.store.hasPassed(db.keys.At(i).Value.deadline) {
		db.expire(i, key)
		found = false
	}
	switch {
	case access == ForWriting:
	case found:
		db.store.Stats.Hits++
	default:
		db.store.Stats.Misses++
		db.announceUnmodified(key, Misses, "keymiss")
	}
	return i, found
}

func (db *DB) add(key []byte, value Value) {
	name := string(key)
	db.keys.Add(name, value)
	db.memory += keyOverhead + int64(len(name)) + value.memory()
	db.reschedule(name, NoDeadline, value.deadline)
	db.announceUnmodified(key, NewKeys, "new")
}

func (db *DB) remove(i int) {
	entry := db.keys.At(i)
	db.memory -= keyOverhead + int64(len(entry.Name)) + entry.Value.memory()
	db.reschedule(entry.Name, entry.Value.deadline, NoDeadline)
	db.keys.Remove(i)
}

func (db *DB) clear() { *db = DB{store: db.store, index: db.index} }

func scan[V, R any](table *dense.Table[V], cursor uint64, count int64, convert func(*dense.Entry[V]) R) ([]R, uint64) {
	start, end := dense.Page(table.Len(), cursor, count)
	page := make([]R, end-start)
	for i := range page {
		page[i] = convert(table.At(start + i))
	}
	return page, uint64(start)
}

func nameOf[V any](entry *dense.Entry[V]) string { return entry.Name }

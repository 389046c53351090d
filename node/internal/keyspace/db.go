package keyspace

import (
	"bytes"
	"iter"
	"math/rand/v2"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
)

// DB is one numbered database. Its methods announce what a command cannot
// foresee: expiries, misses and new keys. The command announces its own write.
type DB struct {
	store     *Store
	index     int
	keys      keyTable
	deadlines ordered.Set[deadline] // nil until a key gets one
	counted   int64                 // its part of the store's memory
}

// Access says why a key is looked up.
type Access uint8

const (
	// ForReading counts a hit or a miss, announces a miss, and counts as a use of the key.
	ForReading Access = iota
	// ForWriting only counts as a use.
	ForWriting
	// ForInspecting is ForReading that is no use of the key, as in TYPE, TTL and EXISTS.
	ForInspecting
	// ForTouching is ForReading that is a use whatever the store is told to Keep.
	ForTouching
	// Quietly does none of these.
	Quietly
)

// Len counts the keys, with those that have expired but are not yet removed.
func (db *DB) Len() int { return db.keys.length }

// Lookup returns a key's value, or nil.
func (db *DB) Lookup(key []byte, access Access) *Value {
	return db.lookup(key, access, new(Value)) // inlined, so that the Value is on the caller's stack
}

func (db *DB) lookup(key []byte, access Access, value *Value) *Value {
	position, found := db.find(key, access)
	if !found {
		return nil
	}
	p, i := db.keys.at(position)
	value.bytes, value.collection = p.content(i)
	value.deadline = p.slots[i].deadline
	return value
}

// MemoryOf estimates the bytes that a key that exists takes, with its value.
func (db *DB) MemoryOf(key []byte) int64 {
	position, _ := db.keys.find(key)
	if db.keys.slot(position).deadline != NoDeadline {
		return db.memoryAt(position) + deadlineOverhead
	}
	return db.memoryAt(position)
}

// Delete removes a key and reports whether it was there.
func (db *DB) Delete(key []byte) bool {
	position, found := db.find(key, Quietly)
	if found {
		db.remove(position)
	}
	return found
}

// Rename moves a key that exists, with its deadline, to another name.
func (db *DB) Rename(from, to []byte) { db.Move(from, db, to) }

// Move is Rename into any database. It replaces what was there, which must be another key.
func (db *DB) Move(from []byte, target *DB, to []byte) {
	target.Delete(to)
	position, _ := db.keys.find(from)
	p, i := db.keys.at(position)
	text, _ := p.content(i)
	b, before := p.box(i), p.slots[i]
	db.remove(position)
	if b == nil {
		position = target.addString(to, text, before.deadline)
	} else {
		position = target.add(to, nil, &box{bytes.Clone(to), b.bytes, b.collection, hashName(to), b.epoch}, before.deadline)
	}
	target.keys.slot(position).access = before.access
}

// Copy is Move that leaves the original. It takes time in proportion to the value.
func (db *DB) Copy(from []byte, target *DB, to []byte) {
	target.Delete(to)
	if value := db.Lookup(from, Quietly); value.collection == nil {
		target.addString(to, value.bytes, value.deadline)
	} else {
		target.addCollection(to, value.collection.clone(), value.deadline)
	}
}

// RandomKey returns the name of a live key, for reading. It removes the expired keys that it meets.
func (db *DB) RandomKey() (key []byte, found bool) {
	for tries := 1; db.Len() > 0; tries++ {
		key = db.keys.name(rand.IntN(db.Len()))
		// Keys that are kept may all have expired. Redis then names one of them too.
		if _, found = db.find(key, Quietly); found || db.store.Keep.Expired && tries == 100 {
			return key, true
		}
	}
	return nil, false
}

// Keys yields the names of the live keys, for reading. The DB must not change while they are in use.
func (db *DB) Keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for position := range db.Len() {
			if p, i := db.keys.at(position); !db.store.hasPassed(p.slots[i].deadline) && !yield(p.name(i)) {
				return
			}
		}
	}
}

// Scan returns up to count names, which may be of expired keys, and the next cursor.
func (db *DB) Scan(cursor uint64, count int64) ([]string, uint64) {
	start, end := dense.Page(db.Len(), cursor, count)
	names := make([]string, end-start)
	for i := range names {
		names[i] = string(db.keys.name(start + i))
	}
	return names, uint64(start)
}

// find returns a live key's position, and removes an expired key.
func (db *DB) find(key []byte, access Access) (int, bool) {
	position, found := db.keys.find(key)
	if found {
		if s := db.keys.slot(position); db.store.hasPassed(s.deadline) {
			if found = false; !db.store.Keep.Expired {
				db.expire(position)
			}
		} else if (access == ForReading || access == ForWriting) && !db.store.Keep.Access || access == ForTouching {
			db.store.touch(&s.access)
		}
	}
	switch {
	case access == ForWriting || access == Quietly:
	case found:
		db.store.Stats.Hits++
	default:
		db.store.Stats.Misses++
		db.announceUnmodified(key, Misses, "keymiss")
	}
	return position, found
}

// add stores a key that is missing: the box if there is one, and otherwise the string.
func (db *DB) add(key, text []byte, b *box, deadline int64) (position int) {
	position = db.keys.add(key, text, b)
	s := db.keys.slot(position)
	s.deadline, s.access = deadline, db.store.recordAccess(0, newFrequency)
	db.count(db.memoryAt(position))
	db.reschedule(position, NoDeadline, deadline)
	db.announceUnmodified(key, NewKeys, "new")
	return position
}

// put replaces the content of a key, as add would store it.
func (db *DB) put(position int, key, text []byte, b *box) {
	db.count(-db.memoryAt(position))
	db.keys.put(position, key, text, b)
	db.count(db.memoryAt(position))
}

func (db *DB) remove(position int) {
	db.count(-db.memoryAt(position))
	db.reschedule(position, db.keys.slot(position).deadline, NoDeadline)
	if last := db.Len() - 1; last != position {
		at := db.keys.slot(last).deadline
		db.reschedule(last, at, NoDeadline)
		db.reschedule(position, NoDeadline, at)
	}
	db.keys.remove(position)
}

// drop removes a key that no command has asked to remove, and announces it.
func (db *DB) drop(position int, event Event) {
	key := db.keys.name(position)
	db.remove(position)
	db.Announce(key, event, append(effectOf("DEL"), key))
}

func (db *DB) memoryAt(position int) int64 {
	p, i := db.keys.at(position)
	return p.memory(i)
}

// count adds to the estimate of memory.
func (db *DB) count(bytes int64) {
	db.counted += bytes
	db.store.memory += bytes
}

func (db *DB) clear() {
	db.count(-db.counted)
	*db = DB{store: db.store, index: db.index, keys: keyTable{epoch: db.keys.epoch}}
}

func scan[V, R any](table *dense.Table[V], cursor uint64, count int64, convert func(*dense.Entry[V]) R) ([]R, uint64) {
	start, end := dense.Page(table.Len(), cursor, count)
	page := make([]R, end-start)
	for i := range page {
		page[i] = convert(table.At(start + i))
	}
	return page, uint64(start)
}

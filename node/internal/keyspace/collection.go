package keyspace

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
)

// Collection is a *List, *Set, *SortedSet, *Hash or *Stream.
type Collection interface {
	// Len counts the elements.
	Len() int
	// Elements yields them all. The collection must not change meanwhile.
	Elements() iter.Seq[Element]

	valueType() Type
	usage() *memoryUse
	// fork returns a successor to write to. The receiver's Len and Elements
	// stay as they are, and nothing else of it may be used again.
	fork() Collection
	// clone returns a copy that shares nothing that is written, and is not yet counted.
	clone() Collection
}

// Element is one element of a collection of any type.
type Element struct {
	// Name is a list's item, a member of a set or sorted set, or a hash's field.
	Name string
	// Value is a hash field's value.
	Value string
	// Score is a sorted set member's score.
	Score float64
}

// Pointer constrains a type parameter to the pointer to one kind of collection.
type Pointer[C any] interface {
	*C
	Collection
}

// memoryUse tracks a collection's memory.
type memoryUse struct {
	used    int64 // by the elements
	counted int64 // in the database's total; 0 until the collection is stored
}

func (a *memoryUse) usage() *memoryUse { return a }

// takeGrowth returns the growth since the last call.
func (a *memoryUse) takeGrowth() int64 {
	growth := collectionOverhead + a.used - a.counted
	a.counted += growth
	return growth
}

// Open returns the collection under a key, an empty one if the key is missing,
// and nil if it holds another type. Only a collection that was opened
// ForWriting may be changed, and Commit must follow if it was.
func Open[C any, P Pointer[C]](db *DB, key []byte, access Access) P {
	position, found := db.find(key, access)
	if !found {
		return new(C)
	}
	p, i := db.keys.at(position)
	b := p.box(i)
	if b == nil {
		return nil
	}
	collection, fits := b.collection.(P)
	if fits && access == ForWriting && b.epoch != db.keys.epoch {
		collection = collection.fork().(P)
		db.keys.put(position, key, nil, &box{b.name, nil, collection, b.hash, db.keys.epoch})
	}
	return collection
}

// Commit completes and announces a write to an opened collection. It creates
// the key for a new collection, and deletes the key of an empty one.
func (db *DB) Commit(key []byte, collection Collection, event Event, effect [][]byte) {
	if use := collection.usage(); use.counted == 0 {
		db.addCollection(key, collection, NoDeadline)
	} else {
		db.count(use.takeGrowth())
	}
	db.Announce(key, event, effect)
	if isVoid(collection) {
		db.Delete(key)
		db.Announce(key, Deleted, nil)
	}
}

// Overwrite is Commit for a new collection, which takes the place of any value and deadline
// that the key has. An empty one only removes the key.
func (db *DB) Overwrite(key []byte, collection Collection, event Event, effect [][]byte) {
	if collection.Len() == 0 {
		// As in Redis, a key that is past its deadline counts as deleted here, not as expired.
		if position, found := db.keys.find(key); found {
			db.remove(position)
			db.Announce(key, Deleted, effect)
		}
		return
	}
	if position, found := db.find(key, ForWriting); found {
		collection.usage().takeGrowth()
		db.put(position, key, nil, db.keys.newBox(key, nil, collection))
		db.setDeadline(position, NoDeadline)
	} else {
		db.addCollection(key, collection, NoDeadline)
	}
	db.Announce(key, event, effect)
}

func (db *DB) addCollection(key []byte, collection Collection, deadline int64) {
	collection.usage().takeGrowth()
	db.add(key, nil, db.keys.newBox(key, nil, collection), deadline)
}

func each[V, R any](table *dense.Table[V], convert func(*dense.Entry[V]) R) iter.Seq[R] {
	return func(yield func(R) bool) {
		for entry := range table.All() {
			if !yield(convert(entry)) {
				return
			}
		}
	}
}

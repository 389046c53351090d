// Package tracking remembers which clients may have cached which keys, for
// CLIENT TRACKING. Like Redis's, its table ignores the database. It runs under
// the engine's lock.
package tracking

import "github.com/grapevine-pubsub/grapevine/internal/shrinking"

// overhead estimates what a remembered read costs beyond the key's name.
const overhead = 256

// Table maps keys to the clients that have read them since they last changed.
type Table[Client comparable] struct {
	// invalidate tells a client to drop a key.
	invalidate func(c Client, key string)
	readers    shrinking.Map[string, map[Client]struct{}]
	clients    shrinking.Map[Client, *reads]
	bytes      int64
	reads      int
}

// reads is the keys that one client has read.
type reads struct {
	keys  shrinking.Map[string, struct{}]
	bytes int64
}

// New returns an empty table that calls invalidate for each key a client must drop.
func New[Client comparable](invalidate func(c Client, key string)) *Table[Client] {
	return &Table[Client]{invalidate: invalidate}
}

// Keys returns the number of keys in the table.
func (t *Table[Client]) Keys() int { return t.readers.Len() }

// Reads counts the pairs of a key and a client that has read it.
func (t *Table[Client]) Reads() int { return t.reads }

// Bytes estimates the memory of the table.
func (t *Table[Client]) Bytes() int64 { return t.bytes }

// BytesOf returns one client's part of Bytes.
func (t *Table[Client]) BytesOf(c Client) int64 {
	if r, tracks := t.clients.Get(c); tracks {
		return r.bytes
	}
	return 0
}

// Start begins to track for a client, if it has not already.
func (t *Table[Client]) Start(c Client) {
	if _, tracks := t.clients.Get(c); !tracks {
		t.clients.Put(c, new(reads))
	}
}

// ForgetOne forgets one of a client's keys. If there is none it forgets the client, and reports false.
func (t *Table[Client]) ForgetOne(c Client) bool {
	r, tracks := t.clients.Get(c)
	if !tracks {
		return false
	}
	for key := range r.keys.All() {
		t.forget(r, key)
		readers, _ := t.readers.Get(key)
		if delete(readers, c); len(readers) == 0 {
			t.readers.Delete(key)
		}
		return true
	}
	t.clients.Delete(c)
	return false
}

func (t *Table[Client]) forget(r *reads, key string) {
	r.keys.Delete(key)
	t.reads--
	t.count(r, -len(key)-overhead)
}

func (t *Table[Client]) count(r *reads, bytes int) {
	r.bytes += int64(bytes)
	t.bytes += int64(bytes)
}

// Remember notes that a tracking client has read a key.
func (t *Table[Client]) Remember(c Client, key []byte) {
	r, _ := t.clients.Get(c)
	if _, known := shrinking.GetBytes(&r.keys, key); known {
		return
	}
	name := string(key)
	readers, found := t.readers.Get(name)
	if !found {
		readers = map[Client]struct{}{}
		t.readers.Put(name, readers)
	}
	readers[c] = struct{}{}
	r.keys.Put(name, struct{}{})
	t.reads++
	t.count(r, len(name)+overhead)
}

// Changed invalidates a key for its readers, except one.
func (t *Table[Client]) Changed(key []byte, except Client) {
	if _, read := shrinking.GetBytes(&t.readers, key); read {
		t.drop(string(key), except)
	}
}

// DropAny invalidates an arbitrary key, to make room.
func (t *Table[Client]) DropAny() {
	var nobody Client
	for key := range t.readers.All() {
		t.drop(key, nobody)
		return
	}
}

func (t *Table[Client]) drop(key string, except Client) {
	readers, _ := t.readers.Get(key)
	for c := range readers {
		r, _ := t.clients.Get(c)
		if t.forget(r, key); c != except {
			t.invalidate(c, key)
		}
	}
	t.readers.Delete(key)
}

// Clear empties the table, and calls each for every tracking client.
func (t *Table[Client]) Clear(each func(Client)) {
	t.readers, t.bytes, t.reads = shrinking.Map[string, map[Client]struct{}]{}, 0, 0
	for c, r := range t.clients.All() {
		*r = reads{}
		each(c)
	}
}

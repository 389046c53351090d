// Package tracking remembers which clients may have cached which keys, for
// CLIENT TRACKING. Like Redis's, its table ignores the database. It runs under
// the node's lock.
package tracking

// Table maps keys to the clients that have read them since they last changed.
type Table[Client comparable] struct {
	// invalidate tells a client to drop a key.
	invalidate func(c Client, key string)
	readers    map[string]map[Client]struct{}
	read       map[Client]map[string]struct{} // has an entry for every tracking client
}

// New returns an empty table that calls invalidate for each key a client must drop.
func New[Client comparable](invalidate func(c Client, key string)) *Table[Client] {
	return &Table[Client]{
		invalidate: invalidate,
		readers:    map[string]map[Client]struct{}{},
		read:       map[Client]map[string]struct{}{},
	}
}

// Keys returns the number of keys in the table.
func (t *Table[Client]) Keys() int { return len(t.readers) }

// Clients returns the number of tracking clients.
func (t *Table[Client]) Clients() int { return len(t.read) }

// Start begins to track for a client, if it has not already.
func (t *Table[Client]) Start(c Client) {
	if t.read[c] == nil {
		t.read[c] = map[string]struct{}{}
	}
}

// Stop forgets a client.
func (t *Table[Client]) Stop(c Client) {
	for key := range t.read[c] {
		if delete(t.readers[key], c); len(t.readers[key]) == 0 {
			delete(t.readers, key)
		}
	}
	delete(t.read, c)
}

// Remember notes that a tracking client has read a key.
func (t *Table[Client]) Remember(c Client, key []byte) {
	if _, known := t.read[c][string(key)]; known {
		return
	}
	name := string(key)
	if t.readers[name] == nil {
		t.readers[name] = map[Client]struct{}{}
	}
	t.readers[name][c], t.read[c][name] = struct{}{}, struct{}{}
}

// Changed invalidates a key for its readers, except one.
func (t *Table[Client]) Changed(key []byte, except Client) {
	if t.readers[string(key)] != nil {
		t.drop(string(key), except)
	}
}

// Shrink invalidates arbitrary keys until at most limit remain.
func (t *Table[Client]) Shrink(limit int) {
	var nobody Client
	for key := range t.readers {
		if len(t.readers) <= limit {
			return
		}
		t.drop(key, nobody)
	}
}

func (t *Table[Client]) drop(key string, except Client) {
	for c := range t.readers[key] {
		if delete(t.read[c], key); c != except {
			t.invalidate(c, key)
		}
	}
	delete(t.readers, key)
}

// Clear empties the table, and calls each for every tracking client.
func (t *Table[Client]) Clear(each func(Client)) {
	t.readers = map[string]map[Client]struct{}{}
	for c := range t.read {
		t.read[c] = map[string]struct{}{}
		each(c)
	}
}

// Package keyspace holds a node's keys: their values, their expiry, the hook
// that reports changes, and snapshots.
//
// Nothing here locks. One goroutine at a time uses a Store and all that it
// hands out; only a Snapshot may be read alongside. Byte slices that are passed
// in are copied where they are kept.
package keyspace

// DefaultDatabases is the number of databases in a store from New.
const DefaultDatabases = 16

// Store is the set of all databases.
type Store struct {
	// Limits may be changed between commands.
	Limits Limits
	// Eviction may be changed between commands.
	Eviction Eviction
	// Keep may be changed between commands.
	Keep Keep
	// Stats may be read and reset between commands.
	Stats Stats
	// CursorTag, unless 0, marks the cursors of scans as made for this store's order of keys.
	CursorTag uint32

	databases    []*DB
	memory       int64
	hook         func(*Change)
	change       Change // what the hook is given
	now          int64
	loading      bool
	epoch        uint32 // the number of snapshots taken
	nextToExpire int    // the database in which ExpireDue goes on
	prefetched   uint32 // never read
	evictor
}

// Keep says what a lookup leaves as it is.
type Keep struct {
	// Expired keys count as missing and are not removed. Nothing may be written meanwhile.
	Expired bool
	// Access is the record of a key's use, which then only ForTouching changes.
	Access bool
}

// Limits bound what commands accept.
type Limits struct {
	// StringBytes is the size past which a string cannot grow: proto-max-bulk-len.
	StringBytes int64
	// PatternBytes is the size of the longest pattern in KEYS and the scans.
	PatternBytes int64
}

// Stats are the counters that INFO shows as keyspace_hits, keyspace_misses, expired_keys and evicted_keys.
type Stats struct{ Hits, Misses, Expired, Evicted int64 }

// New returns an empty store with the default limits. The hook, which may be
// nil, is called with every Change as it happens. It must not write to the store.
func New(hook func(*Change)) *Store { return NewWithDatabases(DefaultDatabases, hook) }

// NewWithDatabases is New with any number of databases.
func NewWithDatabases(databases int, hook func(*Change)) *Store {
	s := &Store{databases: make([]*DB, databases), hook: hook, Limits: Limits{StringBytes: 32 << 20, PatternBytes: 512}}
	for i := range s.databases {
		s.databases[i] = &DB{store: s, index: i}
	}
	return s
}

// SetTime sets the clock, in Unix milliseconds. The store has no other, so no
// key expires between two calls.
func (s *Store) SetTime(now int64) { s.now = now }

// Now returns the time that was set last.
func (s *Store) Now() int64 { return s.now }

// SetLoading starts or ends the mode for replaying a log. In it the hook is
// not called and no key expires, because the log itself says when each one did.
func (s *Store) SetLoading(loading bool) { s.loading = loading }

// Loading reports whether a log is being replayed.
func (s *Store) Loading() bool { return s.loading }

// Databases counts the databases.
func (s *Store) Databases() int { return len(s.databases) }

// DB returns the database that has this index until the next Swap.
func (s *Store) DB(index int) *DB { return s.databases[index] }

// Memory estimates the bytes that keys and values take, in constant time.
func (s *Store) Memory() int64 { return s.memory }

// Adopt replaces the keys with those of a store with as many databases, which must not be used again.
// It takes no time in proportion to either's keys, and does not call the hook.
func (s *Store) Adopt(other *Store) {
	s.databases, s.memory, s.epoch, s.evictor = other.databases, other.memory, other.epoch, evictor{}
	for _, db := range s.databases {
		db.store = s
	}
}

// Flush empties one database.
func (s *Store) Flush(index int) {
	s.announce(Change{Kind: FlushDB, DB: index, Modified: true, Effect: effectOf("FLUSHDB")})
	s.databases[index].clear()
}

// FlushAll empties every database.
func (s *Store) FlushAll() {
	s.announce(Change{Kind: FlushAll, Modified: true, Effect: effectOf("FLUSHALL")})
	for _, db := range s.databases {
		db.clear()
	}
}

// Swap exchanges the contents of two databases.
func (s *Store) Swap(a, b int) {
	if a == b {
		return
	}
	s.announce(Change{Kind: SwapDB, DB: a, OtherDB: b, Modified: true, Effect: effectOf("SWAPDB", a, b)})
	s.databases[a], s.databases[b] = s.databases[b], s.databases[a]
	s.databases[a].index, s.databases[b].index = a, b
}

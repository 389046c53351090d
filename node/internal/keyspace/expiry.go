package keyspace

import "github.com/tidwall/btree"

// A deadline is a positive time in Unix milliseconds, or one of these.
const (
	// NoDeadline is the deadline of a key that does not expire.
	NoDeadline int64 = 0
	// KeepDeadline makes SetString leave the deadline as it is.
	KeepDeadline int64 = -1
)

// Presence is the state of a key, as WATCH needs to know it.
type Presence uint8

const (
	// Absent is a key that the database does not hold.
	Absent Presence = iota
	// Live is a key that commands can see.
	Live
	// Expired is a key that is past its deadline but not yet removed.
	Expired
)

type deadline struct {
	at  int64
	key string
}

func (a deadline) before(b deadline) bool { return a.at < b.at || a.at == b.at && a.key < b.key }

// Presence looks at a key with no side effect, so the hook may call it.
func (db *DB) Presence(key []byte) Presence {
	i, found := db.keys.Find(key)
	switch {
	case !found:
		return Absent
	case db.store.hasPassed(db.keys.At(i).Value.deadline):
		return Expired
	}
	return Live
}

// Expiring counts the keys that have a deadline.
func (db *DB) Expiring() int {
	if db.deadlines == nil {
		return 0
	}
	return db.deadlines.Len()
}

// SetDeadline changes the deadline of a key that exists.
func (db *DB) SetDeadline(key []byte, at int64) {
	i, _ := db.keys.Find(key)
	db.setDeadline(i, at)
}

// expiryNameBytes is the length of name that costs as much to expire as one more key.
const expiryNameBytes = 1 << 10

// ExpireDue removes at most limit expired keys, fewer if their names are long, and
// reports whether more are due.
func (s *Store) ExpireDue(limit int) (more bool) {
	for range Databases {
		db := s.databases[s.nextToExpire]
		// The next call starts at the next database, so that a busy one cannot use up every step.
		s.nextToExpire = (s.nextToExpire + 1) % Databases
		for db.Expiring() > 0 {
			first, _ := db.deadlines.Min()
			if !s.hasPassed(first.at) {
				break
			}
			if limit <= 0 {
				return true
			}
			limit -= 1 + len(first.key)/expiryNameBytes
			db.find([]byte(first.key), ForWriting)
		}
	}
	return false
}

func (s *Store) hasPassed(at int64) bool { return at != NoDeadline && s.now > at && !s.loading }

func (db *DB) expire(i int, key []byte) {
	db.remove(i)
	db.store.Stats.Expired++
	db.Announce(key, Event{Expiries, "expired"}, append(effectOf("DEL"), key))
}

func (db *DB) setDeadline(i int, at int64) {
	entry := db.keys.At(i)
	db.reschedule(entry.Name, entry.Value.deadline, at)
	db.keys.Edit(i).deadline = at
}

func (db *DB) reschedule(key string, from, to int64) {
	if from != NoDeadline {
		db.deadlines.Delete(deadline{from, key})
		db.memory -= deadlineOverhead
	}
	if to != NoDeadline {
		if db.deadlines == nil {
			db.deadlines = btree.NewBTreeGOptions(deadline.before, btree.Options{NoLocks: true})
		}
		db.deadlines.Set(deadline{to, key})
		db.memory += deadlineOverhead
	}
}

package keyspace

import "github.com/grapevine-pubsub/grapevine/internal/ordered"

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
	at       int64
	position int
}

func (a deadline) before(b deadline) bool {
	return a.at < b.at || a.at == b.at && a.position < b.position
}

// Presence looks at a key with no side effect, so the hook may call it.
func (db *DB) Presence(key []byte) Presence {
	position, found := db.keys.find(key)
	switch {
	case !found:
		return Absent
	case db.store.hasPassed(db.keys.slot(position).deadline):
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
	position, _ := db.keys.find(key)
	db.setDeadline(position, at)
}

// expiryNameBytes is the length of name that costs as much to expire as one more key.
const expiryNameBytes = 1 << 10

// ExpireDue removes at most limit expired keys, fewer if their names are long, and
// reports whether more are due.
func (s *Store) ExpireDue(limit int) (more bool) {
	for range s.databases {
		db := s.databases[s.nextToExpire]
		// The next call starts at the next database, so that a busy one cannot use up every step.
		s.nextToExpire = (s.nextToExpire + 1) % len(s.databases)
		for db.Expiring() > 0 {
			first, _ := db.deadlines.Min()
			if !s.hasPassed(first.at) {
				break
			}
			if limit <= 0 {
				return true
			}
			limit -= 1 + len(db.keys.name(first.position))/expiryNameBytes
			db.expire(first.position)
		}
	}
	return false
}

func (s *Store) hasPassed(at int64) bool { return at != NoDeadline && s.now > at && !s.loading }

func (db *DB) expire(position int) {
	db.store.Stats.Expired++
	db.drop(position, Event{Expiries, "expired"})
}

func (db *DB) setDeadline(position int, at int64) {
	if before := db.keys.slot(position).deadline; at != before {
		db.reschedule(position, before, at)
		p, i := db.keys.edit(position)
		p.slots[i].deadline = at
	}
}

func (db *DB) reschedule(position int, from, to int64) {
	if from != NoDeadline {
		db.deadlines.Delete(deadline{from, position})
		db.count(-deadlineOverhead)
	}
	if to != NoDeadline {
		if db.deadlines == nil {
			db.deadlines = ordered.New(deadline.before)
		}
		db.deadlines.Set(deadline{to, position})
		db.count(deadlineOverhead)
	}
}

package keyspace

import "strconv"

// Kind says what a Change is about.
type Kind uint8

// A change to one key is announced after it is made. The other kinds are
// announced before, so that the hook can still ask DB.Presence which watched
// keys they touch.
const (
	// OneKey concerns Key in DB.
	OneKey Kind = iota
	// FlushDB is about to empty DB.
	FlushDB
	// FlushAll is about to empty every database.
	FlushAll
	// SwapDB is about to exchange DB and OtherDB, which differ.
	SwapDB
)

// Change is what the hook is given. It and its slices live until the hook returns.
type Change struct {
	Kind Kind
	// Modified is set where Redis would make a WATCH fail and invalidate cached
	// copies. It is clear for the events "new" and "keymiss".
	Modified bool
	// EndsWaits marks a change that is not Modified, and still concerns the clients that wait for the key.
	EndsWaits bool
	// Class and Event name the keyspace notification. Only OneKey has one.
	Class   Class
	Event   string
	DB      int
	OtherDB int
	Key     []byte
	// Effect is a command that repeats the write when it is run in DB, at any
	// later time, by Redis or by a store that is loading. Of the changes that
	// one write makes, exactly one has it, except that a consumer of a stream may need several.
	// An expiry is a write of its own, and
	// may come in the middle of any command.
	Effect [][]byte
}

// Event is a keyspace notification's class and name.
type Event struct {
	Class Class
	Name  string
}

// Deleted is the event of a key that a command has removed.
var Deleted = Event{Generic, "del"}

// Announce tells the hook that a command has modified a key.
func (db *DB) Announce(key []byte, event Event, effect [][]byte) {
	// Every write comes through here, so the change is made in place.
	c := &db.store.change
	c.DB, c.Key, c.Class, c.Event, c.Modified, c.Effect = db.index, key, event.Class, event.Name, true, effect
	db.store.callHook()
}

// Log gives the hook the effect of a command that read a key here, and modified one that may be in another database.
func (db *DB) Log(key []byte, effect [][]byte) {
	db.store.announce(Change{DB: db.index, Key: key, Effect: effect})
}

// announceUnmodified tells the hook of an event that modifies nothing by itself.
func (db *DB) announceUnmodified(key []byte, class Class, event string) {
	db.store.announce(Change{DB: db.index, Key: key, Class: class, Event: event})
}

func (s *Store) announce(change Change) {
	s.change = change
	s.callHook()
}

func (s *Store) callHook() {
	if s.hook != nil && !s.loading {
		s.hook(&s.change)
	}
	s.change = Change{}
}

func effectOf(name string, numbers ...int) [][]byte {
	effect := [][]byte{[]byte(name)}
	for _, n := range numbers {
		effect = append(effect, []byte(strconv.Itoa(n)))
	}
	return effect
}

package engine

import (
	"container/list"
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// KeyChange is any change to one of these keys in the client's database, expiry and
// FLUSHDB included. Its waiters run in the order in which they came, right after the
// command or transaction that made the change and before any other.
func KeyChange(keys ...[]byte) Event { return Event{keys: keys} }

// KeyChangeOrRemoval is KeyChange for a command that has to answer when one of its keys is missing.
func KeyChangeOrRemoval(keys ...[]byte) Event { return Event{keys: keys, removal: true} }

// keyWaiters is the clients that are parked for a KeyChange.
type keyWaiters struct {
	queues  []shrinking.Map[string, *keyQueue] // one for each database
	changed []*keyQueue                        // those whose waiters are due to run
}

type keyQueue struct {
	db      int
	key     string
	clients list.List // of *Client, the oldest first
	changed bool
	removal bool // one of them has waited for a KeyChangeOrRemoval
}

// keyPlace is a client's place in one queue. The element is nil where it named a key twice.
type keyPlace struct {
	queue   *keyQueue
	element *list.Element
}

// move makes a parked client wait for these keys alone. If it did already, it keeps its places.
func (w *keyWaiters) move(c *Client, keys [][]byte) {
	p := c.parked
	if slices.EqualFunc(p.places, keys, func(place keyPlace, key []byte) bool { return place.queue.key == string(key) }) {
		return
	}
	for _, place := range p.places {
		if q := place.queue; place.element != nil {
			if q.clients.Remove(place.element); q.clients.Len() == 0 {
				w.queues[q.db].Delete(q.key)
			}
		}
	}
	p.places = nil
	for _, key := range keys {
		q, found := shrinking.GetBytes(&w.queues[c.DB], key)
		if !found {
			q = &keyQueue{db: c.DB, key: string(key)}
			w.queues[c.DB].Put(q.key, q)
		}
		q.removal = q.removal || p.event.removal
		place := keyPlace{queue: q}
		if last := q.clients.Back(); last == nil || last.Value != c {
			place.element = q.clients.PushBack(c)
		}
		p.places = append(p.places, place)
	}
}

// note takes in a modification of the keyspace.
func (w *keyWaiters) note(change *keyspace.Change) {
	if change.Kind == keyspace.OneKey {
		if q, found := shrinking.GetBytes(&w.queues[change.DB], change.Key); found {
			w.markChanged(q)
		}
		return
	}
	for db := range w.queues {
		if db == change.DB || change.Kind == keyspace.FlushAll || change.Kind == keyspace.SwapDB && db == change.OtherDB {
			for _, q := range w.queues[db].All() {
				w.markChanged(q)
			}
		}
	}
}

func (w *keyWaiters) markChanged(q *keyQueue) {
	if !q.changed {
		q.changed, w.changed = true, append(w.changed, q)
	}
}

// ServeKeyWaiters runs the commands that wait for keys which have changed. It is
// called after each command, and ignores the budget as Redis does: a client that
// came later must not get there first.
func (s *State) ServeKeyWaiters() (served bool) {
	if served = len(s.keyWaiters.changed) > 0; served {
		s.serveKeyWaiters()
	}
	return served
}

func (s *State) serveKeyWaiters() {
	w, running := &s.keyWaiters, s.current
	// A waiter's own write may lengthen the list.
	for i := 0; i < len(w.changed); i++ {
		w.changed[i].changed = false
		s.serveQueue(w.changed[i])
	}
	clear(w.changed)
	w.changed, s.current = w.changed[:0], running
}

// serveQueue stops at a waiter that parks again while the key is missing, so one
// push costs the same however many wait to pop.
func (s *State) serveQueue(q *keyQueue) {
	for element := q.clients.Front(); element != nil && !s.stopping; {
		c, next := element.Value.(*Client), element.Next()
		s.current = c
		c.resumer.Resume(s)
		if c.parked == nil || c.parked.woken {
			c.Conn.Wake() // for the commands behind this one
		}
		if c.parked != nil && !q.removal && s.Keys.DB(q.db).Presence([]byte(q.key)) != keyspace.Live {
			return
		}
		if element = next; next != nil && next.Value.(*Client).parked == nil {
			element = q.clients.Front() // the command closed that client
		}
	}
}

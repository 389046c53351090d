package engine

import (
	"bytes"
	"container/list"
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// KeyChange is a change after which one of these keys, in the client's database, holds a
// type. Its waiters run in the order in which they came, right after the command or
// transaction that made the change and before any other. If the timeout or CLIENT UNBLOCK
// comes first, the reply is a null array and the handler does not run.
func KeyChange(kind keyspace.Type, keys ...[]byte) Event {
	return Event{keys: keys, demand: demand{kind: kind}}
}

// KeyChangeOrRemoval is KeyChange for the readers of a consumer group, which also have to answer
// when a key is missing or of another type. They compete, so once one parks again the rest are not run.
func KeyChangeOrRemoval(group []byte, keys ...[]byte) Event {
	return Event{keys: keys, demand: demand{ofGroup: true, group: string(group)}}
}

// demand is what a waiter wants of a key.
type demand struct {
	kind    keyspace.Type // unless ofGroup
	ofGroup bool
	group   string
}

func (d demand) mayBeMet(db *keyspace.DB, key []byte) bool {
	return d.ofGroup || db.Presence(key) == keyspace.Live && db.Lookup(key, keyspace.Quietly).Type() == d.kind
}

// keyWaiters is the clients that are parked for a KeyChange.
type keyWaiters struct {
	queues  []shrinking.Map[string, *keyQueue] // one for each database
	changed []*keyQueue                        // those whose waiters are due to run
}

// keyQueue is the waiters for one key. Each demand has its own line, so that a write
// costs nothing for the waiters that it cannot serve.
type keyQueue struct {
	db      int
	key     []byte
	lines   []*keyLine
	changed bool
}

type keyLine struct {
	queue   *keyQueue
	demand  demand
	clients list.List // of *Client, the oldest first
}

// keyPlace is a client's place in one line. The element is nil where it named a key twice.
type keyPlace struct {
	line    *keyLine
	element *list.Element
}

// move makes a parked client wait for these keys alone. If it did already, it keeps its places.
func (w *keyWaiters) move(c *Client, keys [][]byte) {
	p := c.parked
	if slices.EqualFunc(p.places, keys, func(place keyPlace, key []byte) bool { return bytes.Equal(place.line.queue.key, key) }) {
		return
	}
	for _, place := range p.places {
		if place.element != nil {
			w.leave(place)
		}
	}
	p.places = nil
	for _, key := range keys {
		place := keyPlace{line: w.line(c.DB, key, p.event.demand)}
		if last := place.line.clients.Back(); last == nil || last.Value != c {
			place.element = place.line.clients.PushBack(c)
		}
		p.places = append(p.places, place)
	}
}

// line makes the line if there is none.
func (w *keyWaiters) line(db int, key []byte, d demand) *keyLine {
	q, found := shrinking.GetBytes(&w.queues[db], key)
	if !found {
		q = &keyQueue{db: db, key: bytes.Clone(key)}
		w.queues[db].Put(string(key), q)
	}
	i := slices.IndexFunc(q.lines, func(line *keyLine) bool { return line.demand == d })
	if i < 0 {
		i, q.lines = len(q.lines), append(q.lines, &keyLine{queue: q, demand: d})
	}
	return q.lines[i]
}

func (w *keyWaiters) leave(place keyPlace) {
	line, q := place.line, place.line.queue
	if line.clients.Remove(place.element); line.clients.Len() > 0 {
		return
	}
	if q.lines = slices.DeleteFunc(q.lines, func(other *keyLine) bool { return other == line }); len(q.lines) == 0 {
		w.queues[q.db].Delete(string(q.key))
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
		for _, line := range slices.Clone(w.changed[i].lines) { // a line leaves with its last waiter
			s.serveLine(line)
		}
	}
	clear(w.changed)
	w.changed, s.current = w.changed[:0], running
}

// serveLine stops once the key has nothing more to give, so one push costs the same
// however many wait to pop.
func (s *State) serveLine(line *keyLine) {
	db, key := s.Keys.DB(line.queue.db), line.queue.key
	for element := line.clients.Front(); element != nil && !s.stopping && !s.abandoned && line.demand.mayBeMet(db, key); {
		c, next := element.Value.(*Client), element.Next()
		s.serveWaiter(c)
		if c.parked != nil && line.demand.ofGroup {
			return
		}
		if element = next; next != nil && next.Value.(*Client).parked == nil {
			element = line.clients.Front() // the command closed that client
		}
	}
}

func (s *State) serveWaiter(c *Client) {
	if c.remote() != nil {
		if c.remote().HungUp() {
			s.unpark(c) // its own node withdraws the command
		} else {
			c.remote().Resume(s)
		}
		return
	}
	// Its own goroutine may not have seen the end of the input yet, and what it took would be lost.
	if c.Conn.HungUp() {
		s.Finish(c)
		return
	}
	s.current = c
	c.resumer.Resume(s)
	if c.parked == nil || c.parked.woken {
		c.Conn.Wake() // for the commands behind this one
	}
}

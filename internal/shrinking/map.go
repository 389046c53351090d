// Package shrinking has a map that gives its memory back as it empties, which
// Go's does not, and that can be walked over several holds of a lock.
//
// A walk follows the order in which the entries lie in memory, which is mostly the
// order in which they came. So is that of what they point to, and a walk over millions
// of entries does not wait for memory at each, as one in the order of their hashes does.
package shrinking

import "iter"

const (
	// minPeak is the size below which a map is not worth replacing.
	minPeak = 64
	// copyStep is how many entries each write copies while the map is being replaced.
	copyStep = 8
)

// Map is a map in which no operation takes time in proportion to the size. At a
// quarter of its peak it starts a smaller copy, which each write takes a little
// further. The zero value is empty and ready. It is not safe for concurrent use.
type Map[K comparable, V any] struct {
	items *table[K, V]       // nil until the first Put
	next  *replacement[K, V] // nil unless a copy is under way
}

type replacement[K comparable, V any] struct {
	items    *table[K, V]
	uncopied Cursor[K, V]
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int {
	if m.items == nil {
		return 0
	}
	return int(m.items.len)
}

// Get returns the value of a key, or the zero value.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if e, _ := m.items.find(key); e != nil {
		return e.value, true
	}
	return value, false
}

// GetBytes is Get for a key in a slice, and allocates nothing.
func GetBytes[V any](m *Map[string, V], key []byte) (value V, ok bool) {
	if e := findName(m.items, key); e != nil {
		return e.value, true
	}
	return value, false
}

// Put sets the value of a key.
func (m *Map[K, V]) Put(key K, value V) {
	if m.items == nil {
		m.items = new(table[K, V])
	}
	m.items.put(key, value)
	if m.next != nil {
		m.next.items.put(key, value)
		m.copySome()
	}
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	if !m.items.remove(key) {
		return
	}
	switch t := m.items; {
	case m.next != nil:
		m.next.items.remove(key)
		m.copySome()
	case t.peak >= minPeak && t.len < t.peak/4:
		m.next = &replacement[K, V]{items: new(table[K, V]), uncopied: m.start()}
	}
}

func (m *Map[K, V]) copySome() {
	smaller, uncopied := m.next.items, &m.next.uncopied
	began := uncopied.next.page()
	for range copyStep {
		key, value, ok := uncopied.Next()
		if !ok {
			*m = Map[K, V]{items: smaller}
			return
		}
		smaller.put(key, value)
	}
	if reached := uncopied.next.page(); reached != began && smaller.len > cachedNames {
		smaller.prefetchKeys(&m.items.pages[reached])
	}
}

// All yields the entries in no promised order. The map may change between two of them,
// as when the loop releases a lock. An entry that is there throughout is yielded
// once, with its current value; one that comes or goes meanwhile may be left out,
// or yielded again after it has returned.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for c := m.start(); ; {
			if key, value, ok := c.Next(); !ok || !yield(key, value) {
				return
			}
		}
	}
}

// Cursor is a place in a walk such as that of All, for a caller that has to return
// between steps. It can be abandoned at any time.
type Cursor[K comparable, V any] struct {
	of     *Map[K, V]
	walked *table[K, V] // the map's when the walk began; nil at the end
	// next is the first place not yet passed. Pages from end on are younger than the walk.
	next, end place
}

// Cursor starts a walk.
func (m *Map[K, V]) Cursor() *Cursor[K, V] {
	c := m.start()
	return &c
}

func (m *Map[K, V]) start() Cursor[K, V] {
	c := Cursor[K, V]{of: m, walked: m.items}
	if t := m.items; t != nil {
		for t.len > 0 && t.pages[t.firstUsed].used == 0 { // so that repeated walks pass an empty page once
			t.firstUsed++
		}
		c.next, c.end = placeOf(t.firstUsed, 0), placeOf(uint32(len(t.pages)), 0)
	}
	return c
}

// Next returns the next entry, or reports that there is none.
func (c *Cursor[K, V]) Next() (key K, value V, ok bool) {
	for c.walked != nil {
		at, found := c.walked.nextUsed(c.next, c.end)
		if !found {
			break
		}
		c.next = at + 1
		e := c.walked.at(at)
		if c.walked != c.of.items { // it has been replaced, and no longer follows the map
			e, _ = c.of.items.find(e.key)
		}
		if e != nil {
			return e.key, e.value, true
		}
	}
	c.walked = nil
	return key, value, false
}

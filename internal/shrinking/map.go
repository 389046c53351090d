// Package shrinking has a map that gives its memory back as it empties, which
// Go's does not, and that can be walked over several holds of a lock.
package shrinking

import (
	"iter"
	"reflect"
)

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
	items map[K]V
	peak  int
	next  *replacement[K, V] // nil unless a copy is under way
}

type replacement[K comparable, V any] struct {
	items    map[K]V
	uncopied *Cursor[K, V]
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return len(m.items) }

// Get returns the value of a key, or the zero value.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	value, ok = m.items[key]
	return value, ok
}

// GetBytes is Get for a key in a slice, and allocates nothing.
func GetBytes[V any](m *Map[string, V], key []byte) (value V, ok bool) {
	value, ok = m.items[string(key)]
	return value, ok
}

// Put sets the value of a key.
func (m *Map[K, V]) Put(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
	if m.next != nil {
		m.next.items[key] = value
		m.copySome()
	}
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	delete(m.items, key)
	switch {
	case m.next != nil:
		delete(m.next.items, key)
		m.copySome()
	case m.peak >= minPeak && len(m.items) < m.peak/4:
		m.next = &replacement[K, V]{items: map[K]V{}, uncopied: m.Cursor()}
	}
}

func (m *Map[K, V]) copySome() {
	for range copyStep {
		key, value, ok := m.next.uncopied.Next()
		if !ok {
			*m = Map[K, V]{items: m.next.items, peak: len(m.next.items)}
			return
		}
		m.next.items[key] = value
	}
}

// All yields the entries in no order. The map may change between two of them, as
// when the loop releases a lock. An entry that is there throughout is yielded
// once, with its current value; one that comes or goes meanwhile may be left out,
// or yielded again after it has returned.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key := range m.items {
			// The map that is being ranged over may have been replaced.
			if value, ok := m.items[key]; ok && !yield(key, value) {
				return
			}
		}
	}
}

// Cursor is a place in a walk such as that of All, for a caller that has to return
// between steps. It can be abandoned at any time.
type Cursor[K comparable, V any] struct {
	of   *Map[K, V]
	keys *reflect.MapIter // nil at the end; iter.Pull would need a goroutine and a call to stop it
	key  K
}

// Cursor starts a walk.
func (m *Map[K, V]) Cursor() *Cursor[K, V] {
	return &Cursor[K, V]{of: m, keys: reflect.ValueOf(m.items).MapRange()}
}

// Next returns the next entry, or reports that there is none.
func (c *Cursor[K, V]) Next() (key K, value V, ok bool) {
	for c.keys != nil && c.keys.Next() {
		reflect.ValueOf(&c.key).Elem().SetIterKey(c.keys)
		if value, ok = c.of.items[c.key]; ok {
			return c.key, value, true
		}
	}
	c.keys = nil
	return key, value, false
}

package ordered

import (
	"unsafe"

	"github.com/tidwall/btree"
)

// Map holds values in the order of their names. It is not safe for concurrent writes.
type Map[V any] interface {
	Len() int
	Get(name string) (value V, found bool)
	// Find is Get without the copy that a conversion to a string would make.
	Find(name []byte) (value V, found bool)
	// These two find the entry that is nearest to a name, on its far side.
	AtOrAfter(pivot string) (name string, value V, found bool)
	After(pivot string) (name string, value V, found bool)

	Set(name string, value V) (previous V, replaced bool)
	Delete(name string) (value V, found bool)

	// Scan is for long walks, as that of Set is.
	Scan(yield func(name string, value V) bool)
	// Iterator returns one that is before the first name. After a write to the map it must Seek again.
	Iterator() Iterator[V]

	// Clone is that of Set.
	Clone() Map[V]
}

// Iterator is a place in a Map. Seek and Next report whether they have come to a name.
type Iterator[V any] interface {
	// Seek goes to the first name that does not come before from.
	Seek(from string) bool
	Next() bool
	Key() string
	Value() V
}

// NewMap returns an empty map.
func NewMap[V any]() Map[V] { return mapTree[V]{new(btree.Map[string, V])} }

type mapTree[V any] struct{ *btree.Map[string, V] }

func (m mapTree[V]) Find(name []byte) (V, bool) {
	return m.Get(unsafe.String(unsafe.SliceData(name), len(name))) // which keeps no reference to it
}

func (m mapTree[V]) AtOrAfter(pivot string) (string, V, bool) { return m.first(pivot, true) }

func (m mapTree[V]) After(pivot string) (string, V, bool) { return m.first(pivot, false) }

func (m mapTree[V]) first(pivot string, orEqual bool) (name string, value V, found bool) {
	m.Ascend(pivot, func(next string, v V) bool {
		if orEqual || next != pivot {
			name, value, found = next, v, true
		}
		return !found
	})
	return name, value, found
}

func (m mapTree[V]) Iterator() Iterator[V] { return new(m.Iter()) }

func (m mapTree[V]) Clone() Map[V] { return mapTree[V]{m.Copy()} }

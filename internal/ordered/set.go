// Package ordered puts tidwall/btree's sorted set and map behind interfaces, to keep builds short.
//
// The compiler generates every method of a generic type again in each package that can reach the type through its imports,
// even by way of unexported fields. A B-tree has some eighty. An interface in the field leaves them to the package that calls New.
package ordered

import "github.com/tidwall/btree"

// Set holds items in order, with at most one of those that compare equal. It is not safe for concurrent writes.
type Set[T any] interface {
	Len() int
	Get(like T) (item T, found bool)
	GetAt(rank int) (item T, found bool)
	Min() (item T, found bool)
	Max() (item T, found bool)

	// These four find the item that is nearest to a pivot, on one side.
	AtOrAfter(pivot T) (item T, found bool)
	After(pivot T) (item T, found bool)
	AtOrBefore(pivot T) (item T, found bool)
	Before(pivot T) (item T, found bool)

	Set(item T) (previous T, replaced bool)
	// Load is Set, and quicker for an item that comes after all others.
	Load(item T) (previous T, replaced bool)
	Delete(like T) (item T, found bool)

	// These two are for long walks, since a callback that passes through an interface is allocated.
	Scan(yield func(T) bool)
	Ascend(from T, yield func(T) bool)

	// Clone takes constant time. The two sets share their nodes until they write to them.
	Clone() Set[T]
}

// New returns an empty set.
func New[T any](less func(a, b T) bool) Set[T] {
	return tree[T]{btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

type tree[T any] struct{ *btree.BTreeG[T] }

func (t tree[T]) Clone() Set[T] { return tree[T]{t.Copy()} }

func (t tree[T]) AtOrAfter(pivot T) (T, bool) { return t.first(pivot, true) }

func (t tree[T]) After(pivot T) (T, bool) { return t.first(pivot, false) }

func (t tree[T]) AtOrBefore(pivot T) (T, bool) { return t.last(pivot, true) }

func (t tree[T]) Before(pivot T) (T, bool) { return t.last(pivot, false) }

func (t tree[T]) first(pivot T, orEqual bool) (item T, found bool) {
	t.Ascend(pivot, func(next T) bool {
		if orEqual || t.Less(pivot, next) {
			item, found = next, true
		}
		return !found
	})
	return item, found
}

func (t tree[T]) last(pivot T, orEqual bool) (item T, found bool) {
	t.Descend(pivot, func(next T) bool {
		if orEqual || t.Less(next, pivot) {
			item, found = next, true
		}
		return !found
	})
	return item, found
}

// Package dense holds containers whose elements lie at positions 0 to Len-1,
// and which can be forked in constant time.
package dense

import (
	"iter"
	"slices"
)

// A write after a fork copies one node of each level. Nodes of 64 keep that to
// a few kilobytes, and a billion elements to five levels.
const (
	levelBits = 6
	levelMask = 1<<levelBits - 1
)

// Vector is a growable array that is stored as a radix tree, so that neither
// growing nor forking it moves all of its elements. The zero Vector is empty.
type Vector[T any] struct {
	root       node[T]
	length     int
	shift      uint // of the root's digit in a position; 0 while the root is a leaf
	generation uint64
}

// node is a leaf with items or a branch with children. If its generation is
// not its vector's, an earlier vector may still be reading those slices.
type node[T any] struct {
	items      []T
	children   []node[T]
	generation uint64
}

// Fork returns the vector's successor. The receiver must not be written or
// forked again, and may be read by any goroutine while the successor changes.
func (v *Vector[T]) Fork() Vector[T] {
	successor := *v
	successor.generation++
	return successor
}

// Len counts the elements.
func (v *Vector[T]) Len() int { return v.length }

// At returns an element for reading, until the next write to the vector.
func (v *Vector[T]) At(i int) *T {
	n := &v.root
	for shift := v.shift; shift > 0; shift -= levelBits {
		n = &n.children[i>>shift&levelMask]
	}
	return &n.items[i&levelMask]
}

// Edit returns an element for writing, until the vector is resized or forked.
func (v *Vector[T]) Edit(i int) *T { return &v.writableLeaf(i).items[i&levelMask] }

// Push adds an element at the end.
func (v *Vector[T]) Push(item T) {
	if v.length == 1<<(v.shift+levelBits) {
		v.root = node[T]{children: []node[T]{v.root}, generation: v.generation}
		v.shift += levelBits
	}
	leaf := v.writableLeaf(v.length)
	leaf.items = append(leaf.items, item)
	v.length++
}

// Pop drops the last element.
func (v *Vector[T]) Pop() {
	v.length--
	v.popBelow(&v.root)
	if len(v.root.children) == 1 {
		v.root = v.root.children[0]
		v.shift -= levelBits
	}
}

// All yields the elements in order, for reading.
func (v *Vector[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := range v.length {
			if !yield(v.At(i)) {
				return
			}
		}
	}
}

func (v *Vector[T]) popBelow(n *node[T]) (emptied bool) {
	v.own(n)
	last := len(n.children) - 1
	if last < 0 {
		n.items = slices.Delete(n.items, len(n.items)-1, len(n.items))
		return len(n.items) == 0
	}
	if v.popBelow(&n.children[last]) {
		n.children = slices.Delete(n.children, last, last+1)
	}
	return len(n.children) == 0
}

// writableLeaf makes the path to position i writable, extending it if i is Len.
func (v *Vector[T]) writableLeaf(i int) *node[T] {
	n := &v.root
	v.own(n)
	for shift := v.shift; shift > 0; shift -= levelBits {
		digit := i >> shift & levelMask
		if digit == len(n.children) {
			n.children = append(n.children, node[T]{generation: v.generation})
		}
		n = &n.children[digit]
		v.own(n)
	}
	return n
}

func (v *Vector[T]) own(n *node[T]) {
	if n.generation != v.generation {
		*n = node[T]{slices.Clone(n.items), slices.Clone(n.children), v.generation}
	}
}

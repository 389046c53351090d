package pattern

import (
	"iter"
	"math"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// Index maps patterns to values, and finds those that match a name without trying
// them all. It tells patterns apart by their literals, wherever those stand, so the
// ones that differ only in wildcards and classes are tried together. A lookup tries
// none twice, and at worst costs a few times as much as trying them all. Put and
// Delete take time in proportion to the pattern.
//
// The zero value is empty and ready. It is not safe for concurrent use, not
// even by readers alone.
type Index[V any] struct {
	// Meter, unless nil, is charged for the work of each lookup.
	Meter budget.Meter

	entries   shrinking.Map[string, *entry[V]]
	root      *node[V]
	lookups   uint64
	prefilter Prefilter
}

// maxPrefiltered is the size up to which a deletion renews the prefilter. Above it,
// the prefilter would reject few names.
const maxPrefiltered = 16

// Len returns the number of patterns.
func (x *Index[V]) Len() int { return x.entries.Len() }

// Get returns the value of exactly this pattern. It allocates nothing.
func (x *Index[V]) Get(pattern []byte) (value V, ok bool) {
	if e, ok := shrinking.GetBytes(&x.entries, pattern); ok {
		return e.value, true
	}
	return value, false
}

// Put sets a pattern's value, and compiles the pattern if it is new.
func (x *Index[V]) Put(pattern string, value V) {
	if e, ok := x.entries.Get(pattern); ok {
		e.value = value
		return
	}
	e := &entry[V]{pattern: compile(pattern), value: value}
	x.entries.Put(pattern, e)
	x.root = x.root.insert(e.pattern.key(), e)
	x.prefilter.add(e.pattern.code)
}

// Delete removes a pattern, if it is there.
func (x *Index[V]) Delete(pattern string) {
	e, ok := x.entries.Get(pattern)
	if !ok {
		return
	}
	x.entries.Delete(pattern)
	x.root = x.root.remove(e.pattern.key(), e)
	if x.Len() <= maxPrefiltered {
		x.prefilter = Prefilter{}
		for _, e := range x.entries.All() {
			x.prefilter.add(e.pattern.code)
		}
	}
}

// All yields the patterns and their values in no order. The index may change
// between two of them, with the effects that [shrinking.Map.All] describes.
func (x *Index[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for pattern, e := range x.entries.All() {
			if !yield(pattern, e.value) {
				return
			}
		}
	}
}

// Cursor is a place in a walk such as that of All, for a caller that has to return
// between steps. It can be abandoned at any time.
type Cursor[V any] struct {
	entries *shrinking.Cursor[string, *entry[V]]
}

// Cursor starts a walk.
func (x *Index[V]) Cursor() *Cursor[V] { return &Cursor[V]{x.entries.Cursor()} }

// Next returns the next pattern and its value, or reports that there is none.
func (c *Cursor[V]) Next() (pattern string, value V, ok bool) {
	pattern, e, ok := c.entries.Next()
	if ok {
		value = e.value
	}
	return pattern, value, ok
}

// AppendMatches appends the value of each pattern that matches name, once and
// in no particular order. It allocates only to grow dst.
func (x *Index[V]) AppendMatches(dst []V, name []byte) []V {
	if x.root != nil && x.prefilter.Passes(name) {
		dst, _ = x.lookUp(dst, name, math.MaxInt)
	}
	return dst
}

// AppendMatchesWithin is AppendMatches that stops after about so much work, in the
// units of package budget. If it is not complete, some matches may be missing.
func (x *Index[V]) AppendMatchesWithin(dst []V, name []byte, maxWork int) (matches []V, complete bool) {
	if x.root != nil && x.prefilter.Passes(name) {
		return x.lookUp(dst, name, maxWork)
	}
	return dst, true
}

func (x *Index[V]) lookUp(dst []V, name []byte, maxWork int) (matches []V, complete bool) {
	x.lookups++
	var l lookup[V]
	l.number, l.name, l.matches, l.maxWork = x.lookups, view(name), dst, maxWork
	l.follow(x.root, x.root.label, l.name, false)
	if x.Meter != nil {
		x.Meter.Charge(l.work)
	}
	return l.matches, l.work <= maxWork
}

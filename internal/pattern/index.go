package pattern

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// Index maps patterns to values, and finds those that match a name without
// trying them all: a pattern is tried only on names that start with its literal
// prefix or, if it has none, end with its literal suffix. One with neither is
// tried on every name.
//
// The zero value is empty and ready. It is not safe for concurrent use, not
// even by readers alone.
type Index[V any] struct {
	// Meter, unless nil, is charged for the patterns that AppendMatches tries.
	Meter budget.Meter

	entries   shrinking.Map[string, *entry[V]]
	byPrefix  affixTable[V]
	bySuffix  affixTable[V]
	prefilter Prefilter
}

// siftedPatterns is the size up to which a deletion renews the prefilter. Above it,
// little would be turned away.
const siftedPatterns = 16

type entry[V any] struct {
	pattern *Pattern
	value   V
	anchor
	// slot is its place among the entries with the same affix.
	slot int
}

// Len returns the number of patterns.
func (x *Index[V]) Len() int { return x.entries.Len() }

// Get returns the value of exactly this pattern. It allocates nothing.
func (x *Index[V]) Get(pattern []byte) (value V, ok bool) {
	if e, _ := shrinking.GetBytes(&x.entries, pattern); e != nil {
		return e.value, true
	}
	return value, false
}

// Put sets a pattern's value, and compiles the pattern if it is new.
func (x *Index[V]) Put(pattern string, value V) {
	if e, _ := x.entries.Get(pattern); e != nil {
		e.value = value
		return
	}
	runs := parse(pattern)
	e := &entry[V]{pattern: compile(runs), value: value, anchor: anchorOf(runs)}
	x.entries.Put(pattern, e)
	x.tableOf(e).add(e)
	x.prefilter.add(e.anchor)
}

// Delete removes a pattern, if it is there.
func (x *Index[V]) Delete(pattern string) {
	e, _ := x.entries.Get(pattern)
	if e == nil {
		return
	}
	x.entries.Delete(pattern)
	x.tableOf(e).remove(e)
	if x.Len() <= siftedPatterns {
		x.prefilter = Prefilter{}
		for _, e := range x.entries.All() {
			x.prefilter.add(e.anchor)
		}
	}
}

func (x *Index[V]) tableOf(e *entry[V]) *affixTable[V] {
	if e.isSuffix {
		return &x.bySuffix
	}
	return &x.byPrefix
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
	if !x.prefilter.Passes(name) {
		return dst
	}
	if x.Meter != nil {
		x.Meter.Charge(x.Len())
	}
	return x.bySuffix.appendMatches(x.byPrefix.appendMatches(dst, view(name), false), view(name), true)
}

package keyspace

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/packed"
)

// A hash, set or sorted set starts as packed.Pairs, and moves to a table for good
// when an element does not fit. This is what they share.

// tableOverhead is the memory of a table without entries.
const tableOverhead = 96

// pack stores the result of a write to a small collection.
func (a *memoryUse) pack(small *packed.Pairs, written packed.Pairs) {
	*small, a.used = written, int64(len(written))
}

// unpack empties a small collection, and yields its pairs to be added to its table.
func (a *memoryUse) unpack(small *packed.Pairs) iter.Seq[packed.Pair] {
	pairs := *small
	*small, a.used = "", tableOverhead
	return pairs.All()
}

func (a *memoryUse) removePair(small *packed.Pairs, name []byte) bool {
	pair, found := small.Find(name)
	if found {
		a.pack(small, small.Remove(pair))
	}
	return found
}

func eachPair(pairs packed.Pairs, convert func(packed.Pair) Element) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for pair := range pairs.All() {
			if !yield(convert(pair)) {
				return
			}
		}
	}
}

func pairElement(pair packed.Pair) Element { return Element{Name: pair.Name, Value: pair.Value} }

func forkTable[V any](table *dense.Table[V]) *dense.Table[V] {
	if table == nil {
		return nil
	}
	return new(table.Fork())
}

func cloneTable[V any](table *dense.Table[V]) *dense.Table[V] {
	if table == nil {
		return nil
	}
	clone := new(dense.Table[V])
	for entry := range table.All() {
		clone.Add(entry.Name, entry.Value)
	}
	return clone
}

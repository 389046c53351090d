package keyspace

import (
	"iter"

	"github.com/tidwall/btree"
)

// End is one end of a list.
type End bool

// The ends.
const (
	Head End = false
	Tail End = true
)

// List is a sequence of items.
type List struct {
	memoryUse
	// items are keyed by sequence numbers, which fall towards the head, rise towards
	// the tail and may have gaps.
	items      btree.Map[int64, string]
	head, tail int64 // the last number given out at each end
}

func (l *List) valueType() Type { return TypeList }

func (l *List) fork() Collection {
	successor := *l
	// Copy writes to its receiver, which must not be the one that a snapshot reads.
	successor.items = *successor.items.Copy()
	return &successor
}

// Len counts the items.
func (l *List) Len() int { return l.items.Len() }

// Elements yields the items from head to tail.
func (l *List) Elements() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		l.items.Scan(func(_ int64, item string) bool { return yield(Element{Name: item}) })
	}
}

// Range yields the items at positions start up to end, which is at most Len.
func (l *List) Range(start, end int) iter.Seq[string] {
	return func(yield func(string) bool) {
		sequence, _, _ := l.items.GetAt(start)
		left := end - start
		l.items.Ascend(sequence, func(_ int64, item string) bool {
			left--
			return left >= 0 && yield(item)
		})
	}
}

// At returns the item at a position below Len.
func (l *List) At(i int) string {
	_, item, _ := l.items.GetAt(i)
	return item
}

// Set replaces the item at a position below Len.
func (l *List) Set(i int, item []byte) {
	sequence, old, _ := l.items.GetAt(i)
	l.items.Set(sequence, string(item))
	l.used += int64(len(item) - len(old))
}

// Push adds an item at one end.
func (l *List) Push(end End, item []byte) {
	if end == Head {
		l.head--
		l.items.Set(l.head, string(item))
	} else {
		l.tail++
		l.items.Load(l.tail, string(item))
	}
	l.used += listOverhead + int64(len(item))
}

// Pop takes an item from one end of a list that is not empty.
func (l *List) Pop(end End) string {
	var item string
	if end == Head {
		_, item, _ = l.items.PopMin()
	} else {
		_, item, _ = l.items.PopMax()
	}
	l.used -= listOverhead + int64(len(item))
	return item
}

// Remove drops the copies of an item that lie nearest to one end, at most
// limit of them or all if limit is 0, and returns how many that was.
func (l *List) Remove(from End, item []byte, limit uint64) int {
	walk := l.items.Scan
	if from == Tail {
		walk = l.items.Reverse
	}
	var sequences []int64
	walk(func(sequence int64, candidate string) bool {
		if candidate == string(item) {
			sequences = append(sequences, sequence)
		}
		return limit == 0 || uint64(len(sequences)) < limit
	})
	for _, sequence := range sequences {
		l.items.Delete(sequence)
		l.used -= listOverhead + int64(len(item))
	}
	return len(sequences)
}

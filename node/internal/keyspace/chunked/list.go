// Package chunked holds a list of byte strings in buffers of a few kilobytes, so that
// an item costs two bytes beyond its own and gives the garbage collector nothing to trace.
package chunked

import (
	"iter"
	"slices"
	"sort"
)

// End is one end of a list.
type End bool

// The ends.
const (
	Head End = false
	Tail End = true
)

// chunkOverhead is the memory of a chunk beyond its buffer.
const chunkOverhead = 48

// List is a sequence of items, with pushes and pops in constant time and positions in
// logarithmic time. The items that it returns are for reading, until its next write.
// The zero List is empty.
type List struct {
	slots []chunk // the chunks are slots[front:], and none is empty
	front int
	bytes int64
}

func (l *List) chunks() []chunk { return l.slots[l.front:] }

// Fork returns the list's successor, and copies no items. The receiver must not be
// written again, and may be read by any goroutine while the successor changes.
func (l *List) Fork() List {
	slots := slices.Clone(l.chunks())
	for i := range slots {
		slots[i].shared = true
	}
	return List{slots: slots, bytes: l.bytes}
}

// Clone returns a copy that shares nothing.
func (l *List) Clone() (clone List) {
	for _, c := range l.chunks() {
		c.moveTo(allocate(len(c.items())), Tail)
		clone.slots, clone.bytes = append(clone.slots, c), clone.bytes+c.memory()
	}
	return clone
}

func (c *chunk) memory() int64 { return chunkOverhead + int64(cap(c.data)) }

// Bytes returns the memory that the items take.
func (l *List) Bytes() int64 { return l.bytes }

// Len counts the items.
func (l *List) Len() int {
	if l.front == len(l.slots) {
		return 0
	}
	last := l.outermost(Tail)
	return last.first + int(last.count) - l.outermost(Head).first
}

func (l *List) outermost(end End) *chunk {
	if end == Head {
		return &l.slots[l.front]
	}
	return &l.slots[len(l.slots)-1]
}

// locate returns the slot of the item at a position below Len, and its position in that chunk.
func (l *List) locate(position int) (slot, i int) {
	chunks := l.chunks()
	number := chunks[0].first + position
	found := sort.Search(len(chunks), func(i int) bool { return chunks[i].first > number }) - 1
	return l.front + found, number - chunks[found].first
}

// At returns the item at a position below Len.
func (l *List) At(position int) []byte {
	slot, i := l.locate(position)
	item, _ := cutFirst(l.slots[slot].from(i))
	return item
}

// Range yields the items at positions start up to end, which is at most Len.
func (l *List) Range(start, end int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if start >= end {
			return
		}
		slot, i := l.locate(start)
		var item []byte
		for items, left := l.slots[slot].from(i), end-start; left > 0; left-- {
			if len(items) == 0 {
				slot++
				items = l.slots[slot].items()
			}
			if item, items = cutFirst(items); !yield(item) {
				return
			}
		}
	}
}

// From yields every item with its distance from one end, starting there.
func (l *List) From(end End) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		cut, slot, step := cutFirst, l.front, 1
		if end == Tail {
			cut, slot, step = cutLast, len(l.slots)-1, -1
		}
		var item []byte
		for distance := 0; slot >= l.front && slot < len(l.slots); slot += step {
			for items := l.slots[slot].items(); len(items) > 0; distance++ {
				if item, items = cut(items); !yield(distance, item) {
					return
				}
			}
		}
	}
}

// Push adds an item, which must not be the list's own memory, at one end.
func (l *List) Push(end End, item []byte) {
	size := encodedSize(item)
	if l.front == len(l.slots) || len(l.outermost(end).items())+size > chunkBytes {
		l.addChunk(end, chunk{})
	}
	c := l.outermost(end)
	if c.room(end) < size {
		l.bytes -= c.memory()
		c.makeRoom(end, size)
		l.bytes += c.memory()
	}
	if c.count++; end == Tail {
		c.data = appendItem(c.data, item)
	} else {
		c.start, c.first = c.start-size, c.first-1
		appendItem(c.data[:c.start], item)
	}
}

// addChunk numbers a chunk and adds it at one end. The one that was there gives up its free room.
func (l *List) addChunk(end End, added chunk) {
	l.bytes += added.memory()
	if l.front == len(l.slots) {
		l.slots, l.front = []chunk{added}, 0
		return
	}
	full := l.outermost(end)
	if used := len(full.items()); used < cap(full.data)/4*3 {
		l.bytes -= full.memory()
		full.moveTo(allocate(used), end)
		l.bytes += full.memory()
	}
	if added.first = full.first - int(added.count); end == Tail {
		added.first = full.first + int(full.count)
	}
	if end == Head && l.front == 0 || end == Tail && len(l.slots) == cap(l.slots) {
		l.resize()
	}
	if end == Head {
		l.front--
		l.slots[l.front] = added
	} else {
		l.slots = append(l.slots, added)
	}
}

// resize moves the chunks to slots with room on both sides, in proportion to their number.
func (l *List) resize() {
	chunks := l.chunks()
	l.front = len(chunks)/4 + 1
	l.slots = append(make([]chunk, l.front, len(chunks)+2*l.front), chunks...)
}

// Pop takes an item from one end of a list that is not empty.
func (l *List) Pop(end End) (item []byte) {
	c := l.outermost(end)
	var rest []byte
	if end == Head {
		item, rest = cutFirst(c.items())
		c.start, c.first = len(c.data)-len(rest), c.first+1
	} else {
		item, rest = cutLast(c.items())
		c.data = c.data[:c.start+len(rest)]
	}
	if c.count--; c.count == 0 {
		l.dropChunk(end)
	}
	return item
}

// Drop removes so many items from one end, whole chunks at a time where it can.
func (l *List) Drop(end End, n int) {
	for n > 0 {
		if count := int(l.outermost(end).count); count <= n {
			l.dropChunk(end)
			n -= count
		} else {
			l.Pop(end)
			n--
		}
	}
}

func (l *List) dropChunk(end End) {
	c := l.outermost(end)
	l.bytes -= c.memory()
	if *c = (chunk{}); end == Head {
		l.front++
	} else {
		l.slots = l.slots[:len(l.slots)-1]
	}
	if cap(l.slots) > 4*len(l.chunks())+4 {
		l.resize()
	}
}

package chunked

import (
	"bytes"
	"slices"
)

// Set replaces the item at a position below Len.
func (l *List) Set(position int, item []byte) {
	slot, i := l.locate(position)
	c := &l.slots[slot]
	from := c.from(i)
	old, after := cutFirst(from)
	if len(old) == len(item) && !c.shared {
		copy(old, item)
		return
	}
	l.rewrite(slot, c.items()[:len(c.items())-len(from)], item, after)
}

// Insert adds an item so that it has a position, which is at most Len. It renumbers
// the chunks before it, so it costs less than finding the position from the head.
func (l *List) Insert(position int, item []byte) {
	if position == l.Len() {
		l.Push(Tail, item)
		return
	}
	slot, i := l.locate(position)
	for before := l.front; before <= slot; before++ {
		l.slots[before].first--
	}
	c := &l.slots[slot]
	after := c.from(i)
	l.rewrite(slot, c.items()[:len(c.items())-len(after)], item, after)
}

// rewrite replaces a chunk with an item between some encoded ones. If they are too
// large for one chunk they fill several, with room for more such changes.
func (l *List) rewrite(slot int, before, item, after []byte) {
	size := len(before) + encodedSize(item) + len(after)
	items := append(appendItem(append(allocate(size)[:0], before...), item), after...)
	limit := chunkBytes
	if size > limit {
		limit = chunkBytes / 3 * 2
	}
	parts := make([]chunk, 0, 4)
	for number := l.slots[slot].first; len(items) > 0; {
		part, rest := chunk{first: number}, items
		for len(rest) > 0 {
			_, next := cutFirst(rest)
			if part.count > 0 && len(items)-len(next) > limit {
				break
			}
			part.count, rest = part.count+1, next
		}
		if part.data = items[:len(items)-len(rest)]; len(part.data) < size {
			part.data = bytes.Clone(part.data)
		}
		parts, items, number = append(parts, part), rest, number+int(part.count)
		l.bytes += part.memory()
	}
	l.bytes -= l.slots[slot].memory()
	l.slots = slices.Replace(l.slots, slot, slot+1, parts...)
}

// Remove drops the copies of an item that lie nearest to one end, at most limit of
// them or all if limit is 0, and returns how many that was. It touches no chunk
// beyond the last copy.
func (l *List) Remove(from End, item []byte, limit uint64) (removed int) {
	reach := 0
	for distance, candidate := range l.From(from) {
		if bytes.Equal(candidate, item) {
			if removed, reach = removed+1, distance+1; uint64(removed) == limit {
				break
			}
		}
	}
	// The chunks within reach come off, and go back in the opposite order.
	var taken []chunk
	passed := 0
	for passed < reach {
		c := *l.outermost(from)
		taken, passed = append(taken, c), passed+int(c.count)
		l.dropChunk(from)
	}
	for _, c := range slices.Backward(taken) {
		passed -= int(c.count)
		l.putBack(from, c, item, reach-passed)
	}
	return removed
}

// putBack adds a chunk's items at one end, without the copies of an item among
// the so many that lie nearest to that end.
func (l *List) putBack(end End, c chunk, without []byte, reach int) {
	if !c.holds(without) {
		l.addChunk(end, c)
		return
	}
	cut := cutLast
	if end == Tail {
		cut = cutFirst
	}
	var item []byte
	for items, distance := c.items(), int(c.count)-1; distance >= 0; distance-- {
		if item, items = cut(items); distance >= reach || !bytes.Equal(item, without) {
			l.Push(end, item)
		}
	}
}

func (c *chunk) holds(item []byte) bool {
	var candidate []byte
	for items := c.items(); len(items) > 0; {
		if candidate, items = cutFirst(items); bytes.Equal(candidate, item) {
			return true
		}
	}
	return false
}

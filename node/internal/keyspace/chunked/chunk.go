package chunked

import "encoding/binary"

const (
	// chunkBytes bounds a chunk of several items, and so the work of finding or changing one.
	chunkBytes = 4 << 10
	// longItem stands for a length that takes eight more bytes.
	longItem = 0xff
)

// chunk is neighboring items in one buffer. Each has its length on both sides, so
// that they can be read in both directions.
type chunk struct {
	data   []byte // the items are data[start:]; there may be room on both sides
	start  int
	first  int // the number of its first item; the numbers in a list are consecutive
	count  int32
	shared bool // an earlier list may be reading data
}

func encodedSize(item []byte) int {
	if len(item) < longItem {
		return len(item) + 2
	}
	return len(item) + 18
}

func appendItem(to, item []byte) []byte {
	if len(item) < longItem {
		return append(append(append(to, byte(len(item))), item...), byte(len(item)))
	}
	to = binary.LittleEndian.AppendUint64(append(to, longItem), uint64(len(item)))
	return append(binary.LittleEndian.AppendUint64(append(to, item...), uint64(len(item))), longItem)
}

// cutFirst splits the first item off some encoded items.
func cutFirst(items []byte) (item, rest []byte) {
	n, frame := int(items[0]), 1
	if n == longItem {
		n, frame = int(binary.LittleEndian.Uint64(items[1:])), 9
	}
	return items[frame : frame+n : frame+n], items[n+2*frame:]
}

// cutLast splits the last item off some encoded items.
func cutLast(items []byte) (item, rest []byte) {
	n, frame := int(items[len(items)-1]), 1
	if n == longItem {
		n, frame = int(binary.LittleEndian.Uint64(items[len(items)-9:])), 9
	}
	end := len(items) - frame
	return items[end-n : end : end], items[:end-n-frame]
}

func (c *chunk) items() []byte { return c.data[c.start:] }

// from returns the encoded items from the i-th on, which it finds from the nearer end.
func (c *chunk) from(i int) []byte {
	items := c.items()
	if i <= int(c.count)/2 {
		for range i {
			_, items = cutFirst(items)
		}
		return items
	}
	for range int(c.count) - i {
		_, items = cutLast(items)
	}
	return c.items()[len(items):]
}

func (c *chunk) room(end End) int {
	switch {
	case c.shared:
		return 0
	case end == Head:
		return c.start
	}
	return cap(c.data) - len(c.data)
}

// makeRoom gives the chunk so many free bytes at one end. It moves the items within their
// buffer if that leaves a third of it free, and otherwise to a larger one.
func (c *chunk) makeRoom(end End, bytes int) {
	items, buffer := c.items(), c.data[:cap(c.data)]
	needed := len(items) + bytes
	if want := max(needed, min(needed+len(items)/2, chunkBytes)); c.shared || len(buffer) < want {
		buffer = allocate(max(needed, min(needed+len(items), chunkBytes)))
	}
	c.moveTo(buffer, end)
}

// moveTo puts the items in a buffer, with all its free room at one end.
func (c *chunk) moveTo(buffer []byte, free End) {
	items := c.items()
	if c.start, c.shared = 0, false; free == Head {
		c.start = len(buffer) - len(items)
	}
	c.data = buffer[:c.start+copy(buffer[c.start:], items)]
}

// allocate returns at least so many bytes: all that the allocator sets aside for them.
func allocate(bytes int) []byte {
	buffer := append([]byte(nil), make([]byte, bytes)...)
	return buffer[:cap(buffer)]
}

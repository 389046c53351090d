package socket

import "iter"

const (
	// maxGrowth caps the chunk that a growing buffer asks for, unless one write needs more.
	maxGrowth = 64 << 10
	// keptSegments is the longest list that an emptied buffer keeps for reuse.
	keptSegments = 64
)

// segment is a stretch of output and the hold on the chunk that stores it.
type segment struct {
	chunk *Chunk
	data  []byte
}

// Buffer is output on its way to a connection: a chain of pooled chunks that
// grows without copying and holds no chunk while empty. The zero value is
// ready. It is not safe for concurrent use.
type Buffer struct {
	// Account, unless nil, counts the chunks that the buffer takes as it grows.
	Account *Account

	sealed      []segment
	sealedBytes int
	tail        segment // the only segment that may grow; never shared
}

// Len returns the number of bytes in the buffer.
func (b *Buffer) Len() int { return b.sealedBytes + len(b.tail.data) }

// Room returns a slice to append up to n bytes to and then pass to Keep.
func (b *Buffer) Room(n int) []byte {
	if cap(b.tail.data)-len(b.tail.data) < n {
		b.grow(n)
	}
	return b.tail.data
}

// Keep adds to the buffer what was appended to the result of Room.
func (b *Buffer) Keep(extended []byte) { b.tail.data = b.tail.data[:len(extended)] }

// Append copies data to the end of the buffer.
func (b *Buffer) Append(data []byte) { b.Keep(append(b.Room(len(data)), data...)) }

// Share adds a chunk's bytes to the end of the buffer without copying them.
func (b *Buffer) Share(c *Chunk) {
	b.seal()
	c.holders.Add(1)
	b.sealed = append(b.sealed, segment{c, c.bytes})
	b.sealedBytes += len(c.bytes)
}

// Take moves the content of from to the end of b. Content that fits is copied,
// so that many small batches for a stalled connection do not pin a chunk each.
func (b *Buffer) Take(from *Buffer) {
	if len(from.sealed) == 0 && len(from.tail.data) <= cap(b.tail.data)-len(b.tail.data) {
		b.tail.data = append(b.tail.data, from.tail.data...)
		from.Reset()
		return
	}
	b.seal()
	b.sealed = append(b.sealed, from.sealed...)
	b.sealedBytes += from.sealedBytes
	b.tail = from.tail
	from.forget()
}

// Pieces yields the content in order. What was added in one call lies in one piece.
func (b *Buffer) Pieces() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, s := range b.sealed {
			if !yield(s.data) {
				return
			}
		}
		if len(b.tail.data) > 0 {
			yield(b.tail.data)
		}
	}
}

// Joined returns the content in one piece, which lasts until the buffer changes.
func (b *Buffer) Joined() []byte {
	if len(b.sealed) == 0 {
		return b.tail.data
	}
	return b.AppendTo(make([]byte, 0, b.Len()))
}

// AppendTo adds a copy of the content to out.
func (b *Buffer) AppendTo(out []byte) []byte {
	for _, s := range b.sealed {
		out = append(out, s.data...)
	}
	return append(out, b.tail.data...)
}

// Reset empties the buffer and releases its chunks.
func (b *Buffer) Reset() {
	for _, s := range b.sealed {
		s.chunk.Release()
	}
	if b.tail.chunk != nil {
		b.tail.chunk.Release()
	}
	b.forget()
}

func (b *Buffer) forget() {
	b.sealed, b.sealedBytes, b.tail = emptied(b.sealed), 0, segment{}
}

// grow goes by the last chunk and not by the whole buffer, or each small message
// between two shared chunks would take a large one.
func (b *Buffer) grow(n int) {
	c := newChunk(max(n, min(4*len(b.tail.data), maxGrowth)), b.Account)
	b.seal()
	b.tail = segment{c, c.bytes}
}

func (b *Buffer) seal() {
	if len(b.tail.data) > 0 {
		b.sealed = append(b.sealed, b.tail)
		b.sealedBytes += len(b.tail.data)
	} else if b.tail.chunk != nil {
		b.tail.chunk.Release()
	}
	b.tail = segment{}
}

func emptied(segments []segment) []segment {
	if cap(segments) > keptSegments {
		return nil
	}
	clear(segments)
	return segments[:0]
}

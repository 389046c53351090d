package aof

import (
	"io"
	"slices"
)

const (
	chunkSize = 256 << 10
	// keptChunks is how many chunks an empty Buffer keeps for reuse.
	keptChunks = 16
)

// Buffer holds encoded commands in chunks. It grows without moving what it has, so
// a large transaction takes its own size and is copied once. The zero value is empty.
type Buffer struct {
	chunks [][]byte // all but the last are full
	free   [][]byte
	size   int
}

// place is a position in a Buffer.
type place struct{ chunk, offset int }

// Len counts the bytes.
func (b *Buffer) Len() int { return b.size }

// Reset empties the buffer.
func (b *Buffer) Reset() {
	for _, chunk := range b.chunks[:min(len(b.chunks), keptChunks-len(b.free))] {
		b.free = append(b.free, chunk[:0])
	}
	clear(b.chunks)
	b.chunks, b.size = b.chunks[:0], 0
}

// WriteLast writes the last n bytes, of which there must be as many.
func (b *Buffer) WriteLast(out io.Writer, n int) error {
	skip := b.size - n
	for _, chunk := range b.chunks {
		if skip < len(chunk) {
			if _, err := out.Write(chunk[skip:]); err != nil {
				return err
			}
		}
		skip = max(0, skip-len(chunk))
	}
	return nil
}

// end returns the place of the next byte, in a chunk that has room for it.
func (b *Buffer) end() place {
	if last := len(b.chunks) - 1; last >= 0 && len(b.chunks[last]) < chunkSize-len(multiCommand) {
		return place{last, len(b.chunks[last])}
	}
	if last := len(b.free) - 1; last >= 0 {
		b.chunks, b.free = append(b.chunks, b.free[last]), slices.Delete(b.free, last, last+1)
	} else {
		b.chunks = append(b.chunks, make([]byte, 0, chunkSize))
	}
	return place{len(b.chunks) - 1, 0}
}

// write leaves room in each chunk for insertMulti.
func (b *Buffer) write(data []byte) {
	b.size += len(data)
	for len(data) > 0 {
		at := b.end()
		n := min(len(data), chunkSize-len(multiCommand)-at.offset)
		b.chunks[at.chunk], data = append(b.chunks[at.chunk], data[:n]...), data[n:]
	}
}

// insertMulti moves only the rest of one chunk.
func (b *Buffer) insertMulti(at place) {
	b.chunks[at.chunk] = slices.Insert(b.chunks[at.chunk], at.offset, []byte(multiCommand)...)
	b.size += len(multiCommand)
}

// truncate goes back to a place, at which the buffer had a size.
func (b *Buffer) truncate(at place, size int) {
	b.chunks, b.size = slices.Delete(b.chunks, at.chunk+1, len(b.chunks)), size
	b.chunks[at.chunk] = b.chunks[at.chunk][:at.offset]
}

package socket

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// Chunks of 512 bytes to 1 MiB are pooled by powers of two. Larger ones are
// rare enough to leave to the garbage collector.
const (
	minChunkBits = 9
	maxChunkBits = 20
)

var chunkPools [maxChunkBits - minChunkBits + 1]sync.Pool

// Chunk is pooled memory that several buffers can hold at once.
type Chunk struct {
	bytes   []byte
	holders atomic.Int32
}

func chunkClass(size int) int {
	return max(bits.Len(uint(size-1)), minChunkBits) - minChunkBits
}

// newChunk returns an empty chunk with room for size bytes, held by the caller.
func newChunk(size int) *Chunk {
	var c *Chunk
	if class := chunkClass(size); class < len(chunkPools) {
		c, _ = chunkPools[class].Get().(*Chunk)
		size = 1 << (class + minChunkBits)
	}
	if c == nil {
		c = &Chunk{bytes: make([]byte, 0, size)}
	}
	c.holders.Store(1)
	return c
}

// CopyChunk returns a chunk with a copy of data, which must not be empty, to
// pass to Buffer.Share. The caller releases it once it has been shared.
func CopyChunk(data []byte) *Chunk {
	c := newChunk(len(data))
	c.bytes = append(c.bytes, data...)
	return c
}

// Release gives up one hold on the chunk. The last returns it to its pool.
func (c *Chunk) Release() {
	if c.holders.Add(-1) > 0 {
		return
	}
	if class := chunkClass(cap(c.bytes)); class < len(chunkPools) {
		c.bytes = c.bytes[:0]
		chunkPools[class].Put(c)
	}
}

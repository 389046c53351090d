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

// Account adds up the memory of some chunks. One that is shared counts once.
type Account struct{ bytes atomic.Int64 }

// Bytes returns the memory of the account's chunks that are in use.
func (a *Account) Bytes() int64 { return a.bytes.Load() }

// Chunk is pooled memory that several buffers can hold at once.
type Chunk struct {
	bytes   []byte
	account *Account // may be nil
	encode  Encoder  // nil unless the bytes have yet to be encoded; such a chunk is not pooled
	holders atomic.Int32
}

func chunkClass(size int) int {
	return max(bits.Len(uint(size-1)), minChunkBits) - minChunkBits
}

// newChunk returns an empty chunk with room for size bytes, held by the caller.
func newChunk(size int, account *Account) *Chunk {
	var c *Chunk
	if class := chunkClass(size); class < len(chunkPools) {
		c, _ = chunkPools[class].Get().(*Chunk)
		size = 1 << (class + minChunkBits)
	}
	if c == nil {
		c = &Chunk{bytes: make([]byte, 0, size)}
	}
	c.hold(account)
	return c
}

func (c *Chunk) hold(account *Account) {
	c.holders.Store(1)
	if c.account = account; account != nil {
		account.bytes.Add(int64(cap(c.bytes)))
	}
}

// NewChunk returns a chunk of the bytes that fill appends, 1 to size of them, to
// pass to Buffer.Share. The caller releases it once it has been shared.
func NewChunk(size int, account *Account, fill func([]byte) []byte) *Chunk {
	c := newChunk(size, account)
	c.bytes = c.bytes[:len(fill(c.bytes))]
	return c
}

// Len returns the number of bytes in a chunk from NewChunk.
func (c *Chunk) Len() int { return len(c.bytes) }

// Release gives up one hold on the chunk. The last returns it to its pool.
func (c *Chunk) Release() {
	if c.holders.Add(-1) > 0 {
		return
	}
	if c.account != nil {
		c.account.bytes.Add(-int64(cap(c.bytes)))
		c.account = nil
	}
	if class := chunkClass(cap(c.bytes)); class < len(chunkPools) && c.encode == nil {
		c.bytes = c.bytes[:0]
		chunkPools[class].Put(c)
	}
}

package socket

import (
	"runtime"
	"sync"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
)

const (
	wideBatch = eventloop.WritesPerCore
	// yieldEvery is how many writes of a wide batch go between two yields. These may keep every core busy, and
	// a reader that gets one meanwhile can add its messages to the writes that are left.
	yieldEvery = 16
	// bytesPerWrite is how much output costs about as much again as a small write.
	bytesPerWrite = 16 << 10
)

var batchPool = sync.Pool{New: func() any { return new(Batch) }}

// Flusher is a connection with queued output. Conn describes the methods.
type Flusher interface {
	Flush()
	FlushSoon()
}

// Batch collects connections under a lock, to flush them after it is released.
type Batch struct {
	conns []Flusher
	bytes int64
}

// NewBatch returns an empty batch, which is good for one Flush.
func NewBatch() *Batch { return batchPool.Get().(*Batch) }

// Add includes a connection in the flush, for which so many bytes have just been queued.
func (b *Batch) Add(c Flusher, bytes int64) { b.conns, b.bytes = append(b.conns, c), b.bytes+bytes }

// Writes implements eventloop.Output.
func (b *Batch) Writes() int { return len(b.conns) + int(b.bytes/bytesPerWrite) }

// Flush flushes the connections, on several cores if that is much work.
func (b *Batch) Flush() { b.FlushWide(runtime.Gosched) }

// FlushWide implements eventloop.Output.
func (b *Batch) FlushWide(yield func()) {
	switch shares := min(b.Writes()/wideBatch, len(b.conns)); shares {
	case 0:
		flushAll(b.conns, nil)
	case 1:
		flushAll(b.conns, yield)
	default:
		flushShared(b.conns, shares, yield)
	}
	b.recycle()
}

// FlushSoon is Flush by way of Conn.FlushSoon.
func (b *Batch) FlushSoon() {
	for _, c := range b.conns {
		c.FlushSoon()
	}
	b.recycle()
}

func (b *Batch) recycle() {
	clear(b.conns)
	b.conns, b.bytes = b.conns[:0], 0
	batchPool.Put(b)
}

func flushShared(conns []Flusher, shares int, yield func()) {
	var helpers sync.WaitGroup
	for cores := min(runtime.GOMAXPROCS(0), shares); cores > 1; cores-- {
		share := conns[:len(conns)/cores]
		conns = conns[len(share):]
		helpers.Go(func() { flushAll(share, yield) })
	}
	flushAll(conns, yield)
	helpers.Wait()
}

// flushAll yields now and then, unless yield is nil.
func flushAll(conns []Flusher, yield func()) {
	for i, c := range conns {
		if c.Flush(); yield != nil && i%yieldEvery == yieldEvery-1 {
			yield()
		}
	}
}

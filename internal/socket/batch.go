package socket

import (
	"runtime"
	"sync"
)

// wideBatch is the least number of connections that is worth a core of its own.
const wideBatch = 256

var batchPool = sync.Pool{New: func() any { return new(Batch) }}

// Flusher is a connection with queued output. Conn describes the methods.
type Flusher interface {
	Flush()
	FlushSoon()
}

// Batch collects connections under a lock, to flush them after it is released.
type Batch struct{ conns []Flusher }

// NewBatch returns an empty batch, which is good for one Flush.
func NewBatch() *Batch { return batchPool.Get().(*Batch) }

// Add includes a connection in the flush.
func (b *Batch) Add(c Flusher) { b.conns = append(b.conns, c) }

// Flush flushes the connections, on several cores if there are many.
func (b *Batch) Flush() {
	if len(b.conns) < 2*wideBatch {
		flushAll(b.conns)
	} else {
		flushShared(b.conns)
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
	b.conns = b.conns[:0]
	batchPool.Put(b)
}

func flushShared(conns []Flusher) {
	var helpers sync.WaitGroup
	for cores := min(runtime.GOMAXPROCS(0), len(conns)/wideBatch); cores > 1; cores-- {
		share := conns[:len(conns)/cores]
		conns = conns[len(share):]
		helpers.Go(func() { flushAll(share) })
	}
	flushAll(conns)
	helpers.Wait()
}

func flushAll(conns []Flusher) {
	for _, c := range conns {
		c.Flush()
	}
}

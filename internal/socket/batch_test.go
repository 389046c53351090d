package socket

import (
	"sync/atomic"
	"testing"
)

type countedFlusher struct{ flushes atomic.Int32 }

func (c *countedFlusher) Flush()     { c.flushes.Add(1) }
func (c *countedFlusher) FlushSoon() { c.Flush() }

func TestABatchFlushesEachOnceAndYieldsIfItIsMuchWork(t *testing.T) {
	for _, c := range []struct {
		conns  int
		bytes  int64
		yields bool
	}{
		{wideBatch - 1, 1, false},
		{wideBatch, 1, true},
		{5*wideBatch + 3, 1, true},
		{wideBatch - 1, 2 * bytesPerWrite, true},
		{1, 4 * wideBatch * bytesPerWrite, false},
	} {
		batch, conns := NewBatch(), make([]countedFlusher, c.conns)
		for i := range conns {
			batch.Add(&conns[i], c.bytes)
		}
		var yielded atomic.Bool
		if batch.FlushWide(func() { yielded.Store(true) }); yielded.Load() != c.yields {
			t.Errorf("%d connections with %d bytes each: yielded is %v", c.conns, c.bytes, yielded.Load())
		}
		for i := range conns {
			if got := conns[i].flushes.Load(); got != 1 {
				t.Fatalf("connection %d of %d was flushed %d times", i, c.conns, got)
			}
		}
	}
}

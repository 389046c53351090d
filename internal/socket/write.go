package socket

import "runtime"

const (
	// flushRounds is how often one Flush writes for others who queue output
	// meanwhile, before it leaves the rest to a writer goroutine.
	flushRounds = 3
	// portableWrite caps a blocking write, so that progress shows during a large one.
	portableWrite = 256 << 10
)

// Enqueue moves the buffer's content to the output queue, for the next Flush.
// The caller bounds the queue, by Pending.
func (c *Conn) Enqueue(b *Buffer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != open {
		b.Reset()
		return
	}
	c.pending.Add(int64(b.Len()))
	c.queue.Take(b)
}

// Pending returns the bytes that are queued and not yet written.
func (c *Conn) Pending() int64 { return c.pending.Load() }

// Written returns the bytes written so far.
func (c *Conn) Written() int64 { return c.written.Load() }

// Flush writes the queue as far as the socket takes it without blocking, and
// leaves the rest to a writer goroutine. If somebody is writing already, they
// take this output along.
func (c *Conn) Flush() {
	c.mu.Lock()
	if c.state == aborted {
		c.mu.Unlock()
		c.Close()
		return
	}
	claimed := !c.writing && c.loadLocked()
	c.mu.Unlock()
	if !claimed {
		return
	}
	for round := 0; round < flushRounds && c.direct != nil; round++ {
		if err := c.direct.write(false); err != nil {
			c.fail(err)
			return
		}
		if c.flown < len(c.flight) {
			break
		}
		if !c.reload() {
			return
		}
	}
	go c.drain()
}

// FlushSoon is Flush after the goroutines that are ready to run have had their
// turn, so that what they queue goes out in the same write. Their own calls
// return at once. Yielding costs more than a write that it does not save, so it
// is for callers who expect company.
func (c *Conn) FlushSoon() {
	if c.gathering.CompareAndSwap(false, true) {
		runtime.Gosched()
		c.gathering.Store(false)
		c.Flush()
	}
}

// drain is the writer goroutine. Linger waits for it.
func (c *Conn) drain() {
	for more := true; more; more = c.reload() {
		if err := c.writeFlight(); err != nil {
			c.fail(err)
			return
		}
	}
}

func (c *Conn) writeFlight() error {
	if c.direct != nil {
		return c.direct.write(true)
	}
	for c.flown < len(c.flight) {
		n, err := c.writeSome(c.flight[c.flown:])
		if err != nil {
			return err
		}
		c.advance(n)
	}
	return nil
}

func (c *Conn) writeSome(segments []segment) (int, error) {
	if c.secure != nil {
		return c.secure.writeAll(segments, portableWrite)
	}
	data := segments[0].data
	return c.net.Write(data[:min(len(data), portableWrite)])
}

// advance drops n written bytes from the front of the flight.
func (c *Conn) advance(n int) {
	c.pending.Add(-int64(n))
	c.written.Add(int64(n))
	for n > 0 {
		s := &c.flight[c.flown]
		if n < len(s.data) {
			s.data = s.data[n:]
			break
		}
		n -= len(s.data)
		s.chunk.Release()
		*s = segment{}
		c.flown++
	}
	if c.onWrite != nil {
		c.onWrite()
	}
}

func (c *Conn) reload() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loadLocked()
}

// loadLocked makes the queue the next flight and the caller its writer. It
// reports false, and leaves nobody writing, if there is nothing to write.
func (c *Conn) loadLocked() bool {
	c.queue.seal()
	c.flight, c.queue.sealed = c.queue.sealed, emptied(c.flight)
	c.flown, c.queue.sealedBytes = 0, 0
	c.writing = len(c.flight) > 0
	if !c.writing && (c.state == finishing || c.state == ended) {
		c.endLocked()
	}
	return c.writing
}

// fail ends the caller's turn as writer after an error.
func (c *Conn) fail(cause error) {
	c.writeErr.Store(&cause)
	for _, s := range c.flight[c.flown:] {
		c.pending.Add(-int64(len(s.data)))
		s.chunk.Release()
	}
	c.Close()
	c.reload()
}

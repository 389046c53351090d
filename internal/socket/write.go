package socket

import (
	"runtime"
	"slices"
)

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
	if c.out == nil {
		c.out = outputs.Get().(*output)
	}
	c.pending.Add(int64(b.Len()))
	c.out.queue.Take(b)
}

// Pending returns the bytes that are queued and not yet written.
func (c *Conn) Pending() int64 { return c.pending.Load() }

// WakeBelow asks for one Wake, after the next write that leaves less than so many bytes pending.
func (c *Conn) WakeBelow(bytes int32) { c.wakeBelow.Store(bytes) }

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
	for round := 0; round < flushRounds && c.writesAtOnce(); round++ {
		if err := c.writeCurrent(false); err != nil {
			c.fail(err)
			return
		}
		if !c.out.current.done() {
			break
		}
		if !c.reload() {
			return
		}
	}
	go c.drain()
}

// writesAtOnce reports whether the caller of Flush should write. Encrypting more than a record would keep
// it from the other connections that it has to flush, and a link's reader from its link.
func (c *Conn) writesAtOnce() bool {
	return (c.onLoop != nil || c.direct != nil) && (c.secure == nil || c.Pending() <= maxRecord)
}

// FlushSoon is Flush after the goroutines that are ready to run have had their
// turn, so that what they queue goes out in the same write. Their own calls
// return at once. Yielding is a loss unless it saves a write, so it is for
// callers who expect others to have output too.
func (c *Conn) FlushSoon() {
	if !c.swapGathering(true) {
		runtime.Gosched()
		c.swapGathering(false)
		c.Flush()
	}
}

func (c *Conn) swapGathering(to bool) (was bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was, c.gathering = c.gathering, to
	return was
}

// drain is the writer goroutine. Linger waits for it.
func (c *Conn) drain() {
	for more := true; more; more = c.reload() {
		if err := c.writeCurrent(true); err != nil {
			c.fail(err)
			return
		}
	}
}

// writeCurrent writes all of the pending write if wait is set, else at most what the socket takes now.
func (c *Conn) writeCurrent(wait bool) error {
	switch unencoded := slices.ContainsFunc(c.out.current.rest(), segment.unencoded); {
	case unencoded && wait:
		return c.writeEncoding()
	case unencoded:
		return nil
	case c.secure != nil:
		return c.writeSecure(wait)
	}
	return c.transmit(wait)
}

// transmit gives outbound to the network. Only the direct path can do so without waiting.
func (c *Conn) transmit(wait bool) error {
	if c.onLoop != nil {
		return c.transmitOnLoop(wait)
	}
	if c.direct != nil {
		return c.direct.write(wait)
	}
	for out := c.outbound(); !out.done(); {
		data := out.rest()[0].data
		if c.secure == nil { // records come in steps already
			data = data[:min(len(data), portableWrite)]
		}
		n, err := c.net.Write(data)
		if err != nil {
			return err
		}
		c.transmitted(n)
	}
	return nil
}

// outbound returns the bytes that the network gets next.
func (c *Conn) outbound() *pendingWrite {
	if c.secure != nil {
		return &c.secure.records
	}
	return &c.out.current
}

// transmitted drops n bytes from outbound.
func (c *Conn) transmitted(n int) {
	if c.secure != nil {
		c.secure.records.drop(n)
	} else {
		c.advance(n)
	}
}

// advance counts n bytes of the pending write as written.
func (c *Conn) advance(n int) {
	c.written.Add(int64(n))
	c.out.current.drop(n)
	c.lowerPending(n)
	if c.onWrite != nil {
		c.onWrite()
	}
}

func (c *Conn) lowerPending(bytes int) {
	if c.pending.Add(-int64(bytes)) < int64(c.wakeBelow.Load()) && c.wakeBelow.Swap(0) > 0 {
		c.Wake()
	}
}

func (c *Conn) reload() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loadLocked()
}

// loadLocked makes the queue the next pending write and the caller its writer. It
// reports false, and leaves nobody writing, if there is nothing to write.
func (c *Conn) loadLocked() bool {
	if out := c.out; out != nil {
		out.current.load(&out.queue)
		if c.writing = !out.current.done(); !c.writing {
			c.out = nil
			outputs.Put(out)
		}
	}
	if !c.writing && (c.state == finishing || c.state == ended) {
		c.endLocked()
	}
	return c.writing
}

// fail ends the caller's turn as writer after an error.
func (c *Conn) fail(cause error) {
	c.pending.Add(-int64(c.out.current.abandon()))
	c.outbound().abandon()
	if c.keepsInput && c.HungUp() {
		c.endOutput() // the reader comes to the end of the input without waiting
	} else {
		c.writeErr.Store(&cause)
		c.Close()
	}
	c.lowerPending(0) // a reader that waits for room has to learn of the end
	c.reload()
}

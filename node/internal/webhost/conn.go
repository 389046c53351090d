package webhost

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

type connState uint8

const (
	open     connState = iota
	finished           // it takes no more output
	aborted            // and what it had is dropped
)

// memoryConn is the browser.Conn of a request. Output stays in the engine's own
// chunks, shared with other subscribers, until the request's goroutine has used it.
type memoryConn struct {
	local, remote net.Addr
	changed       chan struct{} // has a value when there may be something to take

	pending   atomic.Int64 // queued, or taken and not yet used
	written   atomic.Int64
	wakeBelow atomic.Int32

	mu        sync.Mutex
	queue     socket.Buffer
	state     connState
	woken     bool
	interrupt func() // for the first Flush after Abort; nil after that, or after close
}

func (c *memoryConn) LocalAddr() net.Addr  { return c.local }
func (c *memoryConn) RemoteAddr() net.Addr { return c.remote }
func (c *memoryConn) Pending() int64       { return c.pending.Load() }
func (c *memoryConn) Written() int64       { return c.written.Load() }

// HungUp is for clients that wait for keys, which a request never does.
func (c *memoryConn) HungUp() bool { return false }

func (c *memoryConn) Enqueue(b *socket.Buffer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != open {
		b.Reset()
		return
	}
	c.pending.Add(int64(b.Len()))
	c.queue.Take(b)
}

func (c *memoryConn) Finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = max(c.state, finished)
}

func (c *memoryConn) Abort() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending.Add(-int64(c.queue.Len()))
	c.queue.Reset()
	c.state = aborted
}

func (c *memoryConn) Wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.woken = true
	c.signal()
}

func (c *memoryConn) WakeBelow(bytes int32) { c.wakeBelow.Store(bytes) }

func (c *memoryConn) FlushSoon() { c.Flush() }

func (c *memoryConn) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == aborted && c.interrupt != nil {
		c.interrupt()
		c.interrupt = nil
	}
	c.signal()
}

func (c *memoryConn) signal() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// take moves the queue to the end of a buffer, where it stays pending until it is used.
// It reports whether the session is to run again, and whether the output has ended.
func (c *memoryConn) take(to *socket.Buffer) (woken, ended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	to.Take(&c.queue)
	woken, c.woken = c.woken, false
	return woken, c.state != open
}

// used counts bytes that were taken as written.
func (c *memoryConn) used(bytes int) {
	c.written.Add(int64(bytes))
	if c.pending.Add(-int64(bytes)) < int64(c.wakeBelow.Load()) && c.wakeBelow.Swap(0) > 0 {
		c.Wake()
	}
}

// close drops the output. Once it returns, the request is not interrupted.
func (c *memoryConn) close() {
	c.mu.Lock()
	c.interrupt = nil
	c.mu.Unlock()
	c.Abort()
}

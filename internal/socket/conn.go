// Package socket moves bytes for clients and links at the least cost per
// connection. An idle Conn holds no buffer, and on an event loop no goroutine. Output is written
// without blocking, and a writer goroutine exists only while the socket is full or has much to encrypt.
//
// That needs a TCP or Unix socket on Linux, bare or under a Secure. Otherwise a waiting
// reader holds a buffer and every flush goes through the writer goroutine.
package socket

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
)

// lingerTime is how long a finished connection waits for the other side to
// stop sending. Closing with input unread resets the connection, which
// discards the output that the kernel still has.
const lingerTime = 250 * time.Millisecond

type state uint8

const (
	open      state = iota
	finishing       // takes no more output; ends when the queue is written
	aborted         // the next Flush closes it
	ended           // nothing more will be written
)

// Conn is a connection with one reader and one ordered output queue. Only Flush, Close, HungUp
// and the reader's methods touch the socket, so the others may be called under a busy lock.
type Conn struct {
	// Fixed before the first turn.
	net     net.Conn          // what is under secure, if that is set
	onLoop  *eventloop.Socket // net, if it is one
	direct  *directIO         // nil on a loop, and where the connection has no fast path
	secure  *Secure           // nil unless the connection is one
	onWrite func()
	handler eventloop.Handler

	// Owned by the reader.
	input   input
	maxRead int32

	wakeBelow atomic.Int32 // 0 unless WakeBelow has asked
	pending   atomic.Int64 // queued or being written
	written   atomic.Int64
	writeErr  atomic.Pointer[error] // why a writer closed the connection

	mu      sync.Mutex
	changed *sync.Cond // signals a Wake, and the end of the output and of its writer; nil until somebody waits
	out     *output    // nil while nothing is queued and nobody is writing
	writing bool
	state   state

	gathering         bool // a FlushSoon is yielding
	woken, awaitsWake bool

	// These are not guarded by mu. They stand here to save padding.
	keepsInput bool // fixed; a write which the other side refuses ends only the output
	inTurn     bool // owned by the reader; see Serve
}

// output is what a Conn has yet to write. It is pooled, since most connections have none.
type output struct {
	queue   Buffer
	current pendingWrite // owned by the goroutine that set Conn.writing
}

var outputs = sync.Pool{New: func() any { return new(output) }}

// Init wraps a connection. The caller has the Conn as a field, so that an idle one is a single allocation. A read takes up
// to maxRead bytes. If onWrite is not nil it is called, with no lock held, whenever output has been written.
func (c *Conn) Init(conn net.Conn, maxRead int, onWrite func()) {
	c.net, c.onWrite = conn, onWrite
	if s, ok := conn.(*Secure); ok {
		c.net, c.secure = s.buffer.Conn, s
	}
	c.onLoop, _ = c.net.(*eventloop.Socket)
	c.direct = newDirectIO(c)
	c.SetMaxRead(maxRead)
}

// KeepInput lets the reader have all that the other side sent before it closed, even once
// a write has failed for that reason. It must come before any other call.
func (c *Conn) KeepInput() { c.keepsInput = true }

// RemoteAddr returns the other side's address. That of a Unix socket has no name
// of its own, so it is LocalAddr.
func (c *Conn) RemoteAddr() net.Addr {
	addr := c.net.RemoteAddr()
	if _, local := addr.(*net.UnixAddr); local {
		return c.LocalAddr()
	}
	return addr
}

// LocalAddr returns this side's address. As in Redis, a Unix socket's path is
// followed by ":0", since clients split every address at its last colon.
func (c *Conn) LocalAddr() net.Addr {
	if addr, local := c.net.LocalAddr().(*net.UnixAddr); local {
		return &net.UnixAddr{Net: addr.Net, Name: addr.Name + ":0"}
	}
	return c.net.LocalAddr()
}

// Finish ends the output after what is queued. It takes effect at the next Flush.
func (c *Conn) Finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = max(c.state, finishing)
}

// Abort drops the queued output. The next Flush closes the connection.
func (c *Conn) Abort() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropQueueLocked()
	c.state = max(c.state, aborted)
}

// Close closes the connection at once, from any goroutine.
func (c *Conn) Close() {
	c.endOutput()
	_ = c.net.Close()
}

func (c *Conn) endOutput() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropQueueLocked()
	c.endLocked()
}

// Linger is the reader's last call. It discards input until the output has
// ended, by Finish, Abort, Close or an error, closes the connection, and waits
// for the writer.
func (c *Conn) Linger() {
	for !c.hasEnded() {
		data, err := c.Read()
		c.Consume(len(data))
		if err != nil && !errors.Is(err, ErrInterrupted) {
			break
		}
	}
	c.input.release()

	c.mu.Lock()
	for c.state != ended || c.writing {
		c.waitLocked()
	}
	c.mu.Unlock()

	if c.closeWrite() == nil {
		defer time.AfterFunc(lingerTime, c.Close).Stop()
		_ = c.net.SetReadDeadline(time.Time{}) // which an Interrupt may have left
		_, _ = io.Copy(io.Discard, c.net)
	}
	c.Close()
}

func (c *Conn) closeWrite() error {
	if c.secure != nil {
		return c.endSecure()
	}
	if half, ok := c.net.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *Conn) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state == ended
}

func (c *Conn) endLocked() {
	c.state = ended
	c.Interrupt()
	c.broadcastLocked()
}

func (c *Conn) waitLocked() {
	if c.changed == nil {
		c.changed = sync.NewCond(&c.mu)
	}
	c.changed.Wait()
}

func (c *Conn) broadcastLocked() {
	if c.changed != nil {
		c.changed.Broadcast()
	}
}

func (c *Conn) dropQueueLocked() {
	if c.out != nil {
		c.pending.Add(-int64(c.out.queue.Len()))
		c.out.queue.Reset()
	}
}

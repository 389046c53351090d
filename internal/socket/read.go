package socket

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"time"
)

// QuietRead is the most that a read takes on a connection whose recent ones were small.
const QuietRead = 4 << 10

// ErrInterrupted is what Read returns after Interrupt, or in a loop's turn without input. The connection is intact.
var ErrInterrupted = errors.New("socket: read interrupted")

// Read waits for input and returns all that has not been consumed, on error
// too. The bytes are valid until the next Read.
func (c *Conn) Read() ([]byte, error) {
	var err error
	before := len(c.input.unread())
	if c.secure != nil {
		err = c.readSecure()
	} else {
		err = c.receive()
	}
	c.sizeNextRead(len(c.input.unread()) - before)
	if err != nil && c.onLoop == nil && errors.Is(err, os.ErrDeadlineExceeded) {
		_ = c.net.SetReadDeadline(time.Time{})
		err = ErrInterrupted
	}
	if cause := c.writeErr.Load(); err != nil && cause != nil {
		err = *cause // or the reader would know only that the connection was closed
	}
	return c.input.unread(), err
}

// receive waits for bytes from the network, and adds them to inbound.
func (c *Conn) receive() error {
	if c.onLoop != nil {
		return c.receiveOnLoop()
	}
	if c.direct != nil {
		return c.direct.read()
	}
	in := c.inbound()
	n, err := c.net.Read(in.room())
	if n == 0 {
		return err
	}
	in.end += n
	return nil
}

// inbound returns where the network's bytes go.
func (c *Conn) inbound() *input {
	if c.secure != nil {
		return &c.secure.buffer.received
	}
	return &c.input
}

// HungUp reports whether the other side has ended its input, however much of that is
// unread. Any goroutine may ask, and it never blocks. Without the direct path it reports false.
func (c *Conn) HungUp() bool {
	if c.onLoop != nil {
		return c.hungUpOnLoop()
	}
	return c.direct != nil && c.direct.hungUp()
}

// SetMaxRead changes how much the following reads take at most.
func (c *Conn) SetMaxRead(bytes int) {
	if c.maxRead != int32(bytes) {
		c.maxRead = int32(bytes)
		c.sizeNextRead(0)
	}
}

// sizeNextRead keeps a read's buffer in proportion to what the recent ones have brought. The reader holds it while it
// waits for a lock, and without the direct path while it waits for input too, so there only the last read counts.
func (c *Conn) sizeNextRead(received int) {
	size := 8 * int32(received)
	if c.onLoop != nil || c.direct != nil {
		size = max(size, c.input.readSize-c.input.readSize/4)
	} else {
		size /= 4
	}
	size = min(max(size, QuietRead), c.maxRead)
	c.input.readSize, c.inbound().readSize = size, size
}

// Prepend is for bytes that were taken from the connection before Init. Unread returns them.
func (c *Conn) Prepend(data []byte) {
	for len(data) > 0 {
		n := copy(c.input.room(), data)
		c.input.end, data = c.input.end+n, data[n:]
	}
	if c.onLoop != nil {
		c.onLoop.KeepInput() // TLS may hold more, which no event would announce
	}
}

// Unread returns what Read last did, without what has been consumed since.
func (c *Conn) Unread() []byte { return c.input.unread() }

// Consume marks the first n bytes of the input as dealt with.
func (c *Conn) Consume(n int) { c.input.start += n }

// Interrupt makes the current or the next Read return, from any goroutine.
// Several calls may end in one ErrInterrupted.
func (c *Conn) Interrupt() {
	if c.onLoop != nil {
		c.onLoop.Interrupt()
	} else {
		_ = c.net.SetReadDeadline(time.Unix(1, 0))
	}
}

// input holds the bytes received and not yet consumed, in memory that stays in
// proportion to them.
type input struct {
	chunk      *Chunk
	start, end int
	readSize   int32
}

func (in *input) unread() []byte {
	if in.chunk == nil {
		return nil
	}
	return in.chunk.bytes[in.start:in.end:in.end]
}

func (in *input) capacity() int {
	if in.chunk == nil {
		return 0
	}
	return cap(in.chunk.bytes)
}

// room returns the space for the next read.
func (in *input) room() []byte {
	unread, capacity, readSize := in.end-in.start, in.capacity(), int(in.readSize)
	want := max(readSize, 2*unread)
	switch {
	case capacity > 8*want:
		in.move(want)
	case capacity < want && capacity-in.end < readSize/2:
		// The unused end is doubled too, or the sizes would fall short of powers of two, and some commands take a copy more.
		in.move(max(want, 2*(capacity-in.start)))
	case unread == 0, capacity-in.end < readSize/2:
		in.start, in.end = 0, copy(in.chunk.bytes[:capacity], in.unread())
	}
	return in.chunk.bytes[in.end:min(in.capacity(), in.end+readSize)]
}

// shrink gives back the memory that a wait for more input does not need.
func (in *input) shrink() {
	if unread := in.end - in.start; unread == 0 {
		in.release()
	} else if unread < in.capacity()/8 {
		in.move(unread)
	}
}

// moveStep is the most that move copies at once. The runtime cannot interrupt a copy,
// and a collection that waits for a long one keeps other goroutines from their cores.
const moveStep = 256 << 10

func (in *input) move(capacity int) {
	to, n := newChunk(capacity, nil), 0
	for piece := range slices.Chunk(in.unread(), moveStep) {
		if n > 0 {
			runtime.Gosched()
		}
		n += copy(to.bytes[n:capacity], piece)
	}
	in.release()
	in.chunk, in.end = to, n
}

func (in *input) release() {
	if in.chunk != nil {
		in.chunk.Release()
	}
	in.chunk, in.start, in.end = nil, 0, 0
}

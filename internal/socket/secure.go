package socket

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Step is how much output a Secure encrypts ahead of the socket. Written moves
// by it, so it divides portableWrite, the grain that callers expect.
type Step int

const (
	// SmallStep is for many connections, since each slow one holds its own copy of a step.
	SmallStep Step = portableWrite / 4
	// LargeStep saves system calls on a few busy ones.
	LargeStep Step = portableWrite
)

const (
	// maxRecord is the most data in one TLS record.
	maxRecord = 16 << 10
	// maxUnsent bounds TLS's own answers, as to key updates, which wait for the next write.
	maxUnsent = 2 * int(LargeStep)
	// alertTime is how long the closing alert may wait for room in the socket.
	alertTime = 5 * time.Second
)

var errUnsent = errors.New("socket: too many TLS messages await an answer")

// Secure is a TLS stream that a Conn can take over. TLS then only turns bytes
// into other bytes, in memory, and the Conn moves those as it does plain ones:
// many records to a system call, and without blocking.
//
// The handshake must have ended, well or not, before the Conn reads or flushes.
type Secure struct {
	*tls.Conn
	buffer tlsBuffer
	step   int

	readErr error // owned by the Conn's reader

	// Owned by the Conn's writer.
	records pendingWrite
	covered int // the bytes of the Conn's pending write that records stand for
}

// NewSecure starts TLS in a role, tls.Client or tls.Server.
func NewSecure(conn net.Conn, role func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config, step Step) *Secure {
	s := &Secure{buffer: tlsBuffer{Conn: conn}, step: int(step)}
	s.Conn = role(&s.buffer, config)
	return s
}

// Close leaves out TLS's closing alert, which could block on a stalled path.
func (s *Secure) Close() error { return s.buffer.Close() }

// readSecure waits for a whole record, and decrypts all that came with it.
func (c *Conn) readSecure() error {
	for {
		n, err := c.secure.decrypt(c.input.room())
		if n > 0 {
			if c.input.end += n; c.onLoop != nil && !errors.Is(err, errNeedInput) {
				c.onLoop.KeepInput()
			}
			return nil // decrypt repeats a real error
		}
		if !errors.Is(err, errNeedInput) {
			return err
		}
		c.input.shrink()
		if err := c.receive(); err != nil {
			return err
		}
	}
}

func (s *Secure) decrypt(room []byte) (n int, err error) {
	s.buffer.inMemory.Store(true)
	for err = s.readErr; err == nil && n < len(room); {
		var size int
		size, err = s.Read(room[n:])
		n += size
	}
	if !errors.Is(err, errNeedInput) {
		s.readErr = err
	}
	return n, err
}

// writeSecure encrypts and sends the pending write step by step. Unless it may wait it
// takes one step, so that a caller with many connections to flush gets on.
func (c *Conn) writeSecure(wait bool) error {
	for s := c.secure; !c.out.current.done(); {
		if s.records.done() {
			if err := s.encrypt(c.out.current.rest()); err != nil {
				return err
			}
		}
		if err := c.transmit(wait); err != nil || !s.records.done() {
			return err
		}
		if c.advance(s.covered); !wait {
			break
		}
	}
	return nil
}

func (s *Secure) encrypt(segments []segment) error {
	s.buffer.inMemory.Store(true)
	s.covered = 0
	for i := 0; i < len(segments) && s.covered < s.step; i++ {
		s.covered = min(s.covered+len(segments[i].data), s.step)
	}
	s.buffer.reserve(s.covered)
	for left := s.covered; left > 0; segments = segments[1:] {
		data := segments[0].data
		n, err := s.Write(data[:min(len(data), left)])
		if err != nil {
			return err
		}
		left -= n
	}
	s.loadRecords()
	return nil
}

func (s *Secure) loadRecords() {
	s.buffer.mu.Lock()
	defer s.buffer.mu.Unlock()
	s.records.load(&s.buffer.unsent)
}

// endSecure sends the closing alert, once nobody is writing.
func (c *Conn) endSecure() error {
	c.secure.buffer.inMemory.Store(true)
	if err := c.secure.CloseWrite(); err != nil {
		return err
	}
	c.secure.loadRecords()
	_ = c.net.SetWriteDeadline(time.Time{}) // TLS has set one that is past
	defer time.AfterFunc(alertTime, c.Close).Stop()
	return c.transmit(true)
}

// tlsBuffer is the connection under TLS. After the handshake it is a buffer each way.
type tlsBuffer struct {
	net.Conn
	inMemory atomic.Bool

	received input // owned by the reading goroutine

	mu     sync.Mutex // since TLS may write from a read
	unsent Buffer
}

func (c *tlsBuffer) Read(p []byte) (int, error) {
	if !c.inMemory.Load() {
		return c.Conn.Read(p)
	}
	n := copy(p, c.received.unread())
	if c.received.start += n; n == 0 {
		return 0, errNeedInput
	}
	return n, nil
}

// reserve makes room for the records of so many bytes to lie in one piece.
func (c *tlsBuffer) reserve(plain int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent.Room(plain + plain/16 + 64)
}

func (c *tlsBuffer) Write(p []byte) (int, error) {
	if !c.inMemory.Load() {
		return c.Conn.Write(p)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsent.Len() > maxUnsent {
		return 0, errUnsent
	}
	c.unsent.Append(p)
	return len(p), nil
}

// errNeedInput says that all received bytes are used up. TLS survives a temporary
// net.Error, even inside a record.
var errNeedInput net.Error = needInputError{}

type needInputError struct{}

func (needInputError) Error() string   { return "socket: no more input yet" }
func (needInputError) Timeout() bool   { return true }
func (needInputError) Temporary() bool { return true }

package socket

import (
	"bufio"
	"crypto/tls"
	"net"
	"os"
	"sync"
)

// Secure is a TLS stream for heavy traffic. TLS makes a system call for each
// record of 16 kB at most; once a Conn has taken over a Secure, one call carries
// many. That costs a buffer each way for as long as it is open.
type Secure struct {
	*tls.Conn
	carrier *carrier
}

// NewSecure starts TLS in a role, tls.Client or tls.Server.
func NewSecure(conn net.Conn, role func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) *Secure {
	c := &carrier{Conn: conn}
	return &Secure{role(c, config), c}
}

// Close leaves out TLS's closing alert, which could block on a stalled path.
func (s *Secure) Close() error { return s.carrier.Close() }

// readAll waits for a record, and then takes those that came with it.
func (s *Secure) readAll(room []byte) (n int, err error) {
	for s.carrier.impatient = false; err == nil && n < len(room); s.carrier.impatient = true {
		var size int
		size, err = s.Read(room[n:])
		n += size
	}
	s.carrier.impatient = false
	return n, err // TLS repeats any error but a timeout at the next read
}

// writeAll writes segments, about limit bytes at most, in one call.
func (s *Secure) writeAll(segments []segment, limit int) (n int, err error) {
	s.carrier.gather()
	for ; len(segments) > 0 && n < limit && err == nil; segments = segments[1:] {
		data := segments[0].data
		var size int
		size, err = s.Write(data[:min(len(data), limit-n)])
		n += size
	}
	if err != nil {
		return 0, err
	}
	return n, s.carrier.release()
}

// carrier is the connection under TLS.
type carrier struct {
	net.Conn

	// Owned by the reading goroutine.
	reader    *bufio.Reader // nil until a Conn takes over
	impatient bool          // a read that would wait times out instead

	mu        sync.Mutex // since TLS may write an alert from a read
	gathering bool
	gathered  []byte
}

func (c *carrier) Read(p []byte) (int, error) {
	switch {
	case c.reader == nil:
		return c.Conn.Read(p)
	case c.impatient && c.reader.Buffered() == 0:
		return 0, os.ErrDeadlineExceeded
	}
	return c.reader.Read(p)
}

func (c *carrier) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.gathering {
		return c.Conn.Write(p)
	}
	c.gathered = append(c.gathered, p...)
	return len(p), nil
}

func (c *carrier) gather() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathering = true
}

func (c *carrier) release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.gathered)
	c.gathering, c.gathered = false, c.gathered[:0]
	return err
}

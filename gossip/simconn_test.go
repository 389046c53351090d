package gossip

import (
	"bytes"
	"io"
	"net"
	"os"
	"time"
)

// simConn is one end of a simulated stream. The network's lock guards it.
type simConn struct {
	machine            *machine
	other              *simConn
	readable, writable chan struct{}

	inbound          []pendingWrite
	inboundBytes     int
	readBy, writeBy  time.Time
	closed, wasReset bool
}

// pendingWrite is a write that has not arrived yet. One without data ends the stream.
type pendingWrite struct {
	data []byte
	due  time.Time
}

func newSimConnLocked(h *machine) *simConn {
	c := &simConn{machine: h, readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
	h.net.streams[c] = true
	return c
}

func (c *simConn) wake() {
	signal(c.readable)
	signal(c.writable)
}

// failureLocked returns what ends a read or write with the given deadline.
func (c *simConn) failureLocked(deadline time.Time) error {
	switch {
	case c.closed:
		return net.ErrClosed
	case !deadline.IsZero() && !time.Now().Before(deadline):
		return os.ErrDeadlineExceeded
	case c.wasReset && !c.machine.frozen:
		return errSimReset
	}
	return nil
}

// waitLocked gives up the lock until a signal or the given time, if any.
func (c *simConn) waitLocked(changed <-chan struct{}, until time.Time) {
	c.machine.net.mu.Unlock()
	defer c.machine.net.mu.Lock()
	if until.IsZero() {
		<-changed
		return
	}
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	}
}

func (c *simConn) Read(p []byte) (int, error) {
	c.machine.net.mu.Lock()
	defer c.machine.net.mu.Unlock()
	for {
		if err := c.failureLocked(c.readBy); err != nil || len(p) == 0 {
			return 0, err
		}
		n, until := 0, c.readBy
		for n < len(p) && c.passableLocked() {
			next := &c.inbound[0]
			if time.Now().Before(next.due) {
				if until.IsZero() || next.due.Before(until) {
					until = next.due
				}
				break
			}
			if len(next.data) == 0 {
				if n == 0 {
					return 0, io.EOF
				}
				break
			}
			copied := copy(p[n:], next.data)
			if n, next.data = n+copied, next.data[copied:]; len(next.data) == 0 {
				c.inbound = c.inbound[1:]
			}
		}
		if n > 0 {
			c.inboundBytes -= n
			signal(c.other.writable)
			return n, nil
		}
		c.waitLocked(c.readable, until)
	}
}

func (c *simConn) passableLocked() bool {
	if len(c.inbound) == 0 || c.machine.frozen || c.machine.dead {
		return false
	}
	size, from := len(c.inbound[0].data), c.other.machine
	return from.carriesLocked(c.machine.addr, size) && (size > 0 || !from.frozen)
}

func (c *simConn) Write(p []byte) (written int, err error) {
	n := c.machine.net
	n.mu.Lock()
	defer n.mu.Unlock()
	for written < len(p) {
		if err := c.failureLocked(c.writeBy); err != nil {
			return written, err
		}
		if size := min(len(p)-written, n.window-c.other.inboundBytes); size > 0 && !c.machine.frozen {
			c.sendLocked(bytes.Clone(p[written : written+size]))
			written += size
		} else {
			c.waitLocked(c.writable, c.writeBy)
		}
	}
	return written, nil
}

func (c *simConn) sendLocked(data []byte) {
	c.other.inbound = append(c.other.inbound, pendingWrite{data, time.Now().Add(c.machine.net.latency)})
	c.other.inboundBytes += len(data)
	signal(c.other.readable)
}

func (c *simConn) Close() error {
	return c.alter(func() {
		if !c.closed {
			c.closed = true
			c.sendLocked(nil)
			delete(c.machine.net.streams, c)
		}
	})
}

func (c *simConn) alter(change func()) error {
	c.machine.net.mu.Lock()
	defer c.machine.net.mu.Unlock()
	change()
	c.wake()
	return nil
}

func (c *simConn) SetDeadline(t time.Time) error {
	return c.alter(func() { c.readBy, c.writeBy = t, t })
}
func (c *simConn) SetReadDeadline(t time.Time) error  { return c.alter(func() { c.readBy = t }) }
func (c *simConn) SetWriteDeadline(t time.Time) error { return c.alter(func() { c.writeBy = t }) }
func (c *simConn) LocalAddr() net.Addr                { return c.machine.netAddr() }
func (c *simConn) RemoteAddr() net.Addr               { return c.other.machine.netAddr() }

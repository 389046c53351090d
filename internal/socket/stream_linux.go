//go:build !386

package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// Direct returns a connection that behaves as conn does, and makes its system calls as a Conn does. The runtime
// would wake its monitor thread for each, which on a stream of small frames costs as much as the call.
// No other goroutine may be using conn.
func Direct(conn net.Conn) net.Conn {
	switch conn := conn.(type) {
	case *Secure:
		conn.buffer.Conn = Direct(conn.buffer.Conn)
	case *net.TCPConn:
		if raw, err := conn.SyscallConn(); err == nil {
			s := &directStream{Conn: conn, raw: raw}
			s.in.try, s.out.try = s.in.tryRead, s.out.tryWrite
			return s
		}
	}
	return conn
}

type directStream struct {
	net.Conn
	raw     syscall.RawConn
	in, out streamCall
}

// streamCall is the Read or Write that is under way. Its callback is bound once, as in directIO.
type streamCall struct {
	mu    sync.Mutex
	try   func(fd uintptr) (done bool)
	data  []byte
	moved int
	errno syscall.Errno
}

func (s *directStream) Read(into []byte) (int, error) {
	n, err := s.in.run("read", s.raw.Read, into)
	if n == 0 && err == nil && len(into) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *directStream) Write(data []byte) (int, error) { return s.out.run("write", s.raw.Write, data) }

func (c *streamCall) run(name string, await func(try func(fd uintptr) bool) error, data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.data, c.moved = data, 0
	err := await(c.try)
	if c.data = nil; err == nil && c.errno != 0 {
		err = os.NewSyscallError(name, c.errno)
	}
	return c.moved, err
}

func (c *streamCall) tryRead(fd uintptr) (done bool) {
	c.move(syscall.SYS_RECVFROM, fd, 0)
	return c.errno != syscall.EAGAIN
}

func (c *streamCall) tryWrite(fd uintptr) (done bool) {
	for c.errno = 0; c.errno == 0 && c.moved < len(c.data); {
		c.move(syscall.SYS_SENDTO, fd, syscall.MSG_NOSIGNAL)
	}
	return c.errno != syscall.EAGAIN
}

func (c *streamCall) move(call, fd, flags uintptr) {
	var n int
	if n, c.errno = transfer(call, fd, unsafe.Pointer(&c.data[c.moved]), len(c.data)-c.moved, flags); c.errno == 0 {
		c.moved += n
	}
}

//go:build !386

package socket

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxVectors is how many segments one writev takes.
const maxVectors = 64

// directIO reads and writes a socket's descriptor. The callbacks are bound
// once and answer through fields, since a closure per call would allocate.
type directIO struct {
	conn *Conn
	raw  syscall.RawConn

	// Owned by the reading goroutine.
	onReadable func(fd uintptr) bool
	readErr    error

	// Owned by the goroutine that is writing.
	onWritable func(fd uintptr) bool
	writeErr   error
	wait       bool
}

func newDirectIO(c *Conn) *directIO {
	switch c.net.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return nil
	}
	raw, err := c.net.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil
	}
	d := &directIO{conn: c, raw: raw}
	d.onReadable, d.onWritable = d.tryRead, d.tryWrite
	return d
}

// read waits for input, holding a buffer only while there is some.
func (d *directIO) read() error {
	if err := d.raw.Read(d.onReadable); err != nil {
		return err
	}
	return d.readErr
}

func (d *directIO) tryRead(fd uintptr) (done bool) {
	_, d.readErr = d.conn.receiveNow(fd)
	return d.readErr != ErrInterrupted //nolint:errorlint // it is never wrapped
}

// receiveNow makes one read, and reports whether that filled the buffer. Without input it returns ErrInterrupted.
func (c *Conn) receiveNow(fd uintptr) (full bool, err error) {
	in := c.inbound()
	room := in.room()
	n, errno := transfer(syscall.SYS_RECVFROM, fd, unsafe.Pointer(&room[0]), len(room), 0)
	switch {
	case errno == syscall.EAGAIN:
		in.shrink()
		return false, ErrInterrupted
	case errno != 0:
		return false, os.NewSyscallError("read", errno)
	case n == 0:
		return false, io.EOF
	}
	in.end += n
	return n == len(room), nil
}

func (d *directIO) hungUp() (closed bool) {
	err := d.raw.Control(func(fd uintptr) { closed = hungUp(fd) })
	return closed || err != nil
}

func hungUp(fd uintptr) bool {
	polled, noWait := unix.PollFd{Fd: int32(fd), Events: unix.POLLRDHUP}, unix.Timespec{}
	// It cannot block, so as in transfer the scheduler is not told.
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&polled)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	return polled.Revents != 0
}

// write sends outbound: all of it if wait is set, else what the socket takes now.
func (d *directIO) write(wait bool) error {
	d.wait = wait
	if err := d.raw.Write(d.onWritable); err != nil {
		return err
	}
	return d.writeErr
}

func (d *directIO) tryWrite(fd uintptr) (done bool) {
	var full bool
	full, d.writeErr = d.conn.transmitNow(fd)
	return !full || !d.wait
}

// transmitNow writes outbound, and reports whether it stopped because the socket is full.
func (c *Conn) transmitNow(fd uintptr) (full bool, err error) {
	for out := c.outbound(); !out.done(); {
		var n int
		var errno syscall.Errno
		if rest := out.rest(); len(rest) == 1 {
			n, errno = transfer(syscall.SYS_SENDTO, fd, unsafe.Pointer(&rest[0].data[0]), len(rest[0].data), syscall.MSG_NOSIGNAL)
		} else {
			n, errno = writeVectors(fd, rest)
		}
		if errno == syscall.EAGAIN {
			return true, nil
		}
		if errno != 0 {
			return false, os.NewSyscallError("write", errno)
		}
		c.transmitted(n)
	}
	return false, nil
}

// writeVectors is kept apart so that its array weighs only on the stacks that use it.
//
//go:noinline
func writeVectors(fd uintptr, segments []segment) (int, syscall.Errno) {
	var vectors [maxVectors]syscall.Iovec
	n := min(len(segments), maxVectors)
	for i, s := range segments[:n] {
		vectors[i].Base = &s.data[0]
		vectors[i].SetLen(len(s.data))
	}
	return transfer(syscall.SYS_WRITEV, fd, unsafe.Pointer(&vectors[0]), n, 0)
}

// transfer makes a system call on a non-blocking socket. As it cannot block,
// the scheduler is not told, which spares a hand-off of the thread's work.
func transfer(call, fd uintptr, data unsafe.Pointer, size int, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(data), uintptr(size), flags, 0, 0)
		if errno != syscall.EINTR {
			return int(n), errno
		}
	}
}

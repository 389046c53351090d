package eventloop

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
	"unique"
)

// Socket is a connection on a loop. As a net.Conn it blocks its caller, and has no deadlines. A Handler
// and whoever writes its output make their own system calls instead, between Use and Done.
type Socket struct {
	loop   *loop
	fd     descriptor
	remote netip.AddrPort // not valid for a Unix socket
	local  unique.Handle[localAddress]
	schedule
}

// localAddress is that of a TCP socket, or the path of a Unix socket.
type localAddress struct {
	tcp  netip.AddrPort
	path string
}

func newSocket(l *loop, fd int32, conn net.Conn) *Socket {
	s := &Socket{loop: l, fd: descriptor{number: fd}}
	s.fd.users.Store(1)
	var local localAddress
	if tcp, ok := conn.LocalAddr().(*net.TCPAddr); ok {
		remote, _ := conn.RemoteAddr().(*net.TCPAddr)
		local.tcp, s.remote = tcp.AddrPort(), remote.AddrPort()
	} else {
		local.path = conn.LocalAddr().String()
	}
	s.local = unique.Make(local)
	return s
}

// Use returns the descriptor, which does not block and stays open until Done, or net.ErrClosed.
func (s *Socket) Use() (fd uintptr, err error) {
	if !s.fd.use() {
		return 0, net.ErrClosed
	}
	return uintptr(s.fd.number), nil
}

// Done follows a Use without an error.
func (s *Socket) Done() { s.fd.done() }

// Close ends every wait, and makes the next read fail.
func (s *Socket) Close() error {
	if !s.fd.markClosed() {
		return net.ErrClosed
	}
	s.loop.mu.Lock()
	s.loop.sockets[s.loop.placeOf(s.fd.number)] = nil
	s.noteLocked(event{input: true, unusual: true})
	s.loop.unlockAndSignal()
	s.fd.done()
	return nil
}

// CloseWrite tells the other side that no more output will come.
func (s *Socket) CloseWrite() error {
	_, err := s.call("shutdown", func(fd int32) (int, error) { return 0, shutdownOutput(fd) })
	return err
}

func (s *Socket) Read(into []byte) (int, error) {
	for ; ; s.AwaitInput() {
		s.TakeInput()
		n, err := s.call("read", func(fd int32) (int, error) { return read(fd, into) })
		if errors.Is(err, syscall.EAGAIN) {
			continue
		}
		if s.KeepInput(); n == 0 && err == nil && len(into) > 0 {
			err = io.EOF
		}
		return n, err
	}
}

func (s *Socket) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = s.call("write", func(fd int32) (int, error) { return write(fd, data[written:]) })
		if written += n; errors.Is(err, syscall.EAGAIN) {
			s.AwaitRoom()
			err = nil
		}
	}
	return written, err
}

func (s *Socket) call(name string, try func(fd int32) (int, error)) (int, error) {
	if !s.fd.use() {
		return 0, net.ErrClosed
	}
	defer s.fd.done()
	n, err := try(s.fd.number)
	return max(n, 0), os.NewSyscallError(name, err)
}

// LocalAddr makes no system call.
func (s *Socket) LocalAddr() net.Addr {
	local := s.local.Value()
	if !local.tcp.IsValid() {
		return &net.UnixAddr{Net: "unix", Name: local.path}
	}
	return net.TCPAddrFromAddrPort(local.tcp)
}

// RemoteAddr makes no system call. The other side of a Unix socket has no name.
func (s *Socket) RemoteAddr() net.Addr {
	if !s.local.Value().tcp.IsValid() {
		return &net.UnixAddr{Net: "unix"}
	}
	return net.TCPAddrFromAddrPort(s.remote)
}

// SetDeadline fails, and so do the next two. To bound a wait, close the socket from a timer.
func (*Socket) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (*Socket) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (*Socket) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

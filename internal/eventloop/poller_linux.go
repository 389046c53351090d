//go:build !386

package eventloop

import (
	"cmp"
	"errors"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	unusualEvents = unix.EPOLLRDHUP | unix.EPOLLPRI | unix.EPOLLHUP | unix.EPOLLERR
	// A socket is registered once, and reported only when something changes.
	socketEvents = unix.EPOLLIN | unix.EPOLLOUT | unusualEvents | unix.EPOLLET
)

// events is the most that one round takes in.
type events [128]unix.EpollEvent

func (all *events) at(i int) event {
	e := &all[i]
	return event{
		fd: e.Fd, input: e.Events&(unix.EPOLLIN|unusualEvents) != 0,
		room: e.Events&(unix.EPOLLOUT|unix.EPOLLHUP|unix.EPOLLERR) != 0, unusual: e.Events&unusualEvents != 0,
	}
}

// poller is an epoll instance, and an eventfd in it that ends a wait.
type poller struct {
	epoll   int
	signals descriptor
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	signals, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		unix.Close(epoll)
		return nil, os.NewSyscallError("eventfd", err)
	}
	p := &poller{epoll: epoll, signals: descriptor{number: int32(signals)}}
	p.signals.users.Store(1)
	// Each write to it is an edge, so it is never read.
	if err := p.register(p.signals.number, unix.EPOLLIN|unix.EPOLLET); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *poller) add(fd int32) error { return p.register(fd, socketEvents) }

func (p *poller) register(fd int32, mask uint32) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, int(fd), &unix.EpollEvent{Events: mask, Fd: fd}))
}

// poll returns the number of events, which may be 0 even after a wait.
func (p *poller) poll(into *events, wait bool) int {
	if wait {
		n, _ := unix.EpollWait(p.epoll, into[:], -1)
		return max(n, 0)
	}
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(into)), uintptr(len(into)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// signal ends the current or the next wait.
func (p *poller) signal() {
	if p.signals.use() {
		one := uint64(1)
		_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, uintptr(p.signals.number), uintptr(unsafe.Pointer(&one)), unsafe.Sizeof(one))
		p.signals.done()
	}
}

func (p *poller) close() {
	if p.signals.markClosed() {
		p.signals.done()
		unix.Close(p.epoll)
	}
}

// duplicate returns a second descriptor of a socket, which Go's own poller knows nothing of.
func duplicate(conn net.Conn) (int32, error) {
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return 0, errors.ErrUnsupported
	}
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var second int
	closed := raw.Control(func(fd uintptr) { second, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return int32(second), cmp.Or(closed, err)
}

func read(fd int32, into []byte) (int, error) { return unix.Read(int(fd), into) }
func write(fd int32, data []byte) (int, error) {
	return unix.SendmsgN(int(fd), data, nil, nil, unix.MSG_NOSIGNAL)
}
func shutdownOutput(fd int32) error { return unix.Shutdown(int(fd), unix.SHUT_WR) }
func closeDescriptor(fd int32)      { unix.Close(int(fd)) }

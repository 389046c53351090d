//go:build !386

package eventloop

import (
	"cmp"
	"errors"
	"net"
	"os"
	"syscall"
	"time"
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

	// relay is a second epoll instance in Go's own poller, which has the first as its only member. It passes events
	// on only while relaying is set, since each would wake one of the runtime's threads.
	relay    *os.File
	relayRaw syscall.RawConn
	relayFD  int
	relaying bool

	// The callback of park is bound once and answers through fields, since a closure per call would allocate.
	tryPoll func(uintptr) bool
	into    *events
	polled  int
}

func newPoller() (*poller, error) {
	epoll, epollErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	relay, relayErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	signals, signalsErr := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err := cmp.Or(
		os.NewSyscallError("epoll_create1", cmp.Or(epollErr, relayErr)), os.NewSyscallError("eventfd", signalsErr),
		// Each write to the eventfd is an edge, so it is never read.
		unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, signals, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: signalEvent}),
		control(relay, unix.EPOLL_CTL_ADD, epoll, 0), unix.SetNonblock(relay, true),
	); err != nil {
		for _, fd := range [...]int{epoll, relay, signals} { // one that could not be made is -1
			unix.Close(fd)
		}
		return nil, err
	}
	p := &poller{epoll: epoll, signals: descriptor{number: int32(signals)}, relayFD: relay}
	p.signals.users.Store(1)
	p.relay = os.NewFile(uintptr(relay), "epoll")
	p.relayRaw, _ = p.relay.SyscallConn() // only a nil file has none
	p.tryPoll = func(uintptr) bool {
		p.polled = p.poll(p.into)
		return p.polled > 0
	}
	return p, nil
}

func (p *poller) add(fd int32) error {
	return control(p.epoll, unix.EPOLL_CTL_ADD, int(fd), socketEvents)
}

func control(epoll, operation, fd int, mask uint32) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(epoll, operation, fd, &unix.EpollEvent{Events: mask, Fd: int32(fd)}))
}

// poll returns the number of events that there are now.
func (p *poller) poll(into *events) int {
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(into)), uintptr(len(into)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// block waits for events in a system call, which is the quickest way to the next. It may return without any.
func (p *poller) block(into *events) int {
	p.setRelaying(false)
	n, _ := unix.EpollWait(p.epoll, into[:], -1)
	return max(n, 0)
}

// park waits for events as a goroutine does for a socket, which is the cheapest way to wait for long.
func (p *poller) park(into *events) int {
	if p.into = into; !p.setRelaying(true) {
		return p.block(into)
	}
	switch err := p.relayRaw.Read(p.tryPoll); {
	case err == nil:
		return p.polled
	case errors.Is(err, os.ErrDeadlineExceeded):
		_ = p.relay.SetReadDeadline(time.Time{})
		return p.poll(into)
	}
	return p.block(into)
}

// unparkIfReady makes a goroutine in park ready to run if there are events. Otherwise it may make the next park return without any.
func (p *poller) unparkIfReady() {
	polled, noWait := unix.PollFd{Fd: int32(p.epoll), Events: unix.POLLIN}, unix.Timespec{}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&polled)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	if polled.Revents != 0 {
		_ = p.relay.SetReadDeadline(time.Unix(1, 0))
	}
}

func (p *poller) setRelaying(on bool) (ok bool) {
	var mask uint32
	if on {
		mask = unix.EPOLLIN
	}
	if p.relaying != on && control(p.relayFD, unix.EPOLL_CTL_MOD, p.epoll, mask) == nil {
		p.relaying = on
	}
	return p.relaying == on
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
		p.relay.Close()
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

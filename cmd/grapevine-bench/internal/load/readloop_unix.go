//go:build unix

package load

import (
	"cmp"
	"errors"
	"syscall"
)

// readLoop reads until there is an error. Unlike a loop over net.Conn's Read, it
// holds no buffer while it waits, and after a short read it waits at once,
// without a second system call to learn that the socket is empty.
func (c *conn) readLoop(consume consumer) error {
	socket, plain := c.socket.(syscall.Conn)
	if !plain {
		return c.readLoopPortable(consume)
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Read(func(fd uintptr) (done bool) {
		fill := func(buffer []byte) (int, error) { return syscall.Read(int(fd), buffer) }
		for {
			drained, err := c.readOnce(fill, consume)
			switch {
			case err == nil:
				if drained {
					return false
				}
			case errors.Is(err, syscall.EAGAIN):
				return false
			case !errors.Is(err, syscall.EINTR):
				failure = err
				return true
			}
		}
	})
	return cmp.Or(failure, err)
}

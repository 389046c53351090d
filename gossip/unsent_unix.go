//go:build linux || darwin

package gossip

import (
	"net"

	"golang.org/x/sys/unix"
)

const maxUnsent = 128 << 10

// limitUnsent keeps the kernel from queuing megabytes for a slow path, behind
// which interest and acks would wait. Bytes in flight are not limited.
func limitUnsent(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		// A kernel that refuses costs only latency under load.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent) })
	}
}

//go:build amd64 || arm64

package store

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// WriteSynced tells the scheduler that it will block, so that the thread's other work is handed on at once. After an
// ordinary system call the runtime's monitor thread polls until the call returns, which costs as much as the sync.
func (f realFile) WriteSynced(data []byte, at int64) error {
	tried, errno := writeSyncedBlocking(f.Fd(), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), uintptr(at))
	runtime.KeepAlive(f)
	switch {
	case !tried || errno == syscall.EINTR:
		return WriteThenSync(f, data, at)
	case errno != 0:
		return &os.PathError{Op: "sync", Path: f.Name(), Err: errno}
	}
	return nil
}

// writeSyncedBlocking tries the sync only if all was written. Its stack must not grow while the scheduler is away.
//
//go:nosplit
//go:norace
//go:uintptrescapes
func writeSyncedBlocking(fd, data, size, at uintptr) (tried bool, errno syscall.Errno) {
	entersyscallblock()
	written, _, _ := syscall.RawSyscall6(syscall.SYS_PWRITE64, fd, data, size, at, 0, 0)
	if tried = written == size; tried {
		_, _, errno = syscall.RawSyscall6(syscall.SYS_FDATASYNC, fd, 0, 0, 0, 0, 0)
	}
	exitsyscall()
	return tried, errno
}

// Go keeps these two for other packages to use: see go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

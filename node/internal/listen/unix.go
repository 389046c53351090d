package listen

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/writable"
)

const (
	maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1
	probeTime     = time.Second
)

// CheckUnix says why there can be no socket at a path. It changes nothing, and
// does not mind a server that is listening there.
func CheckUnix(path string) error {
	if len(path) > maxSocketPath {
		return fmt.Errorf("the path %s has %d bytes, and the system takes %d at most", path, len(path), maxSocketPath)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	return writable.Folder(filepath.Dir(path))
}

// Unix listens on a socket, which Close removes. It replaces one that a crash has
// left, but not one that is in use. Mode 0 leaves the permissions to the umask.
func Unix(ctx context.Context, path string, mode fs.FileMode) (net.Listener, error) {
	if err := CheckUnix(path); err != nil {
		return nil, err
	}
	switch conn, err := (&net.Dialer{Timeout: probeTime}).DialContext(ctx, "unix", path); {
	case err == nil:
		conn.Close()
		return nil, fmt.Errorf("another server is listening on %s", path)
	case errors.Is(err, syscall.ECONNREFUSED):
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err == nil && mode != 0 {
		if err = os.Chmod(path, mode); err != nil {
			listener.Close()
			return nil, err
		}
	}
	return listener, err
}

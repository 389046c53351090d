//go:build unix

package writable

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func access(path string) error {
	// AT_EACCESS counts the capabilities that a service may have been given.
	if err := unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS); err != nil {
		return fmt.Errorf("cannot write to %s: %w", path, err)
	}
	return nil
}

package store

import (
	"errors"
	"os"
	"syscall"
)

// Sync leaves out the file's times, so that a write to space that is already there needs no journal commit.
func (f realFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// Lock keeps other nodes from persisting to a folder. The system releases it
// when the process ends, so a file that is left behind means nothing.
type Lock struct {
	file    *flock.Flock
	created bool
	// Unsupported is set if the file system has no locks, so that other nodes are not kept out.
	Unsupported error
}

// LockFolder creates a folder if need be and locks it, without waiting.
func LockFolder(fs FS, dir string) (*Lock, error) {
	if _, err := os.Stat(dir); err != nil {
		if err := fs.MkdirAll(dir); err != nil {
			return nil, err
		}
		// A folder that may be written but not read cannot be opened to sync it.
		if err := fs.SyncDir(filepath.Join(dir, "..")); err != nil && !errors.Is(err, os.ErrPermission) {
			return nil, err
		}
	}
	path := filepath.Join(dir, "grapevine.lock")
	_, err := os.Stat(path)
	lock := &Lock{file: flock.New(path), created: errors.Is(err, os.ErrNotExist)}
	switch locked, err := lock.file.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK):
		lock.Unsupported = err
	case err != nil:
		return nil, fmt.Errorf("locking the data folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("another node persists to this folder and holds %s; give each node its own --dir", path)
	}
	return lock, nil
}

// Release unlocks the folder. The file stays: a node that has just opened it
// would otherwise go on to lock a file that no later node can see.
func (l *Lock) Release() error { return l.file.Close() }

// Undo unlocks the folder after a failed start, and leaves it as it was found.
func (l *Lock) Undo() {
	if l.created {
		_ = os.Remove(l.file.Path())
	}
	_ = l.Release()
}

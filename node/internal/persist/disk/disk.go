// Package disk is the layer through which persistence changes files, so that
// tests can fail or freeze any step, and the lock on the data folder.
package disk

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
)

// File is a file open for writing. Its methods may be called concurrently.
type File interface {
	io.WriteCloser
	Sync() error
}

// FS holds every operation that changes the disk.
type FS interface {
	// Create makes an empty file, in place of any that has the name.
	Create(path string) (File, error)
	// Append opens a file that exists, for writing at its end.
	Append(path string) (File, error)
	Truncate(path string, size int64) error
	Rename(from, to string) error
	// Link gives a file a second name.
	Link(from, to string) error
	SetModTime(path string, at time.Time) error
	Remove(path string) error
	MkdirAll(path string) error
	// SyncDir makes the names in a folder survive a loss of power, where the file
	// system has a way to.
	SyncDir(path string) error
}

// OS is the real disk.
type OS struct{}

func (OS) Create(path string) (File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
}

func (OS) Append(path string) (File, error) { return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) }

func (OS) Truncate(path string, size int64) error { return os.Truncate(path, size) }

func (OS) Rename(from, to string) error { return os.Rename(from, to) }

func (OS) Link(from, to string) error { return os.Link(from, to) }

func (OS) SetModTime(path string, at time.Time) error { return os.Chtimes(path, time.Time{}, at) }

func (OS) Remove(path string) error { return os.Remove(path) }

func (OS) MkdirAll(path string) error { return os.MkdirAll(path, 0o755) }

func (OS) SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // A folder cannot be opened for flushing there.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	// Some network and FUSE mounts cannot sync a folder, and say so in one of these ways.
	if err = dir.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

// syncStep bounds the dirty data of a large file. One huge fsync at its end
// would hold up the log's fsyncs on the same file system.
const syncStep = 8 << 20

// WriteFile creates a file with what fill writes, syncs it and returns its size.
func WriteFile(fs FS, path string, fill func(io.Writer) error) (int64, error) {
	file, err := fs.Create(path)
	if err != nil {
		return 0, err
	}
	out := steppedWriter{file: file}
	if err = fill(&out); err == nil {
		err = file.Sync()
	}
	return out.written, errors.Join(err, file.Close())
}

type steppedWriter struct {
	file            File
	written, synced int64
}

func (w *steppedWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.written += int64(n)
	if err == nil && w.written-w.synced >= syncStep {
		w.synced, err = w.written, w.file.Sync()
	}
	return n, err
}

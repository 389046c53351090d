package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
)

// Folder is an FS on the real disk.
type Folder struct {
	path string
	lock *flock.Flock
}

// NewFolder touches nothing yet. With an empty path, the folder has no files and cannot be claimed.
func NewFolder(path string) *Folder {
	return &Folder{path: path, lock: flock.New(filepath.Join(path, "lock"))}
}

func (f *Folder) String() string { return f.path }

// Claim implements FS.
func (f *Folder) Claim() error {
	if f.path == "" {
		return errors.New("a voter needs a folder for the shared keys: set --dir to one on a lasting disk")
	}
	locked := false
	err := makeFolder(f.path)
	if err == nil {
		locked, err = f.lock.TryLock()
	}
	switch {
	case err != nil:
		return fmt.Errorf("a voter cannot keep the shared keys in %s: %w. Set --dir to a folder that it may write", f.path, err)
	case !locked:
		return fmt.Errorf("%s is in use by a running node: stop that one, or give each node its own --dir", f.path)
	}
	return nil
}

// makeFolder is os.MkdirAll whose result survives a power cut.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(path))
	if parent != path {
		if err := makeFolder(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

// Release undoes Claim.
func (f *Folder) Release() error { return f.lock.Unlock() }

// List implements FS.
func (f *Folder) List() ([]string, error) {
	entries, err := os.ReadDir(f.path)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Open implements FS.
func (f *Folder) Open(name string) (File, error) { return f.open(name, 0) }

// Create implements FS.
func (f *Folder) Create(name string) (File, error) { return f.open(name, os.O_CREATE|os.O_TRUNC) }

func (f *Folder) open(name string, flags int) (File, error) {
	file, err := os.OpenFile(filepath.Join(f.path, name), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return realFile{file}, nil
}

// Rename implements FS.
func (f *Folder) Rename(from, to string) error {
	return os.Rename(filepath.Join(f.path, from), filepath.Join(f.path, to))
}

// Remove implements FS.
func (f *Folder) Remove(name string) error { return os.Remove(filepath.Join(f.path, name)) }

// Sync implements FS.
func (f *Folder) Sync() error { return syncFolder(f.path) }

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

type realFile struct{ *os.File }

func (f realFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

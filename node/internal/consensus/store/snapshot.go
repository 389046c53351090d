package store

import (
	"errors"
	"fmt"
	"io"
)

// The log's syncs wait behind other work on the disk, so these bound how much of a snapshot is flushed or freed at once.
const (
	syncEvery = 2 << 20
	freeEvery = 8 << 20
)

// WriteSnapshot makes a durable file, with the given number, of what fill writes. It returns the file's size.
func WriteSnapshot(folder FS, number uint64, fill func(io.Writer) error) (int64, error) {
	name := fileName(snapshotPrefix, number)
	file, err := folder.Create(name)
	if err != nil {
		return 0, err
	}
	out := &syncingWriter{file: file}
	if err = Encode(out, fill); err == nil {
		err = errors.Join(file.Sync(), folder.Sync())
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = RemoveSnapshot(folder, number) // or else Open does
	}
	return out.size, err
}

type syncingWriter struct {
	file         File
	size, synced int64
}

func (w *syncingWriter) Write(data []byte) (int, error) {
	n, err := w.file.WriteAt(data, w.size)
	w.size += int64(n)
	if err == nil && w.size-w.synced >= syncEvery {
		w.synced, err = w.size, w.file.Sync()
	}
	return n, err
}

// ReadSnapshot gives use the contents of base, or nil if it has no file. No byte reaches use before it is checked,
// and what use leaves unread is checked too.
func ReadSnapshot(folder FS, base Base, use func(io.Reader) error) error {
	if base.File == 0 {
		return use(nil)
	}
	name := fileName(snapshotPrefix, base.File)
	file, err := folder.Open(name)
	if err != nil {
		return fmt.Errorf("cannot read the shared keys: %w", err)
	}
	defer file.Close()
	in := NewDecoder(io.NewSectionReader(file, 0, base.Size))
	if err = use(in); err == nil {
		_, err = io.Copy(io.Discard, in)
	}
	if in.Err() != nil {
		return refusal(folder, name, in.Err())
	}
	return err
}

// RemoveSnapshot removes a snapshot's file, which nothing may be reading.
func RemoveSnapshot(folder FS, number uint64) error {
	name := fileName(snapshotPrefix, number)
	return errors.Join(shrink(folder, name), folder.Remove(name))
}

// shrink frees all but the last step of a file.
func shrink(folder FS, name string) error {
	file, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	for size -= freeEvery; size > 0 && err == nil; size -= freeEvery {
		err = errors.Join(file.Truncate(size), file.Sync())
	}
	return err
}

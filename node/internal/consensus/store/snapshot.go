package store

import (
	"errors"
	"fmt"
	"io"
)

// syncEvery bounds what a snapshot leaves for the disk to flush at once, since the log's syncs wait behind that.
const syncEvery = 2 << 20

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
		_ = folder.Remove(name) // or else Open does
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
	if in.err != nil && !errors.Is(in.err, io.EOF) {
		return refusal(folder, name, in.err)
	}
	return err
}

// RemoveSnapshot removes a snapshot's file.
func RemoveSnapshot(folder FS, number uint64) error {
	return folder.Remove(fileName(snapshotPrefix, number))
}

// Package store keeps a voter's identity, Raft log and snapshots in one folder.
//
// The log is a series of segments, "log-N". Each is a header and then frames, one for each sync, so a crash can
// tear only the last frame. A frame holds records, and the voter's [State] is what they add up to. A segment
// begins with the whole state but for the entries, so older segments can go once a snapshot covers them.
//
// A snapshot, "snapshot-N", counts from the moment that a record names it. The file "synced" trails the end of
// the log, and so tells a log that has lost its end from one that a crash has torn.
package store

import (
	"errors"
	"fmt"
	"io"
)

// Version is the format of the segments and snapshots that this package reads and writes.
const Version = 1

// FS is one folder. Different files may be used from different goroutines.
type FS interface {
	// Claim makes the folder if need be, and keeps other processes out of it. It may be called again.
	Claim() error
	// List names the files in sorted order. A folder that does not exist has none.
	List() ([]string, error)
	// Open opens a file to read and write. Create makes an empty one.
	Open(name string) (File, error)
	Create(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes the names in the folder survive a power cut.
	Sync() error
	// String names the folder in errors.
	String() string
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the contents and size survive a power cut.
	Sync() error
	// WriteSynced has the effect of [WriteThenSync].
	WriteSynced(data []byte, at int64) error
}

// WriteThenSync calls WriteAt and, if that succeeds, Sync.
func WriteThenSync(file File, data []byte, at int64) error {
	if _, err := file.WriteAt(data, at); err != nil {
		return err
	}
	return file.Sync()
}

// ErrDamaged marks files that do not hold what was written to them.
var ErrDamaged = errors.New("damaged")

// Damaged returns the error for a folder that must not be used, with the way back into the cluster.
func Damaged(folder FS, cause error) error {
	return fmt.Errorf("the shared keys in %s are %w: %w. To rejoin, stop this node, move that folder away and "+
		"start it again: it then copies the keys from the other voters. If there are none, restore a backup",
		folder, ErrDamaged, cause)
}

// versionError is a file that another release wrote.
type versionError uint32

func (v versionError) Error() string {
	return fmt.Sprintf("it has format %d and this release reads format %d: run the release that wrote it", uint32(v), Version)
}

func readFile(folder FS, name string) ([]byte, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, size), data)
	return data, err
}

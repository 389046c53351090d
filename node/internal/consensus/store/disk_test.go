package store_test

import (
	"errors"
	"io"
	"syscall"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// watchedDisk can fail the syncs of files, and notes the most that was freed at once.
type watchedDisk struct {
	*sim.Disk
	syncErr      error
	synced       int // the size at the last sync of a file
	largestFreed int
}

type watchedFile struct {
	store.File
	disk *watchedDisk
}

func (d *watchedDisk) Open(name string) (store.File, error) {
	file, err := d.Disk.Open(name)
	return watchedFile{file, d}, err
}

func (d *watchedDisk) noteSize() {
	d.largestFreed, d.synced = max(d.largestFreed, d.synced-d.Size()), d.Size()
}

func (f watchedFile) Sync() error {
	if f.disk.syncErr != nil {
		return f.disk.syncErr
	}
	f.disk.noteSize()
	return f.File.Sync()
}

func (f watchedFile) WriteSynced(data []byte, at int64) error {
	return store.WriteThenSync(f, data, at)
}

// After a failed sync, Linux still shows the data to readers, and no later sync writes it.
func TestWhatAFailedSyncLeftInTheCacheDoesNotCountAfterARestart(t *testing.T) {
	disk := &watchedDisk{Disk: sim.NewDisk(nil)}
	log, _, _ := store.Open(disk, 1<<20)
	var first, second store.Batch
	first.Become(store.Identity{Name: "a", ID: 1})
	second.Append([]*raftpb.Entry{{Index: new(uint64(1)), Data: []byte("not on disk")}})
	if _, err := log.Write(first, store.Ballot{}); err != nil {
		t.Fatal(err)
	}
	disk.syncErr = syscall.EIO
	if _, err := log.Write(second, store.Ballot{}); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v", err)
	}
	disk.syncErr = nil
	if _, state, err := store.Open(disk, 1<<20); err != nil || len(state.Entries) > 0 {
		t.Fatalf("got %s, %v", describe(state), err)
	}
}

func TestALargeSnapshotIsFreedInSteps(t *testing.T) {
	const size = 20 << 20
	disk := &watchedDisk{Disk: sim.NewDisk(nil)}
	if _, err := store.WriteSnapshot(disk, 1, func(out io.Writer) error {
		_, err := out.Write(make([]byte, size))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	disk.noteSize()
	if err := store.RemoveSnapshot(disk, 1); err != nil {
		t.Fatal(err)
	}
	disk.noteSize()
	if names, _ := disk.List(); len(names) > 0 || disk.largestFreed > size/2 {
		t.Fatalf("%d bytes were freed at once, and %q is left", disk.largestFreed, names)
	}
}

package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

func TestASyncedWriteReportsTheErrorOfEitherStep(t *testing.T) {
	// The first takes no write, and the second takes any but no sync.
	for device, want := range map[string]error{"/dev/full": syscall.ENOSPC, "/dev/null": syscall.EINVAL} {
		dir := t.TempDir()
		if err := os.Symlink(device, filepath.Join(dir, "log")); err != nil {
			t.Fatal(err)
		}
		file, err := store.NewFolder(dir).Open("log")
		if err != nil {
			t.Fatal(err)
		}
		if err := file.WriteSynced([]byte("frame"), 0); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", device, err, want)
		}
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
		if err := file.WriteSynced([]byte("frame"), 0); !errors.Is(err, os.ErrClosed) {
			t.Errorf("once closed, %s gave %v", device, err)
		}
	}
}

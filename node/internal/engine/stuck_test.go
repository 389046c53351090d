package engine_test

import (
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
)

func TestStuckOnlyWhileTheLockHasLongBeenHeld(t *testing.T) {
	e := enginetest.Start(t, t.TempDir(), enginetest.Settings(), command.NewTable(nil))
	e.Acquire()
	release := sync.OnceFunc(e.Release)
	defer release()
	redistest.Eventually(t, "housekeeping to wait for the lock", func() bool { return e.LengthenWait(0) })
	if e.Stuck() {
		t.Error("stuck as soon as the lock is held")
	}
	// The round that was seen may have been the end of one that had the lock before.
	redistest.Eventually(t, "the engine to be stuck", func() bool { return e.LengthenWait(engine.StuckAfter) && e.Stuck() })
	release()
	redistest.Eventually(t, "the engine to recover", func() bool { return !e.Stuck() })
}

package persist

import (
	"errors"

	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

var errHalfDone = errors.New("the keys hold half of a script that had to be stopped")

// AbandonLocked is for a batch that cannot be finished, at a shutdown. It drops the batch
// from the log, and makes every later snapshot fail. One that is under way predates the batch.
func (m *Manager) AbandonLocked() {
	m.journal.DropBatchLocked()
	m.data, m.closing = halfDoneDataset{m.data}, true
}

type halfDoneDataset struct{ Dataset }

func (halfDoneDataset) SnapshotLocked() Snapshot { return halfDoneSnapshot{} }

type halfDoneSnapshot struct{}

func (halfDoneSnapshot) Encode(*rdb.Writer) error { return errHalfDone }
func (halfDoneSnapshot) ReleaseLocked()           {}

package persist

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
)

// SnapshotLocked captures the keys for a caller that writes them elsewhere than to the node's folder.
func (m *Manager) SnapshotLocked() Snapshot { return m.data.SnapshotLocked() }

// TimeLogLocked has the time of each write and fsync of the log reported, under the lock.
func (m *Manager) TimeLogLocked(report func(journal.Operation, time.Duration)) {
	m.journal.OnDiskTime = report
}

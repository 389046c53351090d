package persist

import (
	"io"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// saveRequest records who asked for one snapshot.
type saveRequest struct {
	background bool           // BGSAVE or a rule did
	waiters    []chan<- error // one for each client that waits in SAVE
}

func (r saveRequest) answer(err error) {
	if err != nil {
		err = ReplyError("ERR saving failed: " + describe(err))
	}
	for _, waiter := range r.waiters {
		waiter <- err
	}
}

func (m *Manager) startSaveLocked() {
	m.saves.begin()
	m.runningSave, m.nextSave = m.nextSave, saveRequest{}
	snapshot, changes, began := m.data.SnapshotLocked(), m.changes, m.saves.began
	m.workers.Go(func() {
		err := m.writeDump(snapshot)
		m.logOutcome("saving the snapshot", began, err)
		m.lock.Lock()
		defer m.lock.Unlock()
		snapshot.ReleaseLocked()
		if err == nil {
			m.changes, m.lastSave = m.changes-changes, time.Now()
		}
		// As in Redis, a failed SAVE tells its caller and stops nobody's writes.
		m.saves.end(err != nil && (m.runningSave.background || m.saves.failures > 0))
		m.runningSave.answer(err)
		m.runningSave = saveRequest{}
		m.startRequestedLocked()
	})
}

// writeDump replaces the snapshot file in one step.
func (m *Manager) writeDump(snapshot Snapshot) error {
	if err := m.lockFolder(); err != nil {
		return err
	}
	_, err := m.writeSnapshot(m.files.tempDump(), snapshot)
	if err == nil {
		m.markLogAsCurrent(m.files.tempDump())
		err = m.disk.Rename(m.files.tempDump(), m.files.dump())
	}
	if err != nil {
		m.remove(m.files.tempDump())
		return err
	}
	return m.disk.SyncDir(m.files.Dir)
}

func (m *Manager) writeSnapshot(path string, snapshot Snapshot) (size int64, err error) {
	return disk.WriteFile(m.disk, path, func(file io.Writer) error {
		w := rdb.NewWriter(cancelableWriter{file, m})
		if err := snapshot.Encode(w); err != nil {
			return err
		}
		return w.Finish()
	})
}

// cancelableWriter fails once its manager abandons the running job.
type cancelableWriter struct {
	file    io.Writer
	manager *Manager
}

func (a cancelableWriter) Write(data []byte) (int, error) {
	if a.manager.abandon.Load() {
		return 0, errAbandoned
	}
	return a.file.Write(data)
}

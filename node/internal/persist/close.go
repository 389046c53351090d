package persist

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// Close syncs the log, saves a snapshot if there are rules or one was asked for,
// and ends every goroutine. An error means that some data may not be on disk.
// It is called once, after the engine has stopped taking writes.
func (m *Manager) Close() error {
	m.lock.Lock()
	m.closing = true
	// Give up on a job only where the disk ends up with the same data without it.
	saveRepeated := m.saves.running && len(m.settings.Save) > 0 && len(m.runningSave.waiters) == 0
	m.abandon.Store(saveRepeated || (m.rewrites.running && m.journal.LiveLocked()))
	m.lock.Unlock()
	close(m.quit)
	m.workers.Wait()
	m.abandon.Store(false)

	err := errors.Join(m.closeLog(), m.saveAtShutdown())
	if m.folder != nil {
		err = errors.Join(err, m.folder.Release())
	}
	return err
}

// closeLog makes a last attempt at a log that has failed or was never built.
func (m *Manager) closeLog() (err error) {
	m.lock.Lock()
	missing := m.settings.AppendOnly && !m.journal.LiveLocked()
	m.lock.Unlock()
	if missing {
		err = m.rewriteLog()
	}
	if err = errors.Join(err, m.journal.Close()); err != nil {
		return fmt.Errorf("closing the append-only log: %w", err)
	}
	return nil
}

// loadedDumpIsInPlace reports whether the snapshot is still the file that was loaded.
func (m *Manager) loadedDumpIsInPlace() bool {
	now, err := os.Stat(m.files.dump())
	return err == nil && m.loadedDump != nil && os.SameFile(now, m.loadedDump) && now.ModTime().Equal(m.loadedDump.ModTime())
}

// saveAtShutdown leaves alone a snapshot that was loaded and lacks nothing, so that
// a start which fails or is stopped after the load does not rewrite it.
func (m *Manager) saveAtShutdown() error {
	m.lock.Lock()
	if len(m.settings.Save) == 0 && !m.saves.requested {
		m.lock.Unlock()
		return nil
	}
	unchanged := m.changes == 0 && !m.saves.requested
	m.lock.Unlock()
	if unchanged && m.loadedDumpIsInPlace() {
		return nil
	}
	m.lock.Lock()
	snapshot, request, began := m.data.SnapshotLocked(), m.nextSave, time.Now()
	m.lock.Unlock()
	err := m.writeDump(snapshot)
	m.lock.Lock()
	snapshot.ReleaseLocked()
	m.lock.Unlock()
	request.answer(err)
	if err != nil {
		return fmt.Errorf("saving the snapshot at shutdown: %w", err)
	}
	m.logOutcome("saving the snapshot", began, nil)
	return nil
}

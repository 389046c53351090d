package persist

import (
	"errors"
	"io"
	"syscall"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
)

func (m *Manager) startRewriteLocked() {
	m.rewrites.begin()
	began := m.rewrites.began
	m.workers.Go(func() {
		err := m.rewriteLog()
		m.logOutcome("rewriting the append-only log", began, err)
		m.lock.Lock()
		defer m.lock.Unlock()
		m.rewrites.end(err != nil)
		m.startRequestedLocked()
	})
}

// rewrite is one attempt to replace the log with a base and a new increment.
// A start ignores the new files until the manifest is renamed into place, so a
// crash at any step leaves either log whole.
type rewrite struct {
	*Manager
	manifest aof.Manifest      // the new one, once it has been chosen
	handover *journal.Handover // once it has begun
	size     int64             // of the new base
	renamed  bool              // the new manifest may be in place
}

// rewriteLog also creates a log, and repairs one that has failed.
func (m *Manager) rewriteLog() error {
	r := rewrite{Manager: m}
	for _, step := range []func() error{m.lockFolder, m.keepIgnoredLog, r.draftManifest, r.writeFiles, r.commitManifest} {
		if err := step(); err != nil {
			r.undo(err)
			return err
		}
	}
	r.handover.Commit()
	m.lock.Lock()
	m.baseSize, m.earlierSize = r.size, r.size
	if m.journal.LiveLocked() {
		m.logRefusal = nil
	}
	m.lock.Unlock()
	m.removeUnlistedFiles(r.manifest)
	return nil
}

// draftManifest comes first because the draft tells a start that files without
// a manifest are those of an unfinished first rewrite, not a log that lost it.
func (r *rewrite) draftManifest() (err error) {
	if err := r.disk.MkdirAll(r.files.logDir()); err != nil {
		return err
	}
	if err := r.disk.SyncDir(r.files.Dir); err != nil {
		return err
	}
	if r.manifest, err = r.files.freshManifest(); err != nil {
		return err
	}
	_, err = disk.WriteFile(r.disk, r.files.tempManifest(), func(file io.Writer) error {
		_, err := file.Write(r.manifest.Encode())
		return err
	})
	if err != nil {
		return err
	}
	return r.disk.SyncDir(r.files.logDir())
}

func (r *rewrite) writeFiles() error {
	increment, err := r.disk.Create(r.files.inLog(r.manifest.Increments[0].Name))
	if err != nil {
		return err
	}
	var snapshot Snapshot
	r.handover = new(r.journal.BeginHandover(increment, func() bool {
		snapshot = r.data.SnapshotLocked()
		return r.settings.AppendOnly
	}))
	r.size, err = r.writeSnapshot(r.files.inLog(r.manifest.Base.Name), snapshot)
	r.lock.Lock()
	snapshot.ReleaseLocked()
	r.lock.Unlock()
	if err != nil {
		return err
	}
	return r.disk.SyncDir(r.files.logDir())
}

func (r *rewrite) commitManifest() error {
	if err := r.handover.Prepare(); err != nil {
		return err
	}
	err := r.disk.Rename(r.files.tempManifest(), r.files.manifest())
	// POSIX promises that a failed rename changed nothing, except after EIO.
	r.renamed = err == nil || errors.Is(err, syscall.EIO)
	if err != nil {
		return err
	}
	return r.disk.SyncDir(r.files.logDir())
}

// undo continues the old log where there is one. If a start might find
// either manifest, the files of both stay and neither log can be continued.
func (r *rewrite) undo(cause error) {
	r.lock.Lock()
	if r.renamed || (r.settings.AppendOnly && !r.journal.LiveLocked()) {
		r.journal.FailLocked(cause)
	}
	r.lock.Unlock()
	if r.handover != nil {
		r.handover.Abort()
	}
	if r.renamed || r.manifest.Base == nil {
		return
	}
	for _, part := range r.manifest.Live() {
		r.remove(r.files.inLog(part.Name))
	}
	// Without the draft, a start would take leftover files for a log that lost its manifest.
	if parts, err := r.files.logParts(); exists(r.files.manifest()) || (err == nil && len(parts) == 0) {
		r.remove(r.files.tempManifest())
	}
}

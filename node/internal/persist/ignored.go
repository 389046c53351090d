package persist

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
)

// A start loads either the log or the snapshot. This file reports the other one
// when it may hold writes that the loaded one lacks.

// keptTime is the time in the name of what is kept from being replaced.
const keptTime = "20060102T150405.000Z"

// reportIgnoredLog is for a start with appendonly off.
func (m *Manager) reportIgnoredLog() {
	log, written := m.files.singleFileLog(), modTime(m.files.singleFileLog())
	if exists(m.files.manifest()) {
		log, written = m.files.manifest(), m.logWritten()
	} else if !exists(log) {
		return
	}
	files := m.logger.With(zap.String("log", log), zap.String("snapshot", m.files.dump()))
	if written.After(modTime(m.files.dump())) {
		m.ignoredLog = written
		files.Error("KEYS MAY BE MISSING: the append-only log is newer than any snapshot, but is not loaded, because appendonly is no; " +
			"to load it, restart with --appendonly yes")
	} else {
		files.Warn("ignoring an append-only log, because appendonly is no")
	}
}

// keepIgnoredLog links the files of a newer log that was not loaded into a folder
// of their own, before a rewrite removes them.
func (m *Manager) keepIgnoredLog() error {
	if m.ignoredLog.IsZero() || !exists(m.files.manifest()) {
		return nil
	}
	kept := m.files.inLog("ignored-" + m.ignoredLog.UTC().Format(keptTime))
	if err := m.disk.MkdirAll(kept); err != nil {
		return err
	}
	manifest, _ := m.files.readManifest() // one that is damaged lists nothing
	parts, err := m.files.logParts()
	if err != nil {
		return err
	}
	for _, part := range slices.Concat(parts, manifest.Live(), []aof.Part{{Name: filepath.Base(m.files.manifest())}}) {
		err := m.disk.Link(m.files.inLog(part.Name), filepath.Join(kept, part.Name))
		if err != nil && !errors.Is(err, os.ErrExist) && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("keeping the log that was not loaded: %w", err)
		}
	}
	if err := m.disk.SyncDir(kept); err != nil {
		return err
	}
	m.ignoredLog = time.Time{}
	m.logger.Warn("keeping the append-only log that was not loaded, since a new one replaces it", zap.String("kept_in", kept))
	return nil
}

// reportIgnoredSingleFile is for a start that has loaded a log with a manifest.
func (m *Manager) reportIgnoredSingleFile() {
	if exists(m.files.singleFileLog()) {
		m.logger.Warn("ignoring a log of Redis 6 or older, because there is one with a manifest; delete the file if it has been loaded before",
			zap.String("file", m.files.singleFileLog()), zap.String("log", m.files.manifest()))
	}
}

// reportIgnoredDump is for a start that has loaded the given log. Being newer is not
// enough to report a snapshot: Redis saves one after its last write, and copying a
// folder changes every time. It fails only if ctx has ended.
func (m *Manager) reportIgnoredDump(ctx context.Context, log string) error {
	dump := m.files.dump()
	saved := modTime(dump)
	if !saved.After(modTime(log)) || !saved.After(m.logWritten()) {
		return ctx.Err()
	}
	same, unreadable := m.holdsLoadedKeys(ctx, dump)
	if err := ctx.Err(); same || err != nil {
		return err
	}
	// The next save replaces the snapshot, and the stop that this report calls for may make one.
	kept := dump + ".ignored-" + saved.UTC().Format(keptTime)
	keeping := zap.String("kept_as", kept)
	if err := m.disk.Link(dump, kept); err != nil && !errors.Is(err, os.ErrExist) {
		keeping = zap.NamedError("not_kept", err)
	}
	m.logger.Error("KEYS MAY BE MISSING: the snapshot is newer than the append-only log and differs from it, but the log was loaded, "+
		"because appendonly is yes; to load the snapshot, stop the node, move the log away and put the kept file in the snapshot's place",
		zap.String("log", log), zap.String("snapshot", dump), keeping, zap.Error(unreadable))
	return nil
}

// markLogAsCurrent gives the manifest the time of a snapshot that was just written,
// if the log holds all that the snapshot does. A start then need not compare the two,
// and does not take a snapshot that missed the last writes for the newer file.
func (m *Manager) markLogAsCurrent(snapshot string) {
	m.lock.Lock()
	current := m.journal.LiveLocked()
	m.lock.Unlock()
	if current {
		_ = m.disk.SetModTime(m.files.manifest(), modTime(snapshot)) // at worst, a start compares them
	}
}

// logWritten returns when a file in the manifest last changed.
func (m *Manager) logWritten() (latest time.Time) {
	manifest, _ := m.files.readManifest() // one that is missing or damaged lists nothing
	for _, part := range manifest.Live() {
		if at := modTime(m.files.inLog(part.Name)); at.After(latest) {
			latest = at
		}
	}
	return latest
}

// modTime returns the zero time for a file that is missing.
func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

package persist

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
)

// Open loads the data and starts persistence; ctx can cut the load short. It
// changes no data file until all have loaded, and with no rules and no log it
// writes nothing at all. After an error the dataset must be discarded.
func Open(ctx context.Context, options Options) (*Manager, error) {
	if err := options.Files.validate(); err != nil {
		return nil, err
	}
	m := &Manager{
		files: options.Files, settings: options.Settings, lock: options.Lock, data: options.Data,
		logger: options.Logger, disk: options.Disk, quit: make(chan struct{}),
		saves: job{took: -1}, rewrites: job{took: -1},
	}
	if m.disk == nil {
		m.disk = disk.OS{}
	}
	opened := false // guarded by the lock
	m.journal = journal.New(m.lock, options.OnSafe, func(cause error) {
		if opened {
			m.refuseWritesLocked(cause)
			options.OnFailure(cause)
		}
	})
	if err := m.start(&loader{ctx: ctx, data: m.data, logger: m.logger, counts: &m.loaded}); err != nil {
		_ = m.journal.Close()
		if m.folder != nil {
			m.folder.Undo()
		}
		return nil, err
	}
	m.lock.Lock()
	opened, m.lastSave = true, time.Now()
	m.applyPolicyLocked()
	m.lock.Unlock()
	m.workers.Go(m.runClock)
	return m, nil
}

func (m *Manager) refuseWritesLocked(cause error) {
	if m.settings.AppendOnly {
		m.logRefusal = ReplyError("MISCONF Errors writing to the AOF file: " + describe(cause))
	}
	m.logger.Error("the append-only log has failed", zap.Error(cause), zap.Bool("refusing_writes", m.settings.AppendOnly))
}

func (m *Manager) start(l *loader) (err error) {
	persisting := m.settings.AppendOnly || len(m.settings.Save) > 0
	if persisting {
		if err := m.claimFolder(); err != nil {
			return err
		}
	}
	switch logged := exists(m.files.manifest()); {
	case m.settings.AppendOnly && logged:
		err = m.resumeLog(l)
	case m.settings.AppendOnly:
		err = m.createLog(l)
	case logged:
		m.logger.Warn("ignoring an append-only log, because appendonly is no", zap.String("file", m.files.manifest()))
		fallthrough
	default:
		err = l.loadDump(m.files.dump())
	}
	if err == nil && persisting {
		m.remove(m.files.tempDump())
	}
	return err
}

// createLog builds the first log from the data that the folder has in other forms.
func (m *Manager) createLog(l *loader) error {
	parts, err := m.files.logParts()
	switch {
	case err != nil:
	case len(parts) > 0 && !exists(m.files.tempManifest()):
		err = fmt.Errorf("%s is missing, but %s is there; restore the manifest or move the folder away", m.files.manifest(), parts[0].Name)
	case exists(m.files.singleFileLog()):
		_, err = l.loadLogFile(m.files.singleFileLog(), true)
	default:
		err = l.loadDump(m.files.dump())
	}
	if err != nil {
		return err
	}
	return m.rewriteLog()
}

func (m *Manager) resumeLog(l *loader) error {
	text, err := os.ReadFile(m.files.manifest())
	if err != nil {
		return err
	}
	manifest, err := aof.ParseManifest(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", m.files.manifest(), err)
	}
	var path string
	var size int64
	live := manifest.Live()
	for i, part := range live {
		path = m.files.inLog(part.Name)
		if size, err = l.loadLogFile(path, i == len(live)-1); err != nil {
			return err
		}
		if m.earlierSize += size; i == 0 && manifest.Base != nil {
			m.baseSize = size
		}
	}
	if len(manifest.Increments) == 0 {
		return m.rewriteLog()
	}
	if err := m.disk.Truncate(path, size); err != nil {
		return err
	}
	file, err := m.disk.Append(path)
	if err != nil {
		return err
	}
	// What was loaded may have been in the page cache only, the manifest included.
	if err := errors.Join(file.Sync(), m.disk.SyncDir(m.files.logDir())); err != nil {
		return errors.Join(err, file.Close())
	}
	m.lock.Lock()
	m.journal.ResumeLocked(file)
	m.lock.Unlock()
	m.sweepLog(manifest)
	return nil
}

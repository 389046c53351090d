package persist

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
)

// Open loads the data and starts persistence. It changes no data file until all
// have loaded, and with no rules and no log it writes nothing at all. If ctx cuts
// it short, the error wraps that of ctx. After an error the dataset must be discarded.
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
	m.journal = journal.New(m.lock, options.OnDurable, func(cause error) {
		if opened {
			m.refuseWritesLocked(cause)
			options.OnFailure(cause)
		}
	})
	l := &loader{ctx: ctx, data: m.data, logger: m.logger, counts: &m.loaded}
	if options.Settings.SkipUnsupported {
		l.skips = new(skips)
	}
	if err := m.start(l); err != nil {
		_ = m.journal.Close()
		if m.folder != nil {
			m.folder.Undo()
		}
		if cause := ctx.Err(); cause != nil && (errors.Is(err, cause) || errors.Is(err, errAbandoned)) {
			// Without the file and the offset, which would read like damage.
			return nil, fmt.Errorf("stopped while loading the keys: %w", cause)
		}
		return nil, err
	}
	m.lock.Lock()
	opened, m.lastSave = true, time.Now()
	m.applyPolicyLocked()
	m.lock.Unlock()
	m.workers.Go(m.runScheduler)
	return m, nil
}

func (m *Manager) refuseWritesLocked(cause error) {
	if m.settings.AppendOnly {
		m.logRefusal = ReplyError("MISCONF Errors writing to the AOF file: " + describe(cause))
	}
	m.logger.Error("the append-only log has failed", zap.Error(cause), zap.Bool("refusing_writes", m.settings.AppendOnly))
}

func (m *Manager) start(l *loader) (err error) {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	persisting := m.settings.AppendOnly || len(m.settings.Save) > 0
	if persisting {
		if err := m.lockFolder(); err != nil {
			return err
		}
	}
	switch {
	case m.files.Start != LoadAsSet:
		err = m.loadSeed(l)
	case m.settings.AppendOnly && exists(m.files.manifest()):
		err = m.resumeLog(l)
	case m.settings.AppendOnly:
		err = m.createLog(l)
	default:
		m.reportIgnoredLog()
		err = m.loadDump(l)
	}
	if err == nil && persisting {
		m.remove(m.files.tempDump())
	}
	return err
}

func (m *Manager) loadDump(l *loader) error {
	m.loadedDump, _ = os.Stat(m.files.dump()) // the load reports a file that cannot be read
	return l.loadDump(m.files.dump())
}

// createLog builds the first log from the data that the folder has in other forms.
func (m *Manager) createLog(l *loader) error {
	parts, err := m.files.logParts()
	singleFile := m.files.singleFileLog()
	fromSingleFile := exists(singleFile)
	switch {
	case err != nil:
	case len(parts) > 0 && !exists(m.files.tempManifest()):
		err = fmt.Errorf("%s is missing, but %s is there; restore the manifest or move the folder away", m.files.manifest(), parts[0].Name)
	case fromSingleFile:
		if _, err = l.loadLogFile(singleFile, true); err == nil {
			err = m.reportIgnoredDump(l.ctx, singleFile)
		}
	default:
		err = m.loadDump(l)
	}
	if err == nil {
		err = m.rewriteAtStart(l.ctx)
	}
	if err == nil && fromSingleFile {
		m.remove(singleFile) // It is the base that the rewrite has replaced.
	}
	return err
}

// rewriteAtStart is a rewrite that is abandoned when ctx ends.
func (m *Manager) rewriteAtStart(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { m.abandon.Store(true) })
	err := m.rewriteLog()
	if !stop() {
		return ctx.Err()
	}
	return err
}

func (m *Manager) resumeLog(l *loader) error {
	manifest, err := m.files.readManifest()
	if err != nil {
		return err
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
	if err := m.reportIgnoredDump(l.ctx, m.files.manifest()); err != nil {
		return err
	}
	m.reportIgnoredSingleFile()
	if len(manifest.Increments) == 0 {
		return m.rewriteAtStart(l.ctx)
	}
	// A whole file keeps its modification time, by which a start tells its age.
	if info, err := os.Stat(path); err != nil || info.Size() != size {
		if err := m.disk.Truncate(path, size); err != nil {
			return err
		}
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
	m.removeUnlistedFiles(manifest)
	return nil
}

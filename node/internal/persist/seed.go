package persist

import (
	"errors"
	"os"

	"go.uber.org/zap"
)

// Start says what Open loads. All but LoadAsSet are for shared keys: they change no file, and need the log to be off.
type Start uint8

const (
	// LoadAsSet loads the log if appendonly is on, and otherwise the snapshot.
	LoadAsSet Start = iota
	// SeedFromLog loads the log if there is one, and otherwise the snapshot.
	SeedFromLog
	// SeedFromNewest loads whichever of the two was written last.
	SeedFromNewest
	// LoadNothingYet is for a node that holds no shared keys, whose snapshot is therefore from before them.
	LoadNothingYet
	// LoadNothing is for a voter that has its keys elsewhere.
	LoadNothing
)

func (m *Manager) loadSeed(l *loader) error {
	start := m.files.Start
	if start == LoadNothing {
		return nil
	}
	if m.keepEarlierDump(); start == LoadNothingYet {
		return nil
	}
	log, written := m.files.singleFileLog(), modTime(m.files.singleFileLog())
	if exists(m.files.manifest()) {
		log, written = m.files.manifest(), m.logWritten()
	}
	if !exists(log) || start == SeedFromNewest && exists(m.files.dump()) && !written.After(modTime(m.files.dump())) {
		return l.loadDump(m.files.dump())
	}
	paths := []string{log}
	if log == m.files.manifest() {
		manifest, err := m.files.readManifest()
		if err != nil {
			return err
		}
		paths = nil
		for _, part := range manifest.Live() {
			paths = append(paths, m.files.inLog(part.Name))
		}
	}
	for i, path := range paths {
		if _, err := l.loadLogFile(path, i == len(paths)-1); err != nil {
			return err
		}
	}
	return m.reportIgnoredDump(l.ctx, log)
}

// keepEarlierDump gives the snapshot a second name, under which it outlasts a save of the shared keys.
func (m *Manager) keepEarlierDump() {
	if dump := m.files.dump(); exists(dump) {
		kept := dump + ".before-sharing-" + modTime(dump).UTC().Format(keptTime)
		if err := m.disk.Link(dump, kept); err != nil && !errors.Is(err, os.ErrExist) {
			m.logger.Warn("cannot keep the snapshot under a second name; a save on this node will replace it", zap.Error(err))
		}
	}
}

package persist

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
)

// exists counts a file that cannot be examined as present, so that reading it
// reports the cause.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// logParts lists the files that are named as bases or increments, whether or
// not a manifest has them.
func (f Files) logParts() (parts []aof.Part, err error) {
	entries, err := os.ReadDir(f.logDir())
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), f.AppendFilename+".")
		number, kind, _ := strings.Cut(rest, ".")
		sequence, err := strconv.ParseInt(number, 10, 64)
		numbered := ours && err == nil && (kind == "base.rdb" || kind == "base.aof" || kind == "incr.aof")
		// Redis 7 moves the single file of an older log here, as a base under its old name.
		if numbered || entry.Name() == f.AppendFilename {
			parts = append(parts, aof.Part{Name: entry.Name(), Sequence: sequence})
		}
	}
	return parts, err
}

func (f Files) readManifest() (aof.Manifest, error) {
	text, err := os.ReadFile(f.manifest())
	if err != nil {
		return aof.Manifest{}, err
	}
	manifest, err := aof.ParseManifest(string(text))
	if err != nil {
		return aof.Manifest{}, fmt.Errorf("%s: %w", f.manifest(), err)
	}
	return manifest, nil
}

// freshManifest names a base and an increment that replace no file. Its history
// is the files of the present manifest, whatever their names.
func (f Files) freshManifest() (aof.Manifest, error) {
	parts, err := f.logParts()
	if err != nil {
		return aof.Manifest{}, err
	}
	sequence := int64(1)
	for _, part := range parts {
		sequence = max(sequence, part.Sequence+1)
	}
	part := func(kind string) aof.Part {
		return aof.Part{Name: fmt.Sprintf("%s.%d.%s", f.AppendFilename, sequence, kind), Sequence: sequence}
	}
	present, _ := f.readManifest() // one that is missing or damaged lists nothing
	return aof.Manifest{
		Base: new(part("base.rdb")), Increments: []aof.Part{part("incr.aof")}, History: append(present.Live(), present.History...),
	}, nil
}

// removeUnlistedFiles removes what earlier logs and unfinished rewrites have left. The
// manifest must be the one on disk, and its folder synced.
func (m *Manager) removeUnlistedFiles(manifest aof.Manifest) {
	parts, err := m.files.logParts()
	if err != nil {
		m.logger.Warn("cannot look for old files of the append-only log", zap.Error(err))
	}
	live := manifest.Live()
	for _, part := range append(parts, manifest.History...) {
		if !slices.ContainsFunc(live, func(kept aof.Part) bool { return kept.Name == part.Name }) {
			m.remove(m.files.inLog(part.Name))
		}
	}
	m.remove(m.files.tempManifest())
}

// remove deletes a file that nothing needs, so a failure costs only space.
func (m *Manager) remove(path string) {
	if err := m.disk.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		m.logger.Warn("cannot remove a file that is not needed", zap.Error(err))
	}
}

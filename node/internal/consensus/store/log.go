package store

import (
	"errors"
	"io"
	"slices"
)

const (
	// So many zeros are written ahead of the frames, by their size. A sync that only overwrites them changes
	// no metadata. Space from fallocate would not do: its first write still has to be recorded.
	minReserve, maxReserve = 256 << 10, 1 << 20
	largeFrame             = 128 << 10
	// maxKeptBuffer bounds the memory that one large batch leaves behind.
	maxKeptBuffer = 4 << 20
)

// Log writes to a folder. One goroutine uses it at a time, and after an error only Close may be called.
type Log struct {
	folder      FS
	segmentSize int64

	state    State // without entries
	segments []segment
	file     File  // the last segment, or nil if there is none
	reserved int64 // its size
	synced   File
	marked   position // what synced holds
	buffer   []byte
}

// Open checks all that the folder holds, cuts a torn end off the log and removes what a crash left behind. It
// claims the folder only if that has files. A segment is closed once it has segmentSize bytes.
func Open(folder FS, segmentSize int64) (*Log, State, error) {
	log := &Log{folder: folder, segmentSize: segmentSize}
	if names, _ := folder.List(); len(names) == 0 { // if it cannot be read, nor can it be claimed
		return log, State{}, nil
	}
	if err := folder.Claim(); err != nil {
		return nil, State{}, err
	}
	found, err := read(folder)
	if err != nil || len(found.segments) == 0 {
		return log, State{}, err
	}
	if err := ReadSnapshot(folder, found.Base, func(io.Reader) error { return nil }); err != nil {
		return nil, State{}, err
	}
	log.state, log.segments = found.State, found.segments
	log.state.Entries = nil
	if err := log.resume(found.names); err != nil {
		return nil, State{}, errors.Join(err, log.closeFiles())
	}
	return log, found.State, nil
}

func (l *Log) resume(names []string) (err error) {
	if l.file, err = l.folder.Open(l.last().name()); err != nil {
		return err
	}
	l.reserved = l.last().end
	// What a killed process wrote last may be only in memory yet, and from now on it counts.
	if err := errors.Join(l.file.Truncate(l.reserved), l.file.Sync(), l.folder.Sync()); err != nil {
		return err
	}
	for _, name := range names {
		if name == newSegmentName || isSnapshot(name) && name != fileName(snapshotPrefix, l.state.Base.File) {
			if err := l.folder.Remove(name); err != nil {
				return err
			}
		}
	}
	return l.Mark()
}

func (l *Log) last() *segment { return &l.segments[len(l.segments)-1] }

// Write makes batch and then ballot durable, with one sync. The first batch in a folder begins with Become.
// It returns the segments that are no longer needed, for [RemoveSegments].
func (l *Log) Write(batch Batch, ballot Ballot) (obsolete []string, err error) {
	batch.add(record{kind: kindBallot, ballot: ballot})
	drops := slices.ContainsFunc(batch.records, func(r record) bool { return r.kind == kindIdentity || r.kind == kindInstall })
	if l.file == nil || drops || l.last().end >= l.segmentSize {
		err = l.startSegment(batch.records)
	} else {
		err = l.writeFrame(batch.records)
	}
	if err != nil {
		return nil, err
	}
	for i := range batch.records {
		r := &batch.records[i]
		if l.state.note(r) {
			forget(l.segments)
		}
		if len(r.entries) > 0 {
			l.last().highest = max(l.last().highest, r.entries[len(r.entries)-1].GetIndex())
		}
	}
	for len(l.segments) > 1 && l.segments[0].highest <= l.state.Base.Index {
		obsolete = append(obsolete, l.segments[0].name())
		l.segments = l.segments[1:]
	}
	return obsolete, nil
}

func (l *Log) writeFrame(records []record) error {
	s := l.last()
	out := s.appendFrame(l.buffer[:0], records)
	end := s.end + int64(len(out))
	// Ahead of large frames, zeros would cost more than they save.
	if size := int64(len(out)); end > l.reserved && size < min(largeFrame, l.segmentSize/16) {
		out = append(out, make([]byte, min(max(minReserve, 32*size), maxReserve, l.segmentSize/4))...)
	}
	if cap(out) <= maxKeptBuffer {
		l.buffer = out
	}
	if err := l.file.WriteSynced(out, s.end); err != nil {
		// The kernel may go on showing the frame and never write it, and the next Open would count it.
		return errors.Join(err, l.file.Truncate(s.end))
	}
	l.reserved = max(l.reserved, s.end+int64(len(out)))
	s.end = end
	return nil
}

// startSegment writes the state so far and then records to a new segment, which appears whole or not at all.
func (l *Log) startSegment(records []record) error {
	s := segment{number: 1, end: segmentHeaderSize}
	if l.file == nil {
		if err := l.claimEmpty(); err != nil {
			return err
		}
	} else {
		s.number, s.previousEnd = l.last().number+1, l.last().end
		records = append([]record{
			{kind: kindIdentity, identity: l.state.Identity}, {kind: kindCompact, base: l.state.Base},
		}, records...)
	}
	s.salt = uint32(records[0].identity.ID + s.number) // the id is random
	out := s.appendFrame(s.header(), records)
	s.end = int64(len(out))

	file, err := l.folder.Create(newSegmentName)
	if err != nil {
		return err
	}
	if err := errors.Join(file.WriteSynced(out, 0), file.Close()); err != nil {
		return err
	}
	if err := errors.Join(l.folder.Rename(newSegmentName, s.name()), l.folder.Sync()); err != nil {
		return err
	}
	if file, err = l.folder.Open(s.name()); err != nil {
		return err
	}
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.reserved, l.segments = file, s.end, append(l.segments, s)
	return nil
}

// claimEmpty claims a folder that had no log when it was opened, perhaps long ago.
func (l *Log) claimEmpty() error {
	if err := l.folder.Claim(); err != nil {
		return err
	}
	found, err := read(l.folder)
	if err == nil && len(found.segments) > 0 {
		err = errors.New("another node has put its log in " + l.folder.String() + ": give each node its own --dir")
	}
	return err
}

// Mark notes how far the log is synced, so that damage up to there is never taken for a torn end. It does not
// sync, and is for a caller that has time to spare.
func (l *Log) Mark() (err error) {
	if l.file == nil {
		return nil
	}
	now := position{l.last().number, l.last().end}
	if now == l.marked {
		return nil
	}
	first := l.synced == nil
	if first {
		if l.synced, err = l.folder.Open(syncedName); err != nil {
			if l.synced, err = l.folder.Create(syncedName); err != nil {
				return err
			}
		}
	}
	l.marked = now
	data := now.encode()
	if _, err := l.synced.WriteAt(data, 0); err != nil || !first {
		return err
	}
	return errors.Join(l.synced.Truncate(int64(len(data))), l.synced.Sync(), l.folder.Sync())
}

// Close marks the log's end and closes its files.
func (l *Log) Close() error {
	err := l.Mark()
	if err == nil && l.synced != nil {
		err = l.synced.Sync()
	}
	return errors.Join(err, l.closeFiles())
}

func (l *Log) closeFiles() (err error) {
	for _, file := range []File{l.file, l.synced} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	l.file, l.synced = nil, nil
	return err
}

// RemoveSegments removes what Write returned, in order, so that no crash leaves a gap. It may run beside Write.
// After an error, no later segments may be removed.
func RemoveSegments(folder FS, names []string) error {
	for _, name := range names {
		if err := errors.Join(folder.Remove(name), folder.Sync()); err != nil {
			return err
		}
	}
	return nil
}

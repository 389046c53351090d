package store

import (
	"errors"
	"fmt"
	"slices"
)

// contents is a folder as it was found.
type contents struct {
	State
	names    []string
	segments []segment
}

// Read returns the state in a folder, without changing anything or checking the snapshot's contents.
func Read(folder FS) (State, error) {
	found, err := read(folder)
	return found.State, err
}

func read(folder FS) (contents, error) {
	var found contents
	var synced position
	var err error
	if found.names, err = folder.List(); err != nil {
		return contents{}, fmt.Errorf("cannot read the shared keys: %w", err)
	}
	for _, name := range found.names {
		number, isSegment := fileNumber(segmentPrefix, name)
		if !isSegment && name != syncedName {
			continue
		}
		data, err := readFile(folder, name)
		if err != nil {
			return contents{}, fmt.Errorf("cannot read the shared keys: %w", err)
		}
		if !isSegment {
			synced = parsePosition(data)
		} else if err := found.replay(number, data); err != nil {
			return contents{}, refusal(folder, name, err)
		}
	}
	if err := found.finish(synced); err != nil {
		return contents{}, Damaged(folder, err)
	}
	return found, nil
}

// refusal is the error for a file with the wrong contents.
func refusal(folder FS, name string, cause error) error {
	if _, other := errors.AsType[versionError](cause); other {
		return fmt.Errorf("cannot read %s in %s: %w", name, folder, cause)
	}
	return Damaged(folder, fmt.Errorf("%s: %w", name, cause))
}

// replay adds one segment to the state.
func (c *contents) replay(number uint64, data []byte) error {
	s, err := parseHeader(data)
	if err != nil {
		return err
	}
	if s.number != number {
		return errors.New("it was written under another name")
	}
	if len(c.segments) > 0 {
		if previous := c.segments[len(c.segments)-1]; previous.number+1 != number || previous.end != s.previousEnd {
			return errors.New("the part of the log before it is incomplete")
		}
	}
	for body := s.frameAt(data, s.end); body != nil; body = s.frameAt(data, s.end) {
		for d := (decoder{rest: body}); len(d.rest) > 0; {
			r := d.record()
			if d.err != nil {
				return d.err
			}
			if err := c.apply(&r, &s); err != nil {
				return err
			}
		}
		s.end += int64(frameHeaderSize + len(body) + padding(len(body)))
	}
	// The first frame is synced before the segment gets its name, and any other before the next is written.
	wasSynced := s.end == segmentHeaderSize
	for offset := s.end; offset < int64(len(data)) && !wasSynced; offset += frameAlignment {
		wasSynced = s.frameAt(data, offset) != nil
	}
	if wasSynced {
		return fmt.Errorf("the checksum at byte %d is wrong", s.end)
	}
	c.segments = append(c.segments, s)
	return nil
}

func (c *contents) apply(r *record, s *segment) error {
	if c.note(r) {
		c.Entries = nil
		forget(c.segments)
	}
	for _, entry := range r.entries {
		index := entry.GetIndex()
		if len(c.Entries) > 0 {
			first := c.Entries[0].GetIndex()
			keep := max(index, first) - first
			if keep > uint64(len(c.Entries)) {
				return fmt.Errorf("the entries before %d are missing", index)
			}
			c.Entries = c.Entries[:keep]
		}
		c.Entries = append(c.Entries, entry)
		s.highest = max(s.highest, index)
	}
	return nil
}

// finish checks that nothing is missing, and drops the entries that the snapshot covers.
func (c *contents) finish(synced position) error {
	if len(c.segments) == 0 {
		if synced.segment != 0 || slices.ContainsFunc(c.names, isSnapshot) {
			return errors.New("the log is missing")
		}
		return nil
	}
	last := c.segments[len(c.segments)-1]
	if synced.segment > last.number || synced.segment == last.number && synced.offset > last.end {
		return fmt.Errorf("the log ends at byte %d of %s, but more had been synced", last.end, last.name())
	}
	if name := fileName(snapshotPrefix, c.Base.File); c.Base.File != 0 && !slices.Contains(c.names, name) {
		return fmt.Errorf("%s is missing", name)
	}
	for len(c.Entries) > 0 && c.Entries[0].GetIndex() <= c.Base.Index {
		c.Entries[0], c.Entries = nil, c.Entries[1:]
	}
	c.Ballot.Commit = max(c.Ballot.Commit, c.Base.Index)
	if len(c.Entries) > 0 && c.Entries[0].GetIndex() != c.Base.Index+1 || c.Ballot.Commit-c.Base.Index > uint64(len(c.Entries)) {
		return fmt.Errorf("entries after %d are missing", c.Base.Index)
	}
	return nil
}

func isSnapshot(name string) bool {
	_, ok := fileNumber(snapshotPrefix, name)
	return ok
}

package replay

import (
	"encoding/binary"
	"time"
)

// Cursor is a place in a log. It may be used while Seq is at least the log's
// First; below that, the log has overwritten it.
type Cursor struct {
	// Seq is the number of the record that Next returns.
	Seq uint64

	segment *segment
	offset  int
}

// Last returns a cursor at the record that was just appended.
func (l *Log) Last() Cursor { return Cursor{l.head, l.newest, l.lastOffset} }

// After returns a cursor at the record after seq, which is at most Head. If
// that record is gone, it returns the oldest and reports the loss.
func (l *Log) After(seq uint64) (c Cursor, lost bool) {
	c = l.search(
		func(s *segment) bool { return s.last > seq },
		func(c Cursor, _ time.Duration) bool { return c.Seq > seq })
	return c, c.Seq > seq+1
}

// Since returns a cursor at the oldest record from the given time or later,
// and reports whether such records are gone.
func (l *Log) Since(t time.Duration) (c Cursor, lost bool) {
	c = l.search(
		func(s *segment) bool { return s.newest >= t },
		func(_ Cursor, at time.Duration) bool { return at >= t })
	return c, l.First() > 1 && l.evictedUntil >= t
}

// Within returns a cursor at the oldest segment that leaves a backlog of at
// most so many bytes, or else at the end of the log.
func (l *Log) Within(backlog int64) Cursor {
	return l.search(
		func(s *segment) bool { return l.appended-s.base <= backlog },
		func(Cursor, time.Duration) bool { return true })
}

// search finds the first record that fits in the first segment that has one,
// or else the end of the log.
func (l *Log) search(has func(*segment) bool, fits func(Cursor, time.Duration) bool) Cursor {
	s := l.oldest
	for s != nil && !has(s) {
		s = s.next
	}
	if s == nil {
		end := Cursor{Seq: l.head + 1, segment: l.newest}
		if l.newest != nil {
			end.offset = len(l.newest.data)
		}
		return end
	}
	c := Cursor{Seq: s.first, segment: s}
	for !fits(c, time.Duration(binary.LittleEndian.Uint64(s.data[c.offset+4:]))) {
		l.Next(&c)
	}
	return c
}

// Next returns the record at a cursor that is not past Head, and advances it.
// The body is valid until the next Append or Trim, or for ever if it is lasting.
func (l *Log) Next(c *Cursor) (body []byte, lasting bool) {
	l.normalize(c)
	record := c.segment.data[c.offset:]
	size := HeaderSize + int(binary.LittleEndian.Uint32(record))
	c.Seq++
	c.offset += size
	return record[HeaderSize:size], size > l.segmentBytes
}

// Backlog returns the bytes between a cursor and the end of the log.
func (l *Log) Backlog(c Cursor) int64 {
	if c.Seq > l.head || l.oldest == nil {
		return 0
	}
	c.Seq = max(c.Seq, l.First())
	l.normalize(&c)
	return l.appended - c.segment.base - int64(c.offset)
}

// normalize moves a cursor from the end of a segment, which may have been evicted
// and reused since, to the start of the next.
func (l *Log) normalize(c *Cursor) {
	if c.Seq == l.oldest.first {
		c.segment, c.offset = l.oldest, 0
	} else if c.offset == len(c.segment.data) {
		c.segment, c.offset = c.segment.next, 0
	}
}

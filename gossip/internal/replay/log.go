// Package replay is the numbered log of what a node has published. Links are
// cursors into it. It knows nothing of what records hold, takes time as an
// input, and is not safe for concurrent use.
package replay

import (
	"encoding/binary"
	"time"
)

// HeaderSize is what precedes a record's body: its length in 4 bytes and its time in 8.
const HeaderSize = 4 + 8

// Segments are the unit of eviction: a 64th of the log, within these bounds.
const (
	minSegment = 1 << 10
	maxSegment = 1 << 20
)

// maxSlack is unused space that is never worth a copy to save.
const maxSlack = 512

type segment struct {
	data        []byte
	first, last uint64        // record numbers
	base        int64         // bytes appended to the log before data
	newest      time.Duration // time of the last record
	next        *segment
}

// Log holds records numbered from 1, oldest first.
type Log struct {
	maxBytes, segmentBytes int

	oldest, newest *segment
	spare          *segment // the last one evicted, so that a full log allocates nothing
	bytes          int
	head           uint64
	appended       int64
	lastOffset     int           // of the newest record in its segment
	evictedUntil   time.Duration // time of the newest record that is gone
}

// New returns an empty log that Trim holds to maxBytes.
func New(maxBytes int) *Log {
	return &Log{maxBytes: maxBytes, segmentBytes: min(max(maxBytes/64, minSegment), maxSegment)}
}

// Head returns the number of the newest record, or 0 before the first.
func (l *Log) Head() uint64 { return l.head }

// First returns the number of the oldest record kept, or Head()+1 if none is.
func (l *Log) First() uint64 {
	if l.oldest == nil {
		return l.head + 1
	}
	return l.oldest.first
}

// Bytes returns the memory that the records take.
func (l *Log) Bytes() int { return l.bytes }

// Appended returns the bytes ever appended.
func (l *Log) Appended() int64 { return l.appended }

// Over reports whether the log exceeds its size. A lone segment never does,
// which admits a record of any size.
func (l *Log) Over() bool { return l.bytes > l.maxBytes && l.oldest != l.newest }

// Append adds a record and returns its body for the caller to fill. It reports
// whether the log took more memory for it, after which the caller should Trim.
func (l *Log) Append(size int, now time.Duration) (body []byte, grew bool) {
	need := HeaderSize + size
	s := l.newest
	if grew = s == nil || cap(s.data)-len(s.data) < need; grew {
		s = l.addSegment(need, nil)
	}
	return l.extend(s, size, now), grew
}

// Adopt adds a record whose body follows HeaderSize spare bytes, and takes the memory
// over, after which the caller should Trim. It declines a record that is small or
// that would keep much unused memory alive, and the caller then uses Append.
func (l *Log) Adopt(record []byte, now time.Duration) (adopted bool) {
	size := len(record)
	if size <= l.segmentBytes || cap(record)-size > size/4 {
		return false
	}
	l.extend(l.addSegment(size, record[:0:size]), size-HeaderSize, now)
	return true
}

// extend adds a record to the newest segment, which has room, and returns its body.
func (l *Log) extend(s *segment, size int, now time.Duration) (body []byte) {
	need := HeaderSize + size
	l.head++
	l.appended += int64(need)
	l.lastOffset = len(s.data)
	s.data, s.last, s.newest = s.data[:l.lastOffset+need], l.head, now
	record := s.data[l.lastOffset:]
	binary.LittleEndian.PutUint32(record, uint32(size))
	binary.LittleEndian.PutUint64(record[4:], uint64(now))
	return record[HeaderSize:]
}

// addSegment starts a segment with room for need bytes, in the given memory unless that is nil.
func (l *Log) addSegment(need int, memory []byte) *segment {
	// Large records would leave much of each segment empty, and the log holding
	// far less than its size. Cursors hold offsets, so the bytes can move.
	if last := l.newest; last != nil && cap(last.data)-len(last.data) > max(l.segmentBytes/8, maxSlack) {
		oversized := last.data
		last.data = append(make([]byte, 0, len(oversized)), oversized...)
		l.bytes -= cap(oversized) - len(oversized)
		l.spare = &segment{data: oversized}
	}
	s := l.spare
	switch {
	case memory != nil:
		s = &segment{data: memory}
	case s != nil && need <= l.segmentBytes:
		l.spare = nil
	default:
		s = &segment{data: make([]byte, 0, max(need, l.segmentBytes))}
	}
	*s = segment{data: s.data[:0], first: l.head + 1, base: l.appended}
	if l.newest == nil {
		l.oldest = s
	} else {
		l.newest.next = s
	}
	l.newest = s
	l.bytes += cap(s.data)
	return s
}

// Trim evicts segments while the log is over its size or they are wholly older
// than notBefore, but keeps every record numbered above keepAfter.
func (l *Log) Trim(keepAfter uint64, notBefore time.Duration) {
	for s := l.oldest; s != nil && s.last <= keepAfter && (l.Over() || s.newest < notBefore); s = l.oldest {
		if l.oldest, s.next = s.next, nil; l.oldest == nil {
			l.newest = nil
		}
		l.bytes -= cap(s.data)
		l.evictedUntil = s.newest
		if cap(s.data) == l.segmentBytes {
			l.spare = s
		}
	}
}

package replay

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAnOversizedRecordIsAdmittedAndOutlivesItsEviction(t *testing.T) {
	log := New(4 << 10)
	body, _ := log.Append(1<<20, 1)
	body[0] = 'x'
	log.Trim(math.MaxUint64, 0)
	cursor, lost := log.After(0)
	if lost || log.Over() {
		t.Fatal("the record was not admitted")
	}
	record, lasting := log.Next(&cursor)
	for range 100 {
		body, _ = log.Append(500, 2)
		clear(body)
		log.Trim(math.MaxUint64, 0)
	}
	if !lasting || record[0] != 'x' || log.Bytes() > 4<<10 {
		t.Errorf("lasting %v, first byte %q, log of %d bytes", lasting, record[0], log.Bytes())
	}
}

func TestAFullLogAllocatesNothing(t *testing.T) {
	log := New(64 << 10)
	lap := func() {
		for range 1000 {
			log.Append(100, 1)
			log.Trim(math.MaxUint64, 0)
		}
	}
	if allocations := testing.AllocsPerRun(10, lap); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// model is a log beside a plain list of all that was ever appended to it.
type model struct {
	log     *Log
	now     time.Duration
	bodies  [][]byte // of record i+1
	times   []time.Duration
	cursors []Cursor
}

func (m *model) add(t *rapid.T) {
	// A body of 500 or 1012 bytes ends a segment exactly.
	size := rapid.OneOf(rapid.IntRange(1, 3000), rapid.SampledFrom([]int{500, 1012, 1013})).Draw(t, "size")
	m.now += time.Duration(rapid.IntRange(0, 3).Draw(t, "pause"))
	want := bytes.Repeat([]byte{byte(len(m.bodies))}, size)
	before := m.log.Bytes()
	body, grew := m.log.Append(size, m.now)
	if len(body) != size || grew != (m.log.Bytes() > before) {
		t.Fatalf("got %d bytes, grew %v", len(body), grew)
	}
	copy(body, want)
	m.bodies, m.times, m.cursors = append(m.bodies, want), append(m.times, m.now), append(m.cursors, m.log.Last())
}

func (m *model) trim(t *rapid.T) {
	keepAfter := m.log.Head() - rapid.Uint64Range(0, m.log.Head()).Draw(t, "unacknowledged")
	notBefore := m.now + 1 - time.Duration(rapid.IntRange(0, 50).Draw(t, "age"))
	first, wasOver := m.log.First(), m.log.Over()
	m.log.Trim(keepAfter, notBefore)
	for seq := first; seq < m.log.First(); seq++ {
		if seq > keepAfter || !wasOver && m.times[seq-1] >= notBefore {
			t.Fatalf("record %d was evicted", seq)
		}
	}
	if keepAfter == m.log.Head() && (m.log.Over() || m.now < notBefore && m.log.Bytes() > 0) {
		t.Fatalf("%d bytes were kept", m.log.Bytes())
	}
}

// found checks the result of a search for the record numbered want.
func (m *model) found(t *rapid.T, c Cursor, lost bool, want uint64) {
	if c.Seq != max(want, m.log.First()) || lost != (want < m.log.First()) {
		t.Fatalf("got %d, lost %v; want %d of a log from %d", c.Seq, lost, want, m.log.First())
	}
	m.cursors = append(m.cursors, c)
}

func (m *model) after(t *rapid.T) {
	seq := m.log.Head() - rapid.Uint64Range(0, m.log.Head()).Draw(t, "behind")
	c, lost := m.log.After(seq)
	m.found(t, c, lost, seq+1)
}

func (m *model) since(t *rapid.T) {
	at := m.now + 1 - time.Duration(rapid.IntRange(0, 50).Draw(t, "ago"))
	older, _ := slices.BinarySearch(m.times, at)
	c, lost := m.log.Since(at)
	m.found(t, c, lost, uint64(older)+1)
}

// check reads to the head from a copy of every cursor that is still good.
func (m *model) check(t *rapid.T) {
	for _, c := range m.cursors {
		backlog := m.log.Backlog(c)
		for _, body := range m.bodies[max(c.Seq, m.log.First())-1:] {
			backlog -= int64(HeaderSize + len(body))
		}
		if backlog != 0 {
			t.Fatalf("the backlog from %d is off by %d", c.Seq, backlog)
		}
		for c.Seq >= m.log.First() && c.Seq <= m.log.Head() {
			want := m.bodies[c.Seq-1]
			if got, _ := m.log.Next(&c); !bytes.Equal(got, want) {
				t.Fatalf("record %d differs", c.Seq-1)
			}
		}
	}
}

func TestLogAgreesWithAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{log: New(rapid.IntRange(1, 16<<10).Draw(t, "limit")), now: 1}
		t.Repeat(map[string]func(*rapid.T){"add": m.add, "add again": m.add, "trim": m.trim, "after": m.after, "since": m.since, "": m.check})
	})
}

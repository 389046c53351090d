package history

import (
	"cmp"
	"math"
)

// maxPageBytes is the size at which a page ends, unless its reader asks for another.
const maxPageBytes = 8 << 20

// Read is a read that may take several holds of the lock. It covers the messages
// that were here at its first step, so publishers cannot keep it from ending. The
// store has no record of it, so it can be abandoned at any point.
type Read struct {
	// Fixed by BeginRead.
	store           *Store
	from            Cursor
	limit, maxBytes int

	matcher matcher
	began   millis // 0 before the first step
	cursor  Cursor // holds the sources' positions
	sources []source
	page    Page
	bytes   int // of the page
	record  partialRecord
	stepped bool // this call of Step has made progress
}

// source is one origin's part in a read.
type source struct {
	finder
	origin     *origin
	logVersion uint64
	position   *position
	until      uint64 // the last record to read
	taken      bool   // the page has a whole record of it
	// The reader expects nothing of the records up to notExpectedUpTo: it asked for the
	// oldest that is kept, or has had a gap that covers them.
	notExpectedUpTo uint64
}

// partialRecord is the record whose messages are being added to the page.
type partialRecord struct {
	source                      *source // nil between records
	seq                         uint64
	messagesBefore, bytesBefore int
}

// BeginRead starts a read of the selected messages after a cursor, each origin's in
// its order and otherwise oldest first. The page ends at limit messages, which must
// be positive, or at about maxBytes (8 MB if that is 0), but never within a record.
func (s *Store) BeginRead(from Cursor, selection *Selection, limit, maxBytes int) *Read {
	return &Read{
		store: s, from: from, limit: limit, maxBytes: cmp.Or(maxBytes, maxPageBytes),
		matcher: matcher{Selection: selection, hidden: s.options.Hidden, budget: s.budget},
	}
}

// Read does a whole read in this hold of the lock, whatever the budget.
func (s *Store) Read(from Cursor, selection *Selection, limit int) Page {
	for r := s.BeginRead(from, selection, limit, 0); ; {
		if page, done := r.Step(); done {
			return page
		}
	}
}

// Step takes the read further. If it is not done, the budget is spent: call it again,
// in this hold or a later one. Once it is done it must not be called again.
func (r *Read) Step() (page Page, done bool) {
	if r.began != 0 && !r.resume() {
		if len(r.page.Messages) > 0 {
			r.page.Next = r.store.pruned(r.cursor) // from which a read reports the gap
			return r.page, true
		}
		r.began = 0 // starting again finds the gap
	}
	if r.began == 0 && !r.begin() {
		return r.page, true
	}
	r.stepped = false
	done = r.fillPage()
	r.savePositions()
	if !done {
		return Page{}, false
	}
	complete := r.began
	for i := range r.sources {
		if src := &r.sources[i]; !src.exhausted() {
			complete = min(complete, src.entry().at)
		}
	}
	r.cursor.time = max(r.cursor.time, complete)
	r.page.Next = r.store.pruned(r.cursor)
	return r.page, true
}

// begin finds the sources, or makes the page a gap and returns false.
func (r *Read) begin() bool {
	s := r.store
	s.evict()
	s.budget.Charge(originWork * (len(s.origins) + len(r.from.positions)))
	c, gap := s.resolve(r.from)
	if s.markUnknownLost(&c, r.from.time < s.since) || gap {
		// A full buffer moves its floor with every message, faster than a reader can follow.
		for _, o := range s.origins {
			p := c.position(o.boot)
			p.gapCoversUpTo = max(p.gapCoversUpTo, s.readable(o))
		}
		r.page = Page{Gap: true, Next: s.pruned(c)}
		return false
	}
	r.began, r.cursor, r.sources = s.now(), c, nil
	for _, o := range s.origins {
		if p := c.position(o.boot); p.seq < s.readable(o) {
			src := source{origin: o, position: p, until: s.readable(o), notExpectedUpTo: p.gapCoversUpTo}
			if r.from.kind == atOldest {
				src.notExpectedUpTo = math.MaxUint64
			}
			src.startFinder(&r.matcher)
			r.sources = append(r.sources, src)
		}
	}
	for i := range c.positions {
		c.positions[i].gapCoversUpTo = 0
	}
	r.page = Page{start: s.pruned(c)}
	return true
}

func (src *source) startFinder(m *matcher) {
	log := &src.origin.log
	src.finder = newFinder(log, m, log.after(*src.position), log.after(position{seq: src.until}))
	src.logVersion = src.origin.logVersion
}

// resume allows for what has changed since the last step. It returns false if
// messages are gone that the read had yet to look at and the reader may want.
func (r *Read) resume() bool {
	for i := range r.sources {
		src := &r.sources[i]
		if src.position.seq >= src.until {
			continue
		}
		o := src.origin
		if src.position.seq < o.floor {
			if src.taken || o.floor > src.notExpectedUpTo {
				r.dropPartialRecord()
				return false
			}
			if r.record.source == src {
				r.dropPartialRecord()
			}
			src.position.advance(o.floor, r.store.now())
			*r.page.start.position(o.boot) = *src.position
			src.skipTo(o.log.after(*src.position))
		}
		if src.logVersion != o.logVersion {
			if r.record.source == src {
				r.dropPartialRecord()
			}
			src.startFinder(&r.matcher)
		}
		src.lister.positioned = false
	}
	return true
}

// fillPage reports whether the page is complete, and otherwise the budget is spent.
func (r *Read) fillPage() bool {
	for {
		if src := r.record.source; src != nil {
			for r.recordGoesOn() {
				if !r.mayStep() {
					return false
				}
				if src.found {
					r.take(src)
				} else {
					src.step()
				}
			}
			r.endRecord()
		}
		var oldest *source
		for i := range r.sources {
			src := &r.sources[i]
			for src.searching() {
				if !r.mayStep() {
					return false
				}
				src.step()
			}
			if src.found && (oldest == nil || src.entry().at < oldest.entry().at) {
				oldest = src
			}
		}
		r.store.budget.Charge(originWork * len(r.sources))
		if oldest == nil || len(r.page.Messages) >= r.limit || r.bytes >= r.maxBytes {
			return true
		}
		if !r.mayStep() {
			return false
		}
		r.record = partialRecord{oldest, oldest.entry().seq, len(r.page.Messages), r.bytes}
		r.take(oldest)
	}
}

// mayStep allows one step in each call of Step, and more while the budget lasts.
func (r *Read) mayStep() bool {
	first := !r.stepped
	r.stepped = true
	return !r.store.budget.Spent() || first
}

// savePositions moves each source's position up to its finder, whose ordinals may
// mean nothing in a later hold.
func (r *Read) savePositions() {
	for i := range r.sources {
		src := &r.sources[i]
		passed := src.until
		if !src.exhausted() {
			passed = src.entry().seq - 1
		}
		src.position.advance(passed, r.store.now())
	}
}

// take adds a source's found entry to the page.
func (r *Read) take(src *source) {
	e, after := src.entry(), *src.position
	after.seq, after.partial, after.movedAt = e.seq-1, e.index+1, r.store.now()
	r.page.Messages = append(r.page.Messages, Message{Channel: e.channel.name, Payload: e.stablePayload(), after: after})
	r.bytes += entryOverhead + len(e.channel.name) + len(e.payload)
	r.store.budget.Charge(e.copyWork())
	src.skipTo(src.next + 1)
}

func (r *Read) recordGoesOn() bool {
	src := r.record.source
	return !src.exhausted() && src.entry().seq == r.record.seq
}

func (r *Read) endRecord() {
	src := r.record.source
	src.position.advance(r.record.seq, r.store.now())
	r.page.Messages[len(r.page.Messages)-1].after = *src.position
	src.taken, r.record = true, partialRecord{}
}

// dropPartialRecord takes the messages of an unfinished record off the page.
// Its source's position has not passed any of them.
func (r *Read) dropPartialRecord() {
	if src := r.record.source; src != nil {
		clear(r.page.Messages[r.record.messagesBefore:])
		r.page.Messages, r.bytes = r.page.Messages[:r.record.messagesBefore], r.record.bytesBefore
		r.record = partialRecord{}
	}
}

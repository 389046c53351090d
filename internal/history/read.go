package history

import (
	"cmp"
	"math"
	"slices"
)

// maxPageBytes is the size at which a page ends, unless its reader asks for another.
const maxPageBytes = 8 << 20

// Read is a read that may take several holds of the lock. It covers the messages
// that were here at its first step, so publishers cannot keep it from ending. The
// store has no record of it, so it can be abandoned at any point.
//
// It surveys what the selected channels have lost, and then fills its page. If the
// store has dropped messages between those holds, it surveys again.
type Read struct {
	// Fixed by BeginRead.
	store           *Store
	from            Cursor
	limit, maxBytes int

	matcher matcher
	stepped bool // this call of Step has made progress
	attempt
}

// attempt is the state of a read, which starts again if a log is replaced under it.
type attempt struct {
	phase   readPhase
	began   millis
	cursor  Cursor // holds the sources' positions
	sources []source
	page    Page
	bytes   int // of the page
	record  partialRecord

	surveyed  stamp // the losses up to it have been surveyed, or are being
	resurvey  stamp // the same for the second survey
	lastSeen  stamp // the store's, at the last step
	disturbed bool  // a loss may have made a hole in the page
	sound     int   // messages of the page from before that
}

type readPhase uint8

const (
	beginning readPhase = iota
	surveying
	filling
	resurveying
)

// source is one origin's part in a read.
type source struct {
	finder
	survey   survey
	origin   *origin
	position *position
	until    uint64 // the last record to read
	covered  uint64 // the last record that the reader's last gap covers
	lost     loss   // by the selected channels, as far as the surveys have found
}

// partialRecord is the record whose messages are being added to the page.
type partialRecord struct {
	source *source // nil between records
	seq    uint64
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
	r.stepped = false
	if r.phase != beginning && !r.resume() {
		if r.sound > 0 {
			return r.soundPage(), true
		}
		r.attempt = attempt{}
	}
	if r.phase == beginning && !r.begin() {
		return r.gapPage(), true
	}
	if r.phase == surveying {
		if unexpected, done := r.surveyAll(); unexpected {
			return r.gapPage(), true
		} else if !done {
			return Page{}, false
		}
		r.beginFilling()
	}
	if r.phase == filling {
		if !r.fillPage() {
			return Page{}, false
		}
		r.endFilling()
	}
	return r.finish()
}

// begin finds the sources, and returns false if there is a gap whatever is selected.
func (r *Read) begin() bool {
	s := r.store
	s.evict()
	s.budget.Charge(originWork * (len(s.origins) + len(r.from.positions)))
	c, gap := s.resolve(r.from)
	if s.markUnknownLost(&c, r.from.time < s.since) || gap {
		return false
	}
	r.phase, r.began, r.cursor, r.surveyed, r.lastSeen = surveying, s.now(), c, s.lastStamp, s.lastStamp
	for _, o := range s.origins {
		p := c.position(o.boot)
		if p.seq >= s.readable(o) {
			continue
		}
		src := source{origin: o, position: p, until: s.readable(o), covered: p.gapCoversUpTo}
		src.finder = newFinder(o.log, &r.matcher, o.log.after(*p), o.log.after(position{seq: src.until}))
		src.survey = newSurvey(o.log, &r.matcher, *p, s.knownTo(r.from), src.covered)
		if r.from.kind == atOldest {
			src.survey.covered = math.MaxUint64
		}
		if r.from.kind != atOldest || o.log.lost.Torn <= p.seq {
			src.survey.skipIfExpected()
		}
		r.sources = append(r.sources, src)
	}
	for i := range c.positions {
		c.positions[i].gapCoversUpTo = 0
	}
	return true
}

// resume allows for what has changed since the last step. It returns false if a log has been replaced.
func (r *Read) resume() bool {
	if r.lastSeen != r.store.lastStamp {
		// The oldest message kept is whichever a read finds first.
		r.disturbed = r.disturbed || r.from.kind != atOldest || len(r.page.Messages) > 0
		r.lastSeen = r.store.lastStamp
	}
	for i := range r.sources {
		src := &r.sources[i]
		if src.log.replaced {
			return false
		}
		src.resume()
		src.survey.lister.positioned = false
	}
	return true
}

// surveyAll takes the surveys further, until one finds a loss that is news to the reader.
func (r *Read) surveyAll() (unexpected, done bool) {
	for i := range r.sources {
		src := &r.sources[i]
		for !src.survey.done && !src.survey.unexpected {
			if !r.mayStep() {
				return false, false
			}
			src.survey.step()
		}
		if src.lost = src.lost.join(src.survey.lost); src.survey.unexpected {
			return true, true
		}
	}
	return false, true
}

func (r *Read) beginFilling() {
	if r.from.kind == atOldest {
		for i := range r.sources {
			src := &r.sources[i]
			src.position.advance(min(src.survey.wholeAfter(), src.until), r.store.now())
			src.survey.from = *src.position
			src.skipTo(src.log.after(*src.position))
		}
	}
	r.phase, r.page.start = filling, r.cursor
	r.page.start.positions = slices.Clone(r.cursor.positions)
}

// fillPage reports whether the page is complete, and otherwise the budget is spent.
func (r *Read) fillPage() bool {
	for {
		if src := r.record.source; src != nil {
			for !src.exhausted() && src.entry.seq == r.record.seq {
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
			if src.found && (oldest == nil || src.entry.at < oldest.entry.at) {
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
		r.record = partialRecord{oldest, oldest.entry.seq}
		r.take(oldest)
	}
}

// mayStep allows one step in each call of Step, and more while the budget lasts.
func (r *Read) mayStep() bool {
	first := !r.stepped
	r.stepped = true
	return !r.store.budget.Spent() || first
}

// take adds a source's found entry to the page.
func (r *Read) take(src *source) {
	e, after := src.entry, *src.position
	if e.shared && e.seq <= src.log.lost.Torn && r.lastSeen != r.surveyed {
		r.disturbed = true
	}
	after.seq, after.partial, after.movedAt = e.seq-1, e.index+1, r.store.now()
	r.page.Messages = append(r.page.Messages, Message{Channel: e.channel.name, Payload: e.stablePayload(), after: after})
	r.bytes += entryOverhead + len(e.channel.name) + len(e.payload)
	r.store.budget.Charge(e.copyWork())
	src.skipTo(src.next + 1)
}

func (r *Read) endRecord() {
	src := r.record.source
	src.position.advance(r.record.seq, r.store.now())
	r.page.Messages[len(r.page.Messages)-1].after = *src.position
	if r.record = (partialRecord{}); !r.disturbed {
		r.sound = len(r.page.Messages)
	}
}

// endFilling moves the cursor up to the finders, and starts to survey the losses since the read began.
func (r *Read) endFilling() {
	complete := r.began
	for i := range r.sources {
		src := &r.sources[i]
		if src.exhausted() {
			src.position.advance(src.until, r.store.now())
		} else {
			src.position.advance(src.entry.seq-1, r.store.now())
			complete = min(complete, src.entry.at)
		}
		src.survey = newSurvey(src.log, &r.matcher, src.survey.from, r.surveyed, src.covered)
		src.survey.skipIfExpected()
	}
	r.phase, r.resurvey, r.cursor.time = resurveying, r.store.lastStamp, max(r.cursor.time, complete)
}

// finish returns as much of the page as the losses during the read have left sound.
func (r *Read) finish() (page Page, done bool) {
	unexpected, done := r.surveyAll()
	switch {
	case !done:
		return Page{}, false
	case !unexpected:
		return r.pageUpTo(r.cursor, r.resurvey), true
	case r.sound > 0:
		return r.soundPage(), true
	case r.from.kind == atOldest && len(r.page.Messages) == 0:
		return r.pageUpTo(r.cursor, r.surveyed), true
	}
	return r.gapPage(), true
}

// soundPage returns the messages that were taken before anything changed.
func (r *Read) soundPage() Page {
	clear(r.page.Messages[r.sound:])
	r.page.Messages = r.page.Messages[:r.sound]
	next := r.page.start
	next.positions = slices.Clone(next.positions)
	for i := range r.page.Messages {
		after := r.page.Messages[i].after
		*next.position(after.boot) = after
	}
	return r.pageUpTo(next, r.surveyed)
}

// pageUpTo gives the page its cursors, for a reader who need not hear of the losses up to a stamp.
func (r *Read) pageUpTo(next Cursor, known stamp) Page {
	seal := func(c Cursor) Cursor {
		c.known = knownLosses{}
		for i := range r.sources {
			if src := &r.sources[i]; c.position(src.origin.boot).misses(src.lost) {
				c.known = r.store.knownUpTo(known)
			}
		}
		return r.store.pruned(c)
	}
	r.page.start, r.page.Next = seal(r.page.start), seal(next)
	return r.page
}

func (r *Read) gapPage() Page {
	s := r.store
	c, _ := s.resolve(r.from)
	s.markUnknownLost(&c, r.from.time < s.since)
	// A full buffer drops a message for each new one, faster than a reader can follow.
	for _, o := range s.origins {
		p := c.position(o.boot)
		p.gapCoversUpTo = max(p.gapCoversUpTo, s.readable(o), o.log.lost.Seq)
	}
	c.known = knownLosses{}
	return Page{Gap: true, Next: s.pruned(c)}
}

package history

import (
	"cmp"
	"iter"
	"slices"
)

// maxPageBytes ends a page early, so that one read holds the lock only briefly.
const maxPageBytes = 8 << 20

// Message is a kept message.
type Message struct {
	Channel string
	Payload []byte

	after position // of a reader who has just had it
}

// Page is the result of a read. It shares no memory with the store.
type Page struct {
	Messages []Message
	// Next is where to go on, after a gap too.
	Next Cursor
	// Gap means that messages after the cursor may be gone. There are no Messages then.
	Gap bool

	start Cursor
}

// Empty reports whether the page has neither messages nor a gap.
func (p *Page) Empty() bool { return len(p.Messages) == 0 && !p.Gap }

// Steps yields each message with the cursor that follows it, which is valid until the next.
func (p *Page) Steps() iter.Seq2[Message, Cursor] {
	return func(yield func(Message, Cursor) bool) {
		c := p.start
		c.positions = slices.Clone(c.positions)
		for n, m := range p.Messages {
			i, _ := c.search(m.after.boot)
			if c.positions[i] = m.after; n == len(p.Messages)-1 {
				c = p.Next
			}
			if !yield(m, c) {
				return
			}
		}
	}
}

// source is one origin's part in a read.
type source struct {
	found
	origin   *origin
	position *position
	taken    int
}

// Read returns the selected messages after a cursor, each origin's in its order
// and otherwise oldest first. It returns limit of them at most, which must be
// positive, except that it never splits a record.
func (s *Store) Read(from Cursor, selection *Selection, limit int) Page {
	return s.ReadUpTo(from, selection, limit, maxPageBytes)
}

// Read is a read that may take several holds of the lock. It can be abandoned at any point.
type Read struct {
	store           *Store
	from            Cursor
	selection       *Selection
	limit, maxBytes int
}

// BeginRead starts what Store.Read does. The page also ends after about maxBytes, or 8 MB if that is 0.
func (s *Store) BeginRead(from Cursor, selection *Selection, limit, maxBytes int) *Read {
	return &Read{s, from, selection, limit, cmp.Or(maxBytes, maxPageBytes)}
}

// Step goes on with the read. If it is not done, the budget is spent: call it again in a later hold.
func (r *Read) Step() (page Page, done bool) {
	return r.store.ReadUpTo(r.from, r.selection, r.limit, r.maxBytes), true
}

// ReadUpTo is Read with a page that also ends after about so many bytes.
func (s *Store) ReadUpTo(from Cursor, selection *Selection, limit, maxBytes int) Page {
	s.evict()
	c, gap := s.resolve(from)
	if s.giveUpUnknown(&c, from.time < s.since) || gap {
		// A full buffer moves its floor with every message, faster than a reader can follow.
		for _, o := range s.origins {
			i, _ := c.search(o.boot)
			c.positions[i].toldUpTo = max(c.positions[i].toldUpTo, o.head())
		}
		return Page{Gap: true, Next: s.pruned(c)}
	}
	for i := range c.positions {
		c.positions[i].toldUpTo = 0
	}
	page := Page{start: s.pruned(c)}
	limit = min(limit, max(maxBytes/entryOverhead, 1))
	var sources []source
	for _, o := range s.origins {
		i, _ := c.search(o.boot)
		if p := &c.positions[i]; p.seq < o.head() {
			sources = append(sources, source{found: selection.find(&o.log, o.log.after(*p), limit), origin: o, position: p})
		}
	}
	for bytes := 0; len(page.Messages) < limit && bytes < maxBytes; {
		oldest := oldestSource(sources)
		if oldest == nil {
			break
		}
		bytes += oldest.takeRecord(&page, s.now())
	}

	complete := s.now()
	for _, src := range sources {
		if src.taken < len(src.entries) {
			next := src.entries[src.taken]
			src.position.advance(next.seq-1, s.now())
			complete = min(complete, next.at)
		} else if src.more {
			complete = min(complete, src.entries[src.taken-1].at)
		} else {
			src.position.advance(src.origin.head(), s.now())
		}
	}
	c.time = max(c.time, complete)
	page.Next = s.pruned(c)
	return page
}

func oldestSource(sources []source) (oldest *source) {
	for i := range sources {
		if s := &sources[i]; s.taken < len(s.entries) && (oldest == nil || s.entries[s.taken].at < oldest.entries[oldest.taken].at) {
			oldest = s
		}
	}
	return oldest
}

// takeRecord copies the messages of the next record to a page, and returns their size.
func (s *source) takeRecord(page *Page, now millis) (size int) {
	seq := s.entries[s.taken].seq
	for ; s.taken < len(s.entries) && s.entries[s.taken].seq == seq; s.taken++ {
		e, after := s.entries[s.taken], *s.position
		after.seq, after.partial, after.movedAt = seq-1, e.index+1, now
		page.Messages = append(page.Messages, Message{Channel: e.channel.name, Payload: slices.Clone(e.payload), after: after})
		size += entryOverhead + len(e.channel.name) + len(e.payload)
	}
	s.position.advance(seq, now)
	page.Messages[len(page.Messages)-1].after = *s.position
	return size
}

// margin is the most by which two nodes can disagree on when something happened.
// A cursor drops an origin two margins after it closed, and an origin that a
// cursor lacks counts as passed from one margin after.
func (s *Store) margin() millis { return millis(s.options.ReplayAge.Milliseconds()) + maxSkew }

// resolve returns a copy of a cursor with a position for every origin here,
// moved past whatever is gone, and reports whether that skips anything.
func (s *Store) resolve(from Cursor) (c Cursor, gap bool) {
	c = Cursor{kind: atPositions, time: max(from.time, s.since), patterns: s.patternsHash, positions: slices.Clone(from.positions)}
	c.whole = from.whole || from.kind == atOldest
	if from.kind == atNewest {
		c.time = max(c.time, s.now())
	}
	// A node with other patterns has moved the cursor past messages that it does not keep.
	gap = from.kind == atPositions && (from.time < s.since || from.patterns != s.patternsHash)
	for _, o := range s.origins {
		i, listed := c.search(o.boot)
		if !listed {
			p := position{boot: o.boot, movedAt: s.now()}
			switch {
			case from.kind == atOldest:
				p.seq, p.toldCut = o.floor, o.state == cut
			case from.kind == atNewest, !from.whole && o.state != open && o.changedAt < from.time-s.margin():
				p.seq, p.toldCut = o.head(), o.state == cut
			}
			c.positions = slices.Insert(c.positions, i, p)
		}
		p := &c.positions[i]
		if p.seq < o.floor {
			gap = gap || o.floor > p.toldUpTo
			p.advance(o.floor, s.now())
		}
		if o.state == cut && !p.toldCut {
			gap, p.toldCut = true, true
		} else if o.state == open && p.seq < o.head() {
			p.toldCut = false // it was only out of reach, and may be lost again
		}
	}
	return c, gap
}

// giveUpUnknown treats as cut the origins of a cursor that this node should have
// heard of by now, or that predate its history, and reports whether there were
// any. Every node that knew of them may be gone, and their last messages too.
func (s *Store) giveUpUnknown(c *Cursor, predates bool) (found bool) {
	for i := range c.positions {
		p := &c.positions[i]
		if _, known := s.search(p.boot); !known && !p.toldCut && (predates || p.movedAt < s.now()-s.margin()) {
			p.toldCut, found = true, true
		}
	}
	return found
}

// pruned returns a copy of a resolved cursor without the positions that no node needs.
func (s *Store) pruned(c Cursor) Cursor {
	longAgo := c.time - 2*s.margin()
	c.positions = slices.DeleteFunc(slices.Clone(c.positions), func(p position) bool {
		i, known := s.search(p.boot)
		if !known {
			// This node may just be lagging, so the messages must have aged out elsewhere too.
			stale := p.movedAt < longAgo-millis(s.options.MaxAge.Milliseconds())
			c.whole = c.whole && !stale
			return stale
		}
		o := s.origins[i]
		if p.seq < o.head() {
			return false
		}
		if p.seq == 0 && p.partial == 0 && !p.toldCut {
			return true // it says no more than its absence does
		}
		// An origin that was cut may return, and what is kept of it would be read again.
		over := (o.state == ended || o.state == cut && o.log.len() == 0) && o.changedAt < longAgo
		c.whole = c.whole && !over
		return over
	})
	return c
}

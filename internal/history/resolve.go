package history

import "slices"

// margin is the most by which two nodes can disagree on when something happened.
// A cursor drops an origin two margins after it closed, and an origin that a
// cursor lacks counts as passed from one margin after.
func (s *Store) margin() millis { return millis(s.options.ReplayAge.Milliseconds()) + maxSkew }

// resolve returns a copy of a cursor with a position for every origin here,
// moved past its floor, and reports whether that skips anything.
func (s *Store) resolve(from Cursor) (c Cursor, gap bool) {
	c = Cursor{kind: atPositions, time: max(from.time, s.since), patterns: s.patternsHash, positions: slices.Clone(from.positions)}
	c.listsAll, c.known = from.listsAll || from.kind == atOldest, from.known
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
				p.seq, p.lossReported = o.floor, o.state == lost
			case from.kind == atNewest, !from.listsAll && o.state != open && o.changedAt < from.time-s.margin():
				p.seq, p.lossReported = s.readable(o), o.state == lost
			}
			c.positions = slices.Insert(c.positions, i, p)
		}
		p := &c.positions[i]
		if p.seq < o.floor {
			gap = gap || o.floor > p.gapCoversUpTo
			p.advance(o.floor, s.now())
		}
		if o.state == lost && !p.lossReported {
			gap, p.lossReported = true, true
		} else if o.state == open && p.seq < o.head() {
			p.lossReported = false // it was only out of reach, and may be lost again
		}
	}
	return c, gap
}

// markUnknownLost treats as lost the origins of a cursor that this node should have
// heard of by now, or that predate its history, and reports whether there were
// any. Every node that knew of them may be gone, and their last messages too.
func (s *Store) markUnknownLost(c *Cursor, predates bool) (found bool) {
	for i := range c.positions {
		p := &c.positions[i]
		if _, known := s.search(p.boot); !known && !p.lossReported && (predates || p.movedAt < s.now()-s.margin()) {
			p.lossReported, found = true, true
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
			c.listsAll = c.listsAll && !stale
			return stale
		}
		o := s.origins[i]
		if p.seq < o.head() {
			return false
		}
		if p.saysNothing() {
			return true
		}
		over := s.longOver(o, c.time)
		c.listsAll = c.listsAll && !over
		return over
	})
	return c
}

// longOver reports whether a cursor of some time that has passed all of an origin can leave it out.
func (s *Store) longOver(o *origin, at millis) bool {
	// An origin that was lost may return, and what is kept of it would be read again.
	return (o.state == ended || o.state == lost && o.log.len() == 0) && o.changedAt < at-2*s.margin()
}

// caughtUp reports whether a resolved cursor has passed every message here.
func (s *Store) caughtUp(c Cursor) bool {
	return !slices.ContainsFunc(s.origins, func(o *origin) bool { return c.position(o.boot).seq < o.head() })
}

package history

import (
	"cmp"
	"slices"
)

const (
	// maxClosedOrigins bounds the boots that are remembered after their last message has gone.
	maxClosedOrigins = 256

	// What is remembered of dropped messages may take these fractions of MaxBytes: channels
	// that are empty, and the summaries of those that have been forgotten.
	emptiedShare = 16
	summaryShare = 8
	// maxSummaryBytes bounds the time that it takes to make or to copy one table.
	maxSummaryBytes = 32 << 20

	// stepsPerMessage is more than it takes to evict a message and to forget its channel.
	stepsPerMessage = 4
)

// Evict must end every hold of the lock. Evicting only here keeps records whole.
func (s *Store) Evict() {
	if s.grown {
		// Compaction goes at the pace of publishers, so that none of them waits for all of it.
		blocks := 1 + s.added/4
		s.evict()
		s.compact(blocks)
	}
	s.clock, s.arriving = 0, nil
}

// evict brings the store within its bounds, and reports whether it got there. Whatever the
// budget, it drops more messages than have just been added, so that it keeps up with
// publishers, and leaves at most twice MaxBytes.
func (s *Store) evict() (done bool) {
	if s.self != nil && s.uncommitted(s.self) {
		return true // the end of the hold does it
	}
	required := minSteps + stepsPerMessage*s.added
	s.added, s.grown = 0, false
	for ; ; required-- {
		u := s.usage()
		if required <= 0 && u.bytes/2 <= s.options.MaxBytes && s.budget.Spent() {
			signal(s.backlogDue)
			return false
		}
		if !s.evictOne(&u) {
			return true
		}
		s.budget.Charge(len(s.origins) * originWork / 4)
	}
}

// usage is what the store holds, and the origins that would give up each kind of thing first.
type usage struct {
	bytes, emptied, summaries        int64
	oldest, mostEmptied, mostSummary *origin
}

func (s *Store) usage() (u usage) {
	for _, o := range s.origins {
		l := o.log
		u.bytes, u.emptied, u.summaries = u.bytes+l.size(), u.emptied+l.emptied.bytes, u.summaries+l.forgotten.size()
		if l.len() > 0 && (u.oldest == nil || l.oldest().at < u.oldest.log.oldest().at) {
			u.oldest = o
		}
		if u.mostEmptied == nil || l.emptied.bytes > u.mostEmptied.log.emptied.bytes {
			u.mostEmptied = o
		}
		if u.mostSummary == nil || l.forgotten.size() > u.mostSummary.log.forgotten.size() {
			u.mostSummary = o
		}
	}
	return u
}

// evictOne takes one step towards the store's bounds, and returns false if none is needed.
func (s *Store) evictOne(u *usage) bool {
	maxSummary := min(s.options.MaxBytes/summaryShare, maxSummaryBytes)
	switch {
	case s.freeing != nil:
		s.dropOldest(s.freeing)
	case u.summaries > maxSummary:
		u.mostSummary.log.forgotten.shrink()
	case u.emptied > s.options.MaxBytes/emptiedShare:
		o := u.mostEmptied
		s.budget.Charge(len(o.log.emptied.oldest.name) + maxPrefixes*originWork)
		o.log.forgetOldest(maxSummary)
		o.unfilled = false // filling a hole carries over only the losses that are listed
	case len(s.weights.stale) > 0:
		s.weights.refreshOne()
	case u.oldest == nil:
		return false
	case u.oldest.log.oldest().at < s.now()-millis(s.options.MaxAge.Milliseconds()):
		u.oldest.unfilled = false // what is missing is older still
		s.dropOldest(u.oldest.log.oldest().channel)
	case u.bytes > s.options.MaxBytes:
		s.dropOldest(s.weights.heaviest().oldest())
	default:
		return false
	}
	return true
}

// dropOldest frees a channel's oldest message. That hides all that the channel has
// of the record at once, though freeing the rest may take several holds.
func (s *Store) dropOldest(c *channel) {
	e := c.oldest()
	lost, shared, begins := loss{Seq: e.seq, Count: e.index + 1}, e.shared, !e.dropped()
	c.log.remove(e)
	s.weights.update(c)
	more := shared && len(c.kept()) > 0 && c.oldest().seq == lost.Seq
	switch {
	case begins:
		if shared {
			lost.Torn = lost.Seq
		}
		if more {
			lost.Count, s.freeing = wholeRecord, c
		}
		lost.stamp = s.newStamp()
		c.lose(lost)
	case s.freeing == c && !more:
		if s.freeing = nil; c.lost.Seq == lost.Seq {
			c.lost.Count = lost.Count // so that a reader who has had just these gets no gap
		}
	}
}

// expire evicts by age, and gives up on origins that came from a peer's store and
// of which the mesh will therefore report nothing.
func (s *Store) expire() {
	if s.evict(); !s.compact(1) {
		signal(s.backlogDue)
	}
	var closed []*origin
	for _, o := range s.origins {
		_, known, awaited := s.mesh.OriginLocked(o.boot)
		if !awaited && (known || s.now()-o.changedAt > millis(s.options.ReplayAge.Milliseconds())) {
			s.markLost(o)
		}
		if o.state != open && o.log.len() == 0 {
			closed = append(closed, o)
		}
	}
	if len(closed) > maxClosedOrigins {
		oldest := slices.MinFunc(closed, func(a, b *origin) int { return cmp.Compare(a.changedAt, b.changedAt) })
		s.origins = slices.DeleteFunc(s.origins, func(o *origin) bool { return o == oldest })
		s.since = max(s.since, oldest.changedAt+1)
	}
}

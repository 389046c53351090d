package history

import (
	"cmp"
	"slices"
)

// originState is sent in fetches, so its values are fixed.
type originState uint8

const (
	open  originState = iota
	ended             // it said goodbye
	lost              // it went without one, so its last messages may be lost
)

// originWork is the work of looking at one origin, in the units of package budget.
const originWork = 16

// origin is what is kept of one boot. Of its messages that are numbered above floor
// and up to through, the log has each one or knows that it has lost it.
type origin struct {
	boot           uint64
	log            *messageLog
	floor, through uint64
	unfilled       bool   // floor is from a hole that a peer may fill
	appending      uint64 // the record whose messages are arriving
	state          originState
	changedAt      millis // when it was first heard of, or its state changed
}

// replaceLog leaves the old log to the collector, since emptying it would take time.
func (s *Store) replaceLog(o *origin, log *messageLog, floor uint64, unfilled bool) {
	o.log.replaced, o.log.successor = true, nil
	s.weights.refresh(o.log)
	o.log, o.floor, o.unfilled = log, floor, unfilled
	s.adopt(log)
}

// adopt must follow when a log enters the store.
func (s *Store) adopt(log *messageLog) {
	log.adopted, s.grown = s.newStamp(), true
	s.weights.refresh(log)
}

// head is the position of a reader who has seen all that is here.
func (o *origin) head() uint64 { return max(o.floor, o.log.head) }

// uncommitted reports whether an origin's last record is one that this node is still publishing.
func (s *Store) uncommitted(o *origin) bool {
	if o != s.self {
		return false
	}
	published, _, _ := s.mesh.OriginLocked(o.boot)
	return o.appending == published+1
}

// readable is head without a record that is uncommitted, which no read may see or pass.
func (s *Store) readable(o *origin) uint64 {
	if s.uncommitted(o) {
		return o.appending - 1
	}
	return o.head()
}

// Linked notes that an origin's messages are arriving again, and that those up
// to skipped will not.
func (s *Store) Linked(boot, skipped uint64) {
	o := s.origin(boot)
	if o.state == lost {
		o.state, o.changedAt = open, s.now()
	}
	if skipped > o.through {
		// What came before a hole is of no use to a cursor.
		s.interrupt()
		s.replaceLog(o, newMessageLog(), skipped, true)
		o.through = skipped
	}
	if !s.linked || o.unfilled {
		s.linked = true
		s.requestFetch()
	}
}

// Left notes that an origin has said goodbye after its last message.
func (s *Store) Left(boot uint64) {
	o := s.origin(boot)
	o.through, o.state, o.changedAt = s.completeUpTo(o), ended, s.now()
}

// Lost notes that the mesh has given up on an origin. Peers may have heard more of it.
func (s *Store) Lost(boot uint64) {
	s.markLost(s.origin(boot))
	s.requestFetch()
}

func (s *Store) markLost(o *origin) {
	if o.state == open {
		s.interrupt()
		o.through, o.state, o.changedAt = s.completeUpTo(o), lost, s.now()
	}
}

// completeUpTo returns how far the store is complete for an origin. The mesh's position
// also passes the records that are not kept.
func (s *Store) completeUpTo(o *origin) uint64 {
	position, _, _ := s.mesh.OriginLocked(o.boot)
	return max(o.through, position)
}

func (s *Store) search(boot uint64) (int, bool) {
	return slices.BinarySearchFunc(s.origins, boot, func(o *origin, boot uint64) int { return cmp.Compare(o.boot, boot) })
}

// origin finds or adds an origin.
func (s *Store) origin(boot uint64) *origin {
	i, found := s.search(boot)
	if !found {
		s.origins = slices.Insert(s.origins, i, &origin{boot: boot, log: newMessageLog(), changedAt: s.now()})
	}
	return s.origins[i]
}

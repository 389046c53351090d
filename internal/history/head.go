package history

import (
	"encoding/base64"
	"slices"
)

// Followers are the readers who have had everything, and get each new message as it
// is kept, with the store's head as their cursor. Both methods are called under the lock.
type Followers interface {
	// Kept says that a message, never a hidden one, has just been added, new and in its
	// origin's order. It is not called for one that a peer's store has supplied already.
	// During the call the head is just after this message, even within a record.
	Kept(channel, payload []byte)
	// Interrupted says that the store is about to change in a way that Kept does not tell.
	// Followers go back to reading from before, the cursor of one who has had everything so far.
	Interrupted(before Cursor)
}

// SetFollowers names who is told of the changes from here on.
func (s *Store) SetFollowers(f Followers) { s.followers = f }

// Head returns the cursor of a reader who has had everything.
func (s *Store) Head() Cursor { return s.head(nil) }

// AppendHead appends the text of Head, without allocating.
func (s *Store) AppendHead(dst []byte) []byte {
	c := s.head(s.headPositions[:0])
	s.headPositions, s.headBytes = c.positions, c.appendBinary(s.headBytes[:0])
	return base64.RawURLEncoding.AppendEncode(dst, s.headBytes)
}

func (s *Store) head(positions []position) Cursor {
	c := Cursor{kind: atPositions, time: max(s.now(), s.since), patterns: s.patternsHash, positions: positions}
	for _, o := range s.origins {
		p := position{boot: o.boot, seq: o.head(), lossReported: o.state == lost, movedAt: s.now()}
		if o == s.arriving && o.appending == p.seq || s.uncommitted(o) { // the record may have more to come
			p.seq, p.partial = p.seq-1, o.log.last.count
		} else if p.saysNothing() || s.longOver(o, c.time) {
			continue
		}
		c.positions = append(c.positions, p)
	}
	return c
}

// AtHead reports whether the reader of an empty page, whose Next this is, can become
// a follower: it is neither behind this store nor ahead of it, and is owed no gap.
func (s *Store) AtHead(c Cursor) bool {
	s.budget.Charge(originWork * (len(s.origins) + len(c.positions)))
	c, gap := s.resolve(c)
	return !gap && !slices.ContainsFunc(c.positions, func(p position) bool {
		i, known := s.search(p.boot)
		if !known {
			return true // the head would forget how far the reader has come in it
		}
		o := s.origins[i]
		return p.seq < o.head() || p.seq+uint64(min(p.partial, 1)) > s.completeUpTo(o)
	})
}

// announce tells the followers of the message that has just been added.
func (s *Store) announce(channel, payload []byte) {
	if s.followers == nil {
		return
	}
	for _, name := range s.options.Hidden {
		if name == string(channel) {
			return
		}
	}
	s.followers.Kept(channel, payload)
}

// interrupt sends followers and waiters back to reading. It must come before the change that it is for.
func (s *Store) interrupt() {
	if s.followers != nil {
		s.followers.Interrupted(s.Head())
	}
	s.wakeAll()
}

package stream

// Delete removes an entry and reports whether it was there.
func (s *Stream) Delete(id ID) bool {
	e, found := s.Find(id)
	if !found {
		return false
	}
	s.removeEntry(s.blockFor(id), &e)
	if s.MaxDeletedID.Before(id) {
		s.MaxDeletedID = id
	}
	return true
}

// removeEntry returns the block as it is afterwards, or nil if it is gone.
func (s *Stream) removeEntry(b *block, e *Entry) *block {
	if b.live == 1 {
		s.removeBlock(b)
		return nil
	}
	b = s.edit(b)
	b.markDeleted(e)
	s.length--
	return b
}

// Trim says which of the oldest entries are to go: those that are beyond MaxLen, and those below MinID.
type Trim struct {
	MaxLen int64
	MinID  ID
	// WholeBlocks keeps every block in which an entry is to stay.
	WholeBlocks bool
	// Limit is the most entries to remove with WholeBlocks. 0 is no limit.
	Limit int64
}

// Trim removes entries from the start, and returns their number.
func (s *Stream) Trim(t Trim) int {
	before := s.length
	for s.length > 0 {
		first, _ := s.blocks.Min()
		b := first.block
		if int64(s.length-b.live) >= t.MaxLen || b.last.Before(t.MinID) {
			if t.Limit > 0 && int64(before-s.length+b.live) > t.Limit {
				break
			}
			s.removeBlock(b)
		} else if t.WholeBlocks || !s.trimWithin(b, t) {
			break
		}
	}
	return before - s.length
}

// trimWithin trims the first block entry by entry, and reports whether that removed it.
func (s *Stream) trimWithin(b *block, t Trim) bool {
	var e Entry
	for at := b.head; ; at = e.end {
		if b.decode(&e, at); !e.isLive() {
			continue
		}
		if int64(s.length) <= t.MaxLen && !e.ID.Before(t.MinID) {
			return false
		}
		if b = s.removeEntry(b, &e); b == nil {
			return true
		}
		b.head = e.end
	}
}

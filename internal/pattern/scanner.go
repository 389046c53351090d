package pattern

// scanner finds a wide run in one pass over a name, by the shift-and method:
// it follows every partial match at once, 64 to a machine word.
type scanner struct {
	// accepts has a row of len(partial) words for each byte, in which bit i is
	// set if position i of the run accepts that byte.
	accepts []uint64
	// partial is find's working space. Bit i is set while the text read so far
	// ends in a match of positions 0 to i.
	partial []uint64
	// whole is the bit of the run's last position, in the last word.
	whole uint64
}

func newScanner(r run) *scanner {
	words := (len(r) + 63) / 64
	s := &scanner{
		accepts: make([]uint64, 256*words),
		partial: make([]uint64, words),
		whole:   1 << ((len(r) - 1) % 64),
	}
	members := make([]byte, 0, 256)
	for i, set := range r {
		for _, c := range set.appendMembers(members) {
			s.accepts[int(c)*words+i/64] |= 1 << (i % 64)
		}
	}
	return s
}

// find returns the end of the run's leftmost match in text, or -1.
func (s *scanner) find(text string) int {
	partial := s.partial
	clear(partial)
	for i := range len(text) {
		accepts := s.accepts[int(text[i])*len(partial):][:len(partial)]
		carry := uint64(1) // a match may start at any byte
		for w, word := range partial {
			partial[w] = (word<<1 | carry) & accepts[w]
			carry = word >> 63
		}
		if partial[len(partial)-1]&s.whole != 0 {
			return i + 1
		}
	}
	return -1
}

package pattern

import (
	"slices"
	"sync"
)

// scanner finds a run in one pass over a name, by the shift-and method: it follows
// every partial match at once, 64 to a machine word. Its table is far larger than
// a pattern, so it is borrowed for one search and filled as bytes are met.
type scanner struct {
	// accepts has a row of len(partial) words for each byte in filled. Bit i of a
	// row is set if position i of the run accepts that byte.
	accepts []uint64
	filled  byteSet
	// Bit i of partial is set while the text read so far ends in a match of positions 0 to i.
	partial []uint64
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan returns the end of a run's leftmost match in text from start on, or -1.
func scan(r *run, text string, start int) (end, work int) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	words := (r.width + 63) / 64
	s.accepts = slices.Grow(s.accepts[:0], 256*words)[:256*words]
	s.partial = slices.Grow(s.partial[:0], words)[:words]
	s.filled = byteSet{}
	partial, whole := s.partial, uint64(1)<<((r.width-1)%64)
	clear(partial)
	for i := start; i < len(text); i++ {
		c := text[i]
		row := s.accepts[int(c)*words:][:words]
		if !s.filled.has(c) {
			s.filled.add(c)
			fillRow(row, r.code, c)
			work += instructionWork * r.width
		}
		carry := uint64(1) // a match may start at any byte
		for w, word := range partial {
			partial[w] = (word<<1 | carry) & row[w]
			carry = word >> 63
		}
		if work += 2 + words; partial[words-1]&whole != 0 {
			return i + 1, work
		}
	}
	return -1, work
}

func fillRow(row []uint64, code program, c byte) {
	clear(row)
	for position := 0; code != ""; {
		op, width, operand, rest := code.next()
		for i := range width {
			if op == opAny || op == opLiteral && operand[i] == c || op == opClass && inRanges(operand, c) {
				row[position/64] |= 1 << (position % 64)
			}
			position++
		}
		code = rest
	}
}

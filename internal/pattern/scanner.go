package pattern

import (
	"math"
	"slices"
	"sync"
)

const (
	wordBits = 64
	// tableWork is the work of filling a table, beyond that for each byte of the run's code.
	tableWork = 256
	// scanWork is about the work of scanning one byte.
	scanWork = 2
	// minPlacesToScan is the number of places up to which trying each costs less than a table.
	minPlacesToScan = 24
)

// table describes 64 positions of a run. Bit i of a byte's entry is set if position i accepts it.
type table [256]uint64

// scanner finds a run in one pass over a name, by the shift-and method: it follows
// every partial match at once, 64 to a machine word. Its tables are far larger than a
// pattern, so it is borrowed for one search, and fills each when a partial match reaches it.
type scanner struct {
	tables []table
	// Bit i of partial is set while the text read so far ends in a match of positions 0 to i.
	partial []uint64
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan returns the end of a run's leftmost match in text from start on, or -1.
func scan(r run, text string, start int) (end, work int) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	words := (r.width + wordBits - 1) / wordBits
	s.tables, s.partial = slices.Grow(s.tables[:0], words), slices.Grow(s.partial[:0], words)
	// Partial holds only the words that the next byte can leave other than 0.
	tables, partial := s.tables, append(s.partial, 0)
	for end = start; end < len(text); {
		if len(tables) < len(partial) {
			tables = tables[:len(partial)]
			tables[len(tables)-1].fill(r.code, (len(tables)-1)*wordBits)
			work += tableWork + instructionWork*len(r.code)
		}
		// The run, or else its last word in use, is matched when this bit of that word is set.
		last := uint64(1) << ((min(r.width, len(partial)*wordBits) - 1) % wordBits)
		if len(partial) == 1 {
			read := tables[0].advanceUntil(&partial[0], last, text[end:])
			end, work = end+read, work+read
		} else {
			advanceAll(tables, partial, text[end])
			end, work = end+1, work+2+len(partial)
		}
		if partial[len(partial)-1]&last != 0 {
			if len(partial) == words {
				return end, work
			}
			partial = append(partial, 0)
		}
		for n := len(partial); n > 1 && partial[n-1] == 0 && partial[n-2]>>(wordBits-1) == 0; n-- {
			partial = partial[:n-1]
		}
	}
	return -1, work
}

// advanceAll moves the partial matches over one byte, at which a new one may start.
func advanceAll(tables []table, partial []uint64, c byte) {
	carry := uint64(1)
	for w, word := range partial {
		partial[w] = (word<<1 | carry) & tables[w][c]
		carry = word >> (wordBits - 1)
	}
}

// advanceUntil is advanceAll for one word, repeated until a bit is set or the text
// ends. It returns how many bytes it has read.
func (t *table) advanceUntil(partial *uint64, bit uint64, text string) (read int) {
	word := *partial
	for read < len(text) && word&bit == 0 {
		word = (word<<1 | 1) & t[text[read]]
		read++
	}
	*partial = word
	return read
}

// fill describes the positions of a run from first on. It marks where each range of
// bytes starts and ends, and then sums the marks, so a wide range costs no more than a byte.
func (t *table) fill(code program, first int) {
	*t = table{}
	mark := func(from, to byte, position int) {
		if t[from] ^= 1 << position; to < math.MaxUint8 {
			t[to+1] ^= 1 << position
		}
	}
	for position := -first; code != "" && position < wordBits; {
		op, width, operand, rest := code.next()
		for i := max(0, -position); i < min(width, wordBits-position); i++ {
			switch op {
			case opAny:
				mark(0, math.MaxUint8, position+i)
			case opLiteral:
				mark(operand[i], operand[i], position+i)
			case opClass:
				for ranges := operand; ranges != ""; ranges = ranges[2:] {
					mark(ranges[0], ranges[1], position)
				}
			}
		}
		code, position = rest, position+width
	}
	var sum uint64
	for c := range t {
		sum ^= t[c]
		t[c] = sum
	}
}

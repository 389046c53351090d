package pattern

import "math/bits"

// byteSet is a set of bytes, a bit for each.
type byteSet [4]uint64

func (s *byteSet) add(c byte)      { s[c/64] |= 1 << (c % 64) }
func (s *byteSet) remove(c byte)   { s[c/64] &^= 1 << (c % 64) }
func (s *byteSet) has(c byte) bool { return s[c/64]>>(c%64)&1 != 0 }

// countBelow returns the number of members that are less than c.
func (s *byteSet) countBelow(c byte) int {
	n := bits.OnesCount64(s[c/64] & (1<<(c%64) - 1))
	for _, word := range s[:c/64] {
		n += bits.OnesCount64(word)
	}
	return n
}

// addRange orders bytes as Redis does on x86, where C's char is signed: those
// over 0x7f come before zero. It matters only to a range with an end on each side.
func (s *byteSet) addRange(from, to byte) {
	first, last := int(min(int8(from), int8(to))), int(max(int8(from), int8(to)))
	for first <= last {
		c := byte(first)
		n := min(last-first+1, 64-int(c%64))
		s[c/64] |= (1<<n - 1) << (c % 64)
		first += n
	}
}

// appendRanges appends the first and the last byte of each range of members, in ascending order.
func (s *byteSet) appendRanges(dst []byte) []byte {
	var inside uint64 // 1 if the byte before the word is a member
	for i, word := range s {
		for changes := word ^ (word<<1 | inside); changes != 0; changes &= changes - 1 {
			c := byte(i*64 + bits.TrailingZeros64(changes))
			if !s.has(c) {
				c--
			}
			dst = append(dst, c)
		}
		inside = word >> 63
	}
	if inside != 0 {
		dst = append(dst, 0xff)
	}
	return dst
}

// inRanges reports whether c lies in one of the ranges that appendRanges gave.
func inRanges(ranges string, c byte) bool {
	for i := 1; i < len(ranges); i += 2 {
		if c <= ranges[i] {
			return c >= ranges[i-1]
		}
	}
	return false
}

// parseClass reads what follows a "[". As in Redis, the end of the pattern
// closes a class too, and a range may run backwards or end in "]".
func parseClass(text string) (set byteSet, rest string) {
	negated := text != "" && text[0] == '^'
	if negated {
		text = text[1:]
	}
	for text != "" && text[0] != ']' {
		switch {
		case len(text) >= 2 && text[0] == '\\':
			set.add(text[1])
			text = text[2:]
		case len(text) >= 3 && text[1] == '-':
			set.addRange(text[0], text[2])
			text = text[3:]
		default:
			set.add(text[0])
			text = text[1:]
		}
	}
	if negated {
		set = byteSet{^set[0], ^set[1], ^set[2], ^set[3]}
	}
	return set, text[min(1, len(text)):]
}

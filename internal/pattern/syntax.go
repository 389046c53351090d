package pattern

import (
	"math/bits"
	"slices"
)

// byteSet holds the bytes that one position of a pattern accepts.
type byteSet [4]uint64

func (s *byteSet) add(c byte) { s[c/64] |= 1 << (c % 64) }

func (s byteSet) complement() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

func (s byteSet) size() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// appendMembers appends the set's bytes in ascending order.
func (s byteSet) appendMembers(dst []byte) []byte {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			dst = append(dst, byte(i*64+bits.TrailingZeros64(word)))
		}
	}
	return dst
}

// run is a part of a pattern with no star: one set for each byte that it matches.
type run []byteSet

// prefix returns the literal bytes that the run starts with.
func (r run) prefix() string {
	text := make([]byte, 0, len(r))
	for i := 0; i < len(r) && r[i].size() == 1; i++ {
		text = r[i].appendMembers(text)
	}
	return string(text)
}

// suffix returns the literal bytes that the run ends with.
func (r run) suffix() string {
	start := len(r)
	for start > 0 && r[start-1].size() == 1 {
		start--
	}
	return r[start:].prefix()
}

// parse cuts a pattern at its stars, counting adjacent stars as one.
func parse(pattern string) []run {
	var runs []run
	current := make(run, 0, len(pattern))
	for pattern != "" {
		c := pattern[0]
		pattern = pattern[1:]
		var set byteSet
		switch {
		case c == '*':
			if len(current) > 0 || len(runs) == 0 {
				runs, current = append(runs, slices.Clip(current)), current[len(current):]
			}
			continue
		case c == '?':
			set = set.complement()
		case c == '[':
			set, pattern = parseClass(pattern)
		case c == '\\' && pattern != "":
			set.add(pattern[0])
			pattern = pattern[1:]
		default:
			set.add(c)
		}
		current = append(current, set)
	}
	return append(runs, current)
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
		set = set.complement()
	}
	return set, text[min(1, len(text)):]
}

// addRange orders bytes as Redis does on x86, where C's char is signed: those
// over 0x7f come before zero. It matters only to a range with an end on each side.
func (s *byteSet) addRange(from, to byte) {
	a, b := int(int8(from)), int(int8(to))
	for c := min(a, b); c <= max(a, b); c++ {
		s.add(byte(c))
	}
}

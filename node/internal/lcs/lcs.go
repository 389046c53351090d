// Package lcs finds the longest common subsequence of two strings.
package lcs

import "math/bits"

// Match is a run of bytes that the subsequence takes from both strings without a gap.
type Match struct{ A, B, Length int }

// Memory returns the bytes of the table that Find needs for strings of these lengths.
// It needs at most as many again besides.
func Memory(a, b int) int64 { return int64(a) * int64(wordsFor(b)) * 8 }

func wordsFor(columns int) int { return (columns + 63) / 64 }

// Find returns the matches from last to first. Among subsequences of one length it chooses as Redis does.
func Find(a, b []byte) (matches []Match) {
	table, words := fill(a, b), wordsFor(len(b))
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		switch last := len(matches) - 1; {
		case a[i] != b[j] && table[i*words+j/64]>>(j%64)&1 == 1:
			j--
		case a[i] != b[j]:
			i--
		case last >= 0 && matches[last].A == i+1 && matches[last].B == j+1:
			matches[last] = Match{i, j, matches[last].Length + 1}
			i, j = i-1, j-1
		default:
			matches = append(matches, Match{i, j, 1})
			i, j = i-1, j-1
		}
	}
	return matches
}

// fill returns a row of bits for each byte of a. Bit j of row i is set if a[:i+1] has
// no more in common with b[:j+1] than with b[:j]. A row follows from the one above, 64 columns
// at a time, as in Heikki Hyyrö's "Bit-parallel LCS-length computation revisited" (2004).
func fill(a, b []byte) []uint64 {
	words := wordsFor(len(b))
	var places [256][]uint64 // where each byte of a stands in b
	for _, letter := range a {
		if places[letter] == nil {
			places[letter] = make([]uint64, words)
		}
	}
	for j, letter := range b {
		if places[letter] != nil {
			places[letter][j/64] |= 1 << (j % 64)
		}
	}
	table := make([]uint64, len(a)*words)
	for i, letter := range a {
		var sum, carry uint64
		for w, equal := range places[letter] {
			above := ^uint64(0)
			if i > 0 {
				above = table[(i-1)*words+w]
			}
			sum, carry = bits.Add64(above, above&equal, carry)
			table[i*words+w] = sum | above&^equal
		}
	}
	return table
}

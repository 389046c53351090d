// Package packed holds a few short names and values in one string. That takes a fraction
// of the memory of a table, and unless Move is used the string never changes, so snapshots can share it.
package packed

import (
	"iter"
	"slices"
	"strings"
	"unsafe"
)

// The bounds keep a search, and the copy that each write makes, short.
const (
	maxPairs = 128
	maxBytes = 4 << 10
	maxText  = 255
)

// Pairs is a count in one byte, and then each name and value after its length in one
// byte. Every write but Move returns new Pairs. The zero Pairs is empty.
type Pairs string

// Pair is a name and a value, which share the memory of their Pairs.
type Pair struct {
	Name, Value string
	start       int
}

func (p Pair) end() int { return p.start + 2 + len(p.Name) + len(p.Value) }

// Len counts the pairs.
func (p Pairs) Len() int {
	if p == "" {
		return 0
	}
	return int(p[0])
}

func (p Pairs) read(start int) Pair {
	value := start + 1 + int(p[start])
	return Pair{string(p[start+1 : value]), string(p[value+1 : value+1+int(p[value])]), start}
}

// All yields the pairs in order.
func (p Pairs) All() iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		for start := 1; start < len(p); {
			pair := p.read(start)
			if start = pair.end(); !yield(pair) {
				return
			}
		}
	}
}

// Range yields the pairs at positions start up to end, which count from the last in reverse.
func (p Pairs) Range(start, end int, reverse bool) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		first := start
		if reverse {
			first = p.Len() - end
		}
		var starts [maxPairs]uint16
		for i, at := 0, p.offset(first); i < end-start; i, at = i+1, p.read(at).end() {
			starts[i] = uint16(at)
		}
		if reverse {
			slices.Reverse(starts[:end-start])
		}
		for _, at := range starts[:end-start] {
			if !yield(p.read(int(at))) {
				return
			}
		}
	}
}

// offset returns where the pair at a position starts, or the end for Len.
func (p Pairs) offset(position int) int {
	start := 1
	for range 2 * position {
		start += 1 + int(p[start])
	}
	return start
}

// At returns the pair at a position below Len.
func (p Pairs) At(position int) Pair { return p.read(p.offset(position)) }

// Find returns the pair with a name.
func (p Pairs) Find(name []byte) (Pair, bool) {
	for start := 1; start < len(p); {
		value := start + 1 + int(p[start])
		// Names often differ only at the end.
		if value-start-1 == len(name) && (len(name) == 0 || p[value-1] == name[len(name)-1]) && string(p[start+1:value]) == string(name) {
			return p.read(start), true
		}
		start = value + 1 + int(p[value])
	}
	return Pair{}, false
}

// Fits reports whether there is room for another pair.
func (p Pairs) Fits(name, value []byte) bool {
	return p.Len() < maxPairs && p.FitsInstead(Pair{}, name, value)
}

// FitsInstead reports whether there is room for a pair in place of another.
func (p Pairs) FitsInstead(old Pair, name, value []byte) bool {
	return len(name) <= maxText && len(value) <= maxText && len(p)+len(name)+len(value)-len(old.Name)-len(old.Value) < maxBytes
}

// Append adds a pair that fits, at the end.
func (p Pairs) Append(name, value []byte) Pairs {
	end := max(len(p), 1)
	return p.splice(end, end, p.Len()+1, "", name, value, "")
}

// Place adds a pair that fits before the first for which follows holds, or at the end. In
// the same copy it drops old, unless that is the zero Pair.
func (p Pairs) Place(old Pair, name, value []byte, follows func(name, value string) bool) Pairs {
	switch at := p.search(1, follows); {
	case old.start == 0:
		return p.splice(at, at, p.Len()+1, "", name, value, "")
	case at <= old.start:
		return p.splice(at, old.end(), p.Len(), "", name, value, p[at:old.start])
	default:
		return p.splice(old.start, at, p.Len(), p[old.end():at], name, value, "")
	}
}

// search returns where the first pair from an offset on starts for which follows holds, or the end.
func (p Pairs) search(at int, follows func(name, value string) bool) int {
	for at < len(p) {
		middle := at + 1 + int(p[at])
		end := middle + 1 + int(p[middle])
		if follows(string(p[at+1:middle]), string(p[middle+1:end])) {
			break
		}
		at = end
	}
	return at
}

// Move is Place for a pair whose new value is as long as its old one. It allocates nothing,
// because it changes p itself: p must be its caller's alone, and no Pair from it may be in use.
func (p Pairs) Move(old Pair, value []byte, follows func(name, value string) bool) {
	from := old.end()
	if follows(old.Name, old.Value) {
		from = 1
	}
	at, text := p.search(from, follows), unsafe.Slice(unsafe.StringData(string(p)), len(p))
	var room [2 + 2*maxText]byte
	pair := append(append(room[:0], text[old.start:old.end()-len(value)]...), value...)
	if at <= old.start {
		copy(text[at+len(pair):], text[at:old.start])
	} else {
		copy(text[old.start:], text[old.end():at])
		at -= len(pair)
	}
	copy(text[at:], pair)
}

// Clone returns a copy that a Move of p leaves as it is.
func (p Pairs) Clone() Pairs { return Pairs(strings.Clone(string(p))) }

// Replace puts a pair that fits in the place of another.
func (p Pairs) Replace(old Pair, name, value []byte) Pairs {
	return p.splice(old.start, old.end(), p.Len(), "", name, value, "")
}

// splice replaces some bytes with a pair, between two runs of encoded ones.
func (p Pairs) splice(start, end, count int, before Pairs, name, value []byte, after Pairs) Pairs {
	if p == "" {
		p = "\x00"
	}
	var b strings.Builder
	b.Grow(len(p) - (end - start) + len(before) + 2 + len(name) + len(value) + len(after))
	b.WriteByte(byte(count))
	b.WriteString(string(p[1:start]))
	b.WriteString(string(before))
	b.WriteByte(byte(len(name)))
	b.Write(name)
	b.WriteByte(byte(len(value)))
	b.Write(value)
	b.WriteString(string(after))
	b.WriteString(string(p[end:]))
	return Pairs(b.String())
}

// Remove drops a pair.
func (p Pairs) Remove(old Pair) Pairs { return p.without(old.start, old.end(), 1) }

// RemoveRange drops the pairs at positions start up to end.
func (p Pairs) RemoveRange(start, end int) Pairs {
	return p.without(p.offset(start), p.offset(end), end-start)
}

func (p Pairs) without(start, end, pairs int) Pairs {
	if pairs == p.Len() {
		return ""
	}
	return Pairs([]byte{byte(p.Len() - pairs)}) + p[1:start] + p[end:]
}

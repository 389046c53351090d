package keyspace

import (
	"iter"
	"slices"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/packed"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// compactSet is the size up to which Redis keeps a set of integers sorted, and
// scans it in one call.
const compactSet = 512

// Set holds distinct members.
type Set struct {
	memoryUse
	small packed.Pairs           // without values
	large *dense.Table[struct{}] // nil until the members have outgrown small
}

func (s *Set) valueType() Type  { return TypeSet }
func (s *Set) fork() Collection { return &Set{s.memoryUse, s.small, forkTable(s.large)} }

func (s *Set) clone() Collection {
	return &Set{memoryUse{used: s.used}, s.small, cloneTable(s.large)}
}

// Len counts the members.
func (s *Set) Len() int {
	if s.large == nil {
		return s.small.Len()
	}
	return s.large.Len()
}

// Elements yields the members; those of a small set of integers in ascending order.
func (s *Set) Elements() iter.Seq[Element] {
	if sorted, compact := s.sortedIntegers(); compact {
		return slices.Values(sorted)
	}
	return s.unsorted()
}

func (s *Set) unsorted() iter.Seq[Element] {
	if s.large == nil {
		return eachPair(s.small, pairElement)
	}
	return each(s.large, memberElement)
}

// At returns the member at a position below Len. Positions change on removal.
func (s *Set) At(i int) Element {
	if s.large == nil {
		return pairElement(s.small.At(i))
	}
	return memberElement(s.large.At(i))
}

// Has reports whether a member is in the set.
func (s *Set) Has(member []byte) (found bool) {
	if s.large == nil {
		_, found = s.small.Find(member)
	} else {
		_, found = s.large.Find(member)
	}
	return found
}

// Add inserts a member and reports whether it is new.
func (s *Set) Add(member []byte) bool {
	if s.Has(member) {
		return false
	}
	if s.large == nil {
		if s.small.Fits(member, nil) {
			s.pack(&s.small, s.small.Append(member, nil))
			return true
		}
		s.large = new(dense.Table[struct{}])
		for pair := range s.unpack(&s.small) {
			s.Add([]byte(pair.Name))
		}
	}
	s.large.Add(string(member), struct{}{})
	s.used += setOverhead + int64(len(member))
	return true
}

// Remove drops a member and reports whether it was there.
func (s *Set) Remove(member []byte) bool {
	if s.large == nil {
		return s.removePair(&s.small, member)
	}
	i, found := s.large.Find(member)
	if found {
		s.large.Remove(i)
		s.used -= setOverhead + int64(len(member))
	}
	return found
}

// Scan returns about count elements and the next cursor.
func (s *Set) Scan(cursor uint64, count int64) ([]Element, uint64) {
	if sorted, compact := s.sortedIntegers(); compact {
		return sorted, 0
	}
	if s.large == nil {
		return slices.Collect(s.unsorted()), 0
	}
	return scan(s.large, cursor, count, memberElement)
}

func (s *Set) sortedIntegers() (sorted []Element, compact bool) {
	if s.Len() > compactSet {
		return nil, false
	}
	var numbers []int64
	for member := range s.unsorted() {
		n, ok := resp.ParseInt([]byte(member.Name))
		if !ok {
			return nil, false
		}
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	sorted = make([]Element, len(numbers))
	for i, n := range numbers {
		sorted[i].Name = strconv.FormatInt(n, 10)
	}
	return sorted, true
}

func memberElement(entry *dense.Entry[struct{}]) Element { return Element{Name: entry.Name} }

package keyspace

import (
	"iter"
	"slices"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// compactSet is the size up to which Redis keeps a set of integers sorted, and
// scans it in one call.
const compactSet = 512

// Set holds distinct members.
type Set struct {
	memoryUse
	members dense.Table[struct{}]
}

func (s *Set) valueType() Type  { return TypeSet }
func (s *Set) fork() Collection { return &Set{s.memoryUse, s.members.Fork()} }

// Len counts the members.
func (s *Set) Len() int { return s.members.Len() }

// Elements yields the members; those of a small set of integers in ascending order.
func (s *Set) Elements() iter.Seq[Element] {
	if sorted, compact := s.sortedIntegers(); compact {
		return slices.Values(sorted)
	}
	return each(&s.members, memberElement)
}

// At returns the member at a position below Len. Positions change on removal.
func (s *Set) At(i int) string { return s.members.At(i).Name }

// Has reports whether a member is in the set.
func (s *Set) Has(member []byte) bool {
	_, found := s.members.Find(member)
	return found
}

// Add inserts a member and reports whether it is new.
func (s *Set) Add(member []byte) bool {
	if s.Has(member) {
		return false
	}
	s.members.Add(string(member), struct{}{})
	s.used += setOverhead + int64(len(member))
	return true
}

// Remove drops a member and reports whether it was there.
func (s *Set) Remove(member []byte) bool {
	i, found := s.members.Find(member)
	if found {
		s.members.Remove(i)
		s.used -= setOverhead + int64(len(member))
	}
	return found
}

// Scan returns about count elements and the next cursor.
func (s *Set) Scan(cursor uint64, count int64) ([]Element, uint64) {
	if sorted, compact := s.sortedIntegers(); compact {
		return sorted, 0
	}
	return scan(&s.members, cursor, count, memberElement)
}

func (s *Set) sortedIntegers() (sorted []Element, compact bool) {
	if s.Len() > compactSet {
		return nil, false
	}
	var numbers []int64
	for entry := range s.members.All() {
		n, ok := resp.ParseInt([]byte(entry.Name))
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

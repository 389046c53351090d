package keyspace

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/ranked"
)

// compactSortedSet is the size up to which Redis scans a sorted set in one call, in order.
const compactSortedSet = 128

// SortedSet holds distinct members in the order of their scores.
type SortedSet struct {
	memoryUse
	scores dense.Table[float64]
	order  ranked.Tree // passes to a fork uncopied, since snapshots read only scores
}

func (z *SortedSet) valueType() Type  { return TypeSortedSet }
func (z *SortedSet) fork() Collection { return &SortedSet{z.memoryUse, z.scores.Fork(), z.order} }

// Len counts the members.
func (z *SortedSet) Len() int { return z.scores.Len() }

// Elements yields the members with their scores, in no particular order.
func (z *SortedSet) Elements() iter.Seq[Element] { return each(&z.scores, scoreElement) }

// Score returns a member's score.
func (z *SortedSet) Score(member []byte) (float64, bool) {
	if i, found := z.scores.Find(member); found {
		return z.scores.At(i).Value, true
	}
	return 0, false
}

// Set gives a member, new or not, a score other than NaN.
func (z *SortedSet) Set(member []byte, score float64) {
	if score == 0 && z.Len() < compactSortedSet {
		score = 0 // Redis's compact encoding drops the sign of -0.
	}
	i, found := z.scores.Find(member)
	if found {
		z.order.Delete(z.item(i))
		*z.scores.Edit(i) = score
	} else {
		i = z.scores.Add(string(member), score)
		z.used += sortedSetOverhead + int64(len(member))
	}
	z.order.Insert(z.item(i))
}

// Remove drops a member and reports whether it was there.
func (z *SortedSet) Remove(member []byte) bool {
	i, found := z.scores.Find(member)
	if found {
		z.order.Delete(z.item(i))
		z.scores.Remove(i)
		z.used -= sortedSetOverhead + int64(len(member))
	}
	return found
}

// RemoveRange drops the members of ranks start up to end.
func (z *SortedSet) RemoveRange(start, end int) {
	removed := z.order.Cut(start, end)
	for item := range removed.Range(0, end-start, false) {
		i, _ := z.scores.Find([]byte(item.Member))
		z.scores.Remove(i)
		z.used -= sortedSetOverhead + int64(len(item.Member))
	}
}

// Rank counts the members that come before this one.
func (z *SortedSet) Rank(member []byte) (int, bool) {
	i, found := z.scores.Find(member)
	if !found {
		return 0, false
	}
	target := z.item(i)
	return z.Count(func(item ranked.Item) bool { return item.Before(target) }), true
}

// Count is ranked.Tree.Count.
func (z *SortedSet) Count(below func(ranked.Item) bool) int { return z.order.Count(below) }

// Range is ranked.Tree.Range.
func (z *SortedSet) Range(start, end int, reverse bool) iter.Seq[ranked.Item] {
	return z.order.Range(start, end, reverse)
}

// Scan returns about count elements and the next cursor.
func (z *SortedSet) Scan(cursor uint64, count int64) ([]Element, uint64) {
	if z.Len() > compactSortedSet {
		return scan(&z.scores, cursor, count, scoreElement)
	}
	page := make([]Element, 0, z.Len())
	for item := range z.Range(0, z.Len(), false) {
		page = append(page, Element{Name: item.Member, Score: item.Score})
	}
	return page, 0
}

func (z *SortedSet) item(i int) ranked.Item {
	entry := z.scores.At(i)
	return ranked.Item{Member: entry.Name, Score: entry.Value}
}

func scoreElement(entry *dense.Entry[float64]) Element {
	return Element{Name: entry.Name, Score: entry.Value}
}

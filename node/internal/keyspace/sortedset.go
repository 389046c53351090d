package keyspace

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/packed"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/ranked"
)

// compactSortedSet is the size up to which Redis scans a sorted set in one call, in order.
const compactSortedSet = 128

// SortedSet holds distinct members in the order of their scores. The members that it
// returns are for reading, until its next write.
type SortedSet struct {
	memoryUse
	small packed.Pairs    // in order, with packScore's values; shared with no fork or clone
	large *largeSortedSet // nil until the members have outgrown small
}

type largeSortedSet struct {
	scores dense.Table[float64]
	order  ranked.Tree // passes to a fork uncopied, since snapshots read only scores
}

func (z *SortedSet) valueType() Type { return TypeSortedSet }

func (z *SortedSet) fork() Collection {
	successor := *z
	successor.small = z.small.Clone()
	if z.large != nil {
		successor.large = &largeSortedSet{z.large.scores.Fork(), z.large.order}
	}
	return &successor
}

func (z *SortedSet) clone() Collection {
	clone := &SortedSet{memoryUse: memoryUse{used: z.used}, small: z.small.Clone()}
	if z.large != nil {
		clone.large = &largeSortedSet{scores: *cloneTable(&z.large.scores)}
		for item := range z.Range(0, z.Len(), false) {
			clone.large.order.Insert(item)
		}
	}
	return clone
}

// Len counts the members.
func (z *SortedSet) Len() int {
	if z.large == nil {
		return z.small.Len()
	}
	return z.large.scores.Len()
}

// Elements yields the members with their scores, in no particular order.
func (z *SortedSet) Elements() iter.Seq[Element] {
	if z.large == nil {
		return eachPair(z.small, scoredPairElement)
	}
	return each(&z.large.scores, scoreElement)
}

// At returns the member at a position below Len, which is not its rank. Positions change with every write.
func (z *SortedSet) At(i int) Element {
	if z.large == nil {
		return scoredPairElement(z.small.At(i))
	}
	return scoreElement(z.large.scores.At(i))
}

// Score returns a member's score.
func (z *SortedSet) Score(member []byte) (float64, bool) {
	if z.large == nil {
		pair, found := z.small.Find(member)
		return unpackScore(pair.Value), found
	}
	if i, found := z.large.scores.Find(member); found {
		return z.large.scores.At(i).Value, true
	}
	return 0, false
}

// Set gives a member, new or not, a score other than NaN.
func (z *SortedSet) Set(member []byte, score float64) {
	z.SetIf(member, score, func(float64, bool) bool { return true })
}

// SetIf is Set if allow, which is given what Score would return, agrees. It reports whether it did.
func (z *SortedSet) SetIf(member []byte, score float64, allow func(current float64, found bool) bool) bool {
	if score == 0 && z.Len() < compactSortedSet {
		score = 0 // Redis's compact encoding drops the sign of -0.
	}
	if z.large == nil {
		old, found := z.small.Find(member)
		if !allow(unpackScore(old.Value), found) {
			return false
		}
		z.setSmall(old, found, member, score)
		return true
	}
	large := z.large
	i, found := large.scores.Find(member)
	switch {
	case found && allow(large.scores.At(i).Value, true):
		large.order.Delete(large.item(i))
		*large.scores.Edit(i) = score
	case !found && allow(0, false):
		i = large.scores.Add(string(member), score)
		z.used += sortedSetOverhead + int64(len(member))
	default:
		return false
	}
	large.order.Insert(large.item(i))
	return true
}

// setSmall moves the members to a table if this one does not fit.
func (z *SortedSet) setSmall(old packed.Pair, found bool, member []byte, score float64) {
	value := packScore(make([]byte, 0, 8), score)
	follows := func(name, value string) bool {
		other := unpackScore(value)
		return score < other || score == other && string(member) < name
	}
	switch {
	case found && len(value) <= len(old.Value):
		z.small.Move(old, value[:len(old.Value)], follows) // with some of the zeros that packScore left out
		return
	case found && z.small.FitsInstead(old, member, value) || !found && z.small.Fits(member, value):
		z.pack(&z.small, z.small.Place(old, member, value, follows))
		return
	}
	z.large = new(largeSortedSet)
	for pair := range z.unpack(&z.small) {
		z.Set([]byte(pair.Name), unpackScore(pair.Value))
	}
	z.Set(member, score)
}

// Remove drops a member and reports whether it was there.
func (z *SortedSet) Remove(member []byte) bool {
	if z.large == nil {
		return z.removePair(&z.small, member)
	}
	i, found := z.large.scores.Find(member)
	if found {
		z.large.order.Delete(z.large.item(i))
		z.large.scores.Remove(i)
		z.used -= sortedSetOverhead + int64(len(member))
	}
	return found
}

// RemoveRange drops the members of ranks start up to end.
func (z *SortedSet) RemoveRange(start, end int) {
	if z.large == nil {
		z.pack(&z.small, z.small.RemoveRange(start, end))
		return
	}
	for item := range z.large.order.Range(start, end, false) {
		i, _ := z.large.scores.Find([]byte(item.Member))
		z.large.scores.Remove(i)
		z.used -= sortedSetOverhead + int64(len(item.Member))
	}
	z.large.order.DeleteRange(start, end)
}

// Rank counts the members that come before this one.
func (z *SortedSet) Rank(member []byte) (int, bool) {
	score, found := z.Score(member)
	if !found {
		return 0, false
	}
	target := ranked.Item{Member: string(member), Score: score}
	return z.Count(func(item ranked.Item) bool { return item.Before(target) }), true
}

// Count is ranked.Tree.Count.
func (z *SortedSet) Count(below func(ranked.Item) bool) (count int) {
	if z.large != nil {
		return z.large.order.Count(below)
	}
	for pair := range z.small.All() {
		if !below(pairItem(pair)) {
			break
		}
		count++
	}
	return count
}

// Range is ranked.Tree.Range.
func (z *SortedSet) Range(start, end int, reverse bool) iter.Seq[ranked.Item] {
	if z.large != nil {
		return z.large.order.Range(start, end, reverse)
	}
	return func(yield func(ranked.Item) bool) {
		for pair := range z.small.Range(start, end, reverse) {
			if !yield(pairItem(pair)) {
				return
			}
		}
	}
}

// Scan returns about count elements and the next cursor.
func (z *SortedSet) Scan(cursor uint64, count int64) ([]Element, uint64) {
	if z.Len() > compactSortedSet {
		return scan(&z.large.scores, cursor, count, scoreElement)
	}
	page := make([]Element, 0, z.Len())
	for item := range z.Range(0, z.Len(), false) {
		page = append(page, Element{Name: item.Member, Score: item.Score})
	}
	return page, 0
}

func (z *largeSortedSet) item(i int) ranked.Item {
	entry := z.scores.At(i)
	return ranked.Item{Member: entry.Name, Score: entry.Value}
}

func scoreElement(entry *dense.Entry[float64]) Element {
	return Element{Name: entry.Name, Score: entry.Value}
}

func scoredPairElement(pair packed.Pair) Element {
	return Element{Name: pair.Name, Score: unpackScore(pair.Value)}
}

func pairItem(pair packed.Pair) ranked.Item {
	return ranked.Item{Member: pair.Name, Score: unpackScore(pair.Value)}
}

// packScore leaves out the zeros at the end, so that a small whole number takes two or three bytes.
func packScore(to []byte, score float64) []byte {
	word := math.Float64bits(score)
	return binary.BigEndian.AppendUint64(to, word)[:8-bits.TrailingZeros64(word)/8]
}

func unpackScore(value string) float64 {
	var word uint64
	for i := range len(value) {
		word = word<<8 | uint64(value[i])
	}
	return math.Float64frombits(word << (64 - 8*uint(len(value))))
}

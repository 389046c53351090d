package ordered

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNeighboursAreThoseInASortedSlice(t *testing.T) {
	const highest = 3000
	random := rand.New(rand.NewPCG(1, 2))
	for _, additions := range []int{0, 1, 10, 2000} {
		set := New(cmp.Less[int])
		var sorted []int
		for range additions {
			item := 1 + random.IntN(highest)
			set.Set(item)
			sorted = append(sorted, item)
		}
		slices.Sort(sorted)
		sorted = slices.Compact(sorted)

		for pivot := range highest + 2 {
			below, _ := slices.BinarySearch(sorted, pivot)
			upTo, _ := slices.BinarySearch(sorted, pivot+1)
			for _, c := range []struct {
				name string
				find func(int) (int, bool)
				at   int
			}{{"AtOrAfter", set.AtOrAfter, below}, {"After", set.After, upTo}, {"AtOrBefore", set.AtOrBefore, upTo - 1}, {"Before", set.Before, below - 1}} {
				want, exists := 0, c.at >= 0 && c.at < len(sorted)
				if exists {
					want = sorted[c.at]
				}
				if got, found := c.find(pivot); got != want || found != exists {
					t.Fatalf("%s(%d) among %d items: got %d, %v, want %d, %v", c.name, pivot, len(sorted), got, found, want, exists)
				}
			}
		}
	}
}

func TestACloneChangesAlone(t *testing.T) {
	set := New(cmp.Less[int])
	set.Set(1)
	clone := set.Clone()
	clone.Set(2)
	set.Delete(1)
	if items := slices.Collect(clone.Scan); set.Len() != 0 || !slices.Equal(items, []int{1, 2}) {
		t.Errorf("the set has %d items, and its clone %v", set.Len(), items)
	}
}

func TestAMapFindsNamesAndTheirSuccessors(t *testing.T) {
	m := NewMap[int]()
	for i, name := range []string{"", "b", "d"} {
		m.Set(name, i)
	}
	for pivot, want := range map[string]string{
		"":  `0 true, "" 0 true, "b" 1 true`,
		"a": `0 false, "b" 1 true, "b" 1 true`,
		"b": `1 true, "b" 1 true, "d" 2 true`,
		"d": `2 true, "d" 2 true, "" 0 false`,
		"e": `0 false, "" 0 false, "" 0 false`,
	} {
		entry := func(name string, value int, found bool) string { return fmt.Sprintf("%q %d %t", name, value, found) }
		value, found := m.Find([]byte(pivot))
		if got := fmt.Sprintf("%d %t, %s, %s", value, found, entry(m.AtOrAfter(pivot)), entry(m.After(pivot))); got != want {
			t.Errorf("Find, AtOrAfter and After of %q gave %s, want %s", pivot, got, want)
		}
	}
}

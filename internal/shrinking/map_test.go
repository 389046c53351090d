package shrinking

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestAgreesWithAPlainMapWhileItGrowsAndShrinks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[int, int]
	want := map[int]int{}
	for step := range 200_000 {
		key, puts := random.IntN(2000), []int{90, 3}[step/20_000%2]
		if random.IntN(100) < puts {
			m.Put(key, step)
			want[key] = step
		} else {
			m.Delete(key)
			delete(want, key)
		}
		if step%97 == 0 && !maps.Equal(maps.Collect(m.All()), want) {
			t.Fatalf("differs at step %d", step)
		}
	}
}

func TestMemoryFollowsTheSize(t *testing.T) {
	var m Map[int, int]
	for key := range 100_000 {
		m.Put(key, key)
	}
	for key := range 100_000 {
		if m.Delete(key); int(m.items.peak) > max(minPeak, 6*m.Len()) {
			t.Fatalf("%d entries are in a map made for %d", m.Len(), m.items.peak)
		}
	}
}

func TestACursorSeesLastingEntriesOnceAcrossAReplacement(t *testing.T) {
	const size, lasting = 10_000, 100
	var m Map[int, int]
	for key := range size {
		m.Put(key, 0)
	}
	cursor, seen, nextToDelete := m.Cursor(), map[int]int{}, lasting
	for key, _, ok := cursor.Next(); ok; key, _, ok = cursor.Next() {
		if seen[key]++; key >= lasting && key < nextToDelete {
			t.Fatalf("yielded %d after it was deleted", key)
		}
		for end := min(nextToDelete+500, size); nextToDelete < end; nextToDelete++ {
			m.Delete(nextToDelete)
		}
	}
	if m.items.peak == size {
		t.Fatal("the map was never replaced")
	}
	for key := range lasting {
		if seen[key] != 1 {
			t.Errorf("yielded %d %d times", key, seen[key])
		}
	}
}

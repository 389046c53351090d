package shrinking

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestLookupsAgreeWithAPlainMapAtEverySize(t *testing.T) {
	for _, keys := range []int{1, maxUnindexed, maxUnindexed + 1, pageSize + 1, 20 * maxSlots} {
		random := rand.New(rand.NewPCG(3, uint64(keys)))
		var m Map[string, int]
		want := map[string]int{}
		for step := range 200_000 {
			key := strconv.Itoa(random.IntN(keys))
			value, found := GetBytes(&m, []byte(key))
			if wanted, there := want[key]; value != wanted || found != there || m.Len() != len(want) {
				t.Fatalf("%d keys, step %d: got %d, %v of %d; want %d, %v of %d", keys, step, value, found, m.Len(), wanted, there, len(want))
			}
			if random.IntN(100) < []int{90, 3}[step/50_000%2] {
				m.Put(key, step)
				want[key] = step
			} else {
				m.Delete(key)
				delete(want, key)
			}
		}
	}
}

func TestAMapOfSteadySizeReusesItsMemory(t *testing.T) {
	const size = 1000
	var m Map[int, int]
	for key := range size {
		m.Put(key, key)
	}
	pages := len(m.items.pages)
	for key := range 100 * size {
		m.Delete(key)
		m.Put(key+size, key)
	}
	if len(m.items.pages) != pages || len(m.items.index.directory) > 4 {
		t.Errorf("%d pages have become %d, with a directory of %d", pages, len(m.items.pages), len(m.items.index.directory))
	}
}

func TestAWalkEndsWhileEachStepAddsAnEntry(t *testing.T) {
	const size = 1000
	var m Map[int, int]
	for key := range size {
		m.Put(key, key)
	}
	steps := 0
	for key := range m.All() {
		if m.Put(key+size, 0); steps >= size+pageSize {
			t.Fatalf("it has taken %d steps", steps)
		}
		steps++
	}
	if steps < size {
		t.Errorf("it took only %d steps", steps)
	}
}

func TestLookupsAndWalksDoNotAllocate(t *testing.T) {
	var m Map[string, int]
	for key := range 100 {
		m.Put(strconv.Itoa(key), key)
	}
	var sum int
	allocations := testing.AllocsPerRun(10, func() {
		sum, _ = GetBytes(&m, []byte{'5', '0'})
		for _, value := range m.All() {
			sum += value
		}
	})
	if allocations > 0 || sum != 5000 {
		t.Errorf("%v allocations, and a sum of %d", allocations, sum)
	}
}

package dense

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
)

func TestTableFindsEveryNameWhileItGrowsAndShrinks(t *testing.T) {
	var table Table[int]
	present, random, replacing := map[int]bool{}, rand.New(rand.NewPCG(1, 1)), 0
	const names = 2000
	for step := range 200_000 {
		n, growing := random.IntN(names), step/20_000%2 == 0
		name := strconv.Itoa(n)
		i, found := table.Find([]byte(name))
		if found != present[n] || found && *table.At(i) != (Entry[int]{n, name}) {
			t.Fatalf("step %d: %s is found: %v, at %d; it is there: %v", step, name, found, i, present[n])
		}
		switch wanted := growing == (random.IntN(50) > 0); {
		case wanted && !found:
			table.Add(name, n)
			present[n] = true
		case !wanted && found:
			[]func(int){table.Remove, table.RemoveInOrder}[random.IntN(20)/19](i)
			delete(present, n)
		}
		if table.index != nil && table.index.previous != nil {
			replacing++
		}
	}
	if replacing == 0 {
		t.Error("no step met an index that was being replaced")
	}
}

func TestTableGivesMemoryBackAfterMassDeletion(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var table Table[int]
	empty := heap()
	for i := range 100_000 {
		table.Add(strconv.Itoa(i), i)
	}
	full := heap() - empty
	for table.Len() > 1000 {
		table.Remove(0)
	}
	if left := heap() - empty; left > full/20 {
		t.Errorf("a hundredth of the entries take %d of %d bytes", left, full)
	}
	runtime.KeepAlive(&table)
}

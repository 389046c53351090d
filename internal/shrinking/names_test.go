package shrinking

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestNamesAnswerAsAMapDoesThroughRunsAndChanges(t *testing.T) {
	long := strings.Repeat("n", maxRemembered)
	choices := []string{"", "a", "b", "ab", "bb", long, long + "a", long + "b"}
	var names Names[int]
	model, random := map[string]int{}, rand.New(rand.NewPCG(1, 0))
	for step := range 5000 {
		name := choices[random.IntN(len(choices))]
		switch random.IntN(4) {
		case 0:
			names.Put(name, step)
			model[name] = step
		case 1:
			names.Delete(name)
			delete(model, name)
		}
		want, exists := model[name]
		for range random.IntN(2 * rememberEvery) {
			if got, found := names.Get([]byte(name)); got != want || found != exists {
				t.Fatalf("step %d: %q gave %d, %v; want %d, %v", step, name, got, found, want, exists)
			}
		}
	}
}

func TestAPrefetchChangesNoAnswer(t *testing.T) {
	var names Names[int]
	model, random := map[string]int{}, rand.New(rand.NewPCG(2, 0))
	pick := func() string { return strconv.Itoa(random.IntN(8 * cachedNames)) }
	for step := range 2000 {
		ahead := make([][]byte, random.IntN(MaxPrefetch+1))
		var want []int
		for i := range ahead {
			name := pick()
			if value, exists := model[name]; exists && names.GainsByPrefetch() {
				want = append(want, value)
			}
			ahead[i] = []byte(name)
		}
		// Two names may have one hash, so there may be more.
		if likely := names.Prefetch(ahead, new([MaxPrefetch]int)); len(likely) < len(want) {
			t.Fatalf("step %d: prefetched %v, want %v", step, likely, want)
		}
		for _, name := range ahead {
			switch random.IntN(MaxPrefetch) {
			case 0, 1:
				names.Put(string(name), step)
				model[string(name)] = step
			case 2:
				names.Delete(string(name))
				delete(model, string(name))
			case 3:
				name = []byte(pick())
			case 4:
				continue
			}
			want, exists := model[string(name)]
			if got, found := names.Get(name); got != want || found != exists {
				t.Fatalf("step %d: %q gave %d, %v; want %d, %v", step, name, got, found, want, exists)
			}
		}
	}
	if !names.GainsByPrefetch() {
		t.Fatalf("%d names are too few to be prefetched", names.Len())
	}
}

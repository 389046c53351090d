package shrinking

import (
	"math/rand/v2"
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

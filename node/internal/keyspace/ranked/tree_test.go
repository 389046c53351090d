package ranked

import (
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"testing"
)

func TestTreeMatchesASortedSlice(t *testing.T) {
	for name, score := range map[string]func(random *rand.Rand, step int) int{
		"random":  func(random *rand.Rand, _ int) int { return random.IntN(500) },
		"rising":  func(_ *rand.Rand, step int) int { return step },
		"falling": func(_ *rand.Rand, step int) int { return -step },
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var tree Tree
		var want []Item
		for step := 0; step < 12000 || len(want) > 0; step++ {
			switch i := random.IntN(len(want) + 1); {
			case step < 12000 && random.IntN(8) > 0:
				item := Item{strconv.Itoa(step), float64(score(random, step))}
				tree.Insert(item)
				want = slices.Insert(want, sort.Search(len(want), func(i int) bool { return item.Before(want[i]) }), item)
			case i == len(want):
			case step < 12000 || step%8 > 0:
				if rank := tree.Count(func(item Item) bool { return item.Before(want[i]) }); rank != i {
					t.Fatalf("%s, step %d: rank %d, want %d", name, step, rank, i)
				}
				tree.Delete(want[i])
				want = slices.Delete(want, i, i+1)
			default:
				end := min(i+random.IntN(150), len(want))
				tree.DeleteRange(i, end)
				want = slices.Delete(want, i, end)
			}
			start := random.IntN(len(want) + 1)
			end := min(start+100, len(want))
			backward := slices.Collect(tree.Range(len(want)-end, len(want)-start, true))
			slices.Reverse(backward)
			if !slices.Equal(slices.Collect(tree.Range(start, end, false)), want[start:end]) || !slices.Equal(backward, want[start:end]) {
				t.Fatalf("%s, step %d: ranks %d to %d differ", name, step, start, end)
			}
		}
	}
}

package dense

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestVectorAndItsForksMatchSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var live Vector[int]
	var model []int
	var forks []Vector[int]
	var models [][]int
	// The sizes cross the edges of a leaf and of a branch in both directions.
	for _, size := range []int{1, 64, 65, 64, 65, 4096, 4097, 4096, 4200, 63, 0, 130} {
		for len(model) < size {
			model = append(model, random.Int())
			live.Push(model[len(model)-1])
		}
		for ; len(model) > size; model = model[:len(model)-1] {
			live.Pop()
		}
		for range size / 50 {
			i := random.IntN(size)
			model[i]++
			*live.Edit(i)++
		}
		forks, models = append(forks, live), append(models, slices.Clone(model))
		live = live.Fork()
	}
	for i, fork := range forks {
		var got []int
		for item := range fork.All() {
			got = append(got, *item)
		}
		if !slices.Equal(got, models[i]) {
			t.Errorf("fork %d of %d elements differs", i, len(got))
		}
	}
}

package pattern

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIndexAgreesWithTryingEveryPattern(t *testing.T) {
	text := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 4), func(s []string) string { return strings.Join(s, "") })
	}
	patterns, names := text("*", "a", "b", "?", "[a]", "[ab]", `\*`, "\xff"), text("a", "b", "*", "\xff")
	rapid.Check(t, func(t *rapid.T) {
		var index Index[int]
		model, next := map[string]int{}, 0
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				for _, pattern := range rapid.SliceOf(patterns).Draw(t, "patterns") {
					next++
					index.Put(pattern, next)
					model[pattern] = next
				}
			},
			"delete": func(t *rapid.T) {
				choices := append(slices.Sorted(maps.Keys(model)), "absent")
				for _, pattern := range rapid.SliceOf(rapid.SampledFrom(choices)).Draw(t, "patterns") {
					index.Delete(pattern)
					delete(model, pattern)
				}
			},
			"": func(t *rapid.T) {
				if all := maps.Collect(index.All()); index.Len() != len(model) || !maps.Equal(all, model) {
					t.Fatalf("holds %d: %v, want %v", index.Len(), all, model)
				}
				pattern, name := patterns.Draw(t, "pattern"), names.Draw(t, "name")
				if got, ok := index.Get([]byte(pattern)); got != model[pattern] || ok != (got > 0) {
					t.Fatalf("Get(%q) = %d, %t", pattern, got, ok)
				}
				want := []int{0}
				for pattern, value := range model {
					if referenceMatch(pattern, name) {
						want = append(want, value)
					}
				}
				got := index.AppendMatches([]int{0}, []byte(name))
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) {
					t.Fatalf("%q matches %v, want %v", name, got, want)
				}
			},
		})
	})
}

// shapes are families of patterns of which only number 7 matches "user:7:x".
var shapes = map[string]string{"own prefix": "user:%d:*", "own suffix": "*:%d:x", "shared prefix": "user*:%d:*"}

func filledIndex(shape string, size int) *Index[int] {
	index := new(Index[int])
	for i := range size {
		index.Put(fmt.Sprintf(shape, i), i)
	}
	return index
}

func TestLookupsAllocateNothing(t *testing.T) {
	for _, shape := range shapes {
		index, matches := filledIndex(shape, 100), make([]int, 1)
		name, long := []byte("user:7:x"), []byte(strings.Repeat("\xff", 100))
		allocs := testing.AllocsPerRun(10, func() {
			index.Get(long)
			matches = index.AppendMatches(index.AppendMatches(matches[:0], long), name)
		})
		if allocs != 0 || !slices.Equal(matches, []int{7}) {
			t.Errorf("%s: matches %v with %v allocations", shape, matches, allocs)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestDeleteFreesMemory(t *testing.T) {
	const size = 20_000
	for _, shape := range shapes {
		before := liveHeap()
		index := filledIndex(shape, size)
		full := liveHeap() - before
		for pattern, i := range index.All() {
			if i != 7 {
				index.Delete(pattern)
			}
		}
		// Less than a pointer for each pattern, so no container kept its size.
		if left := liveHeap() - before; left > 4*size {
			t.Errorf("%s: %d of %d bytes are still held", shape, left, full)
		}
		if got := index.AppendMatches(nil, []byte("user:7:x")); index.Len() != 1 || !slices.Equal(got, []int{7}) {
			t.Errorf("%s: %d patterns left, matching %v", shape, index.Len(), got)
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, title := range slices.Sorted(maps.Keys(shapes)) {
		for _, size := range []int{100, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", title, size), func(b *testing.B) {
				before := liveHeap()
				index := filledIndex(shapes[title], size)
				held := liveHeap() - before
				b.Run("match", func(b *testing.B) {
					name, matches := []byte("user:7:x"), make([]int, 1)
					for b.Loop() {
						index.AppendMatches(matches[:0], name)
					}
					b.ReportMetric(float64(held)/float64(size), "B/pattern")
				})
				b.Run("delete and put", func(b *testing.B) {
					pattern := fmt.Sprintf(shapes[title], 7)
					for b.Loop() {
						index.Delete(pattern)
						index.Put(pattern, 7)
					}
				})
			})
		}
	}
}

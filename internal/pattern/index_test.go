package pattern

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

func TestIndexAgreesWithTryingEveryPattern(t *testing.T) {
	text := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 6), func(s []string) string { return strings.Join(s, "") })
	}
	patterns, names := text("*", "a", "b", "?", "[a]", "[ab]", `\*`, "\xfe", "\xff"), text("a", "b", "ab", "*", "\xfe", "\xff")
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

func FuzzIndex(f *testing.F) {
	f.Add("a*b*c,a*b*,*b?c*,*bc,a*bb*c*,a*bc*c*,*", "abbcc")
	f.Add("*aab*,*aa*b*,*a?a*,*\xff*,\xfe*a,", "\xfeaaab\xffa")
	f.Fuzz(func(t *testing.T, list, name string) {
		patterns := strings.Split(list[:min(len(list), 512)], ",")
		name = name[:min(len(name), 512)]
		var index Index[string]
		for _, p := range patterns {
			index.Put(p, p)
		}
		for _, deleted := range patterns {
			var want []string
			for p := range index.All() {
				if referenceMatch(p, name) {
					want = append(want, p)
				}
			}
			got := index.AppendMatches(nil, []byte(name))
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Fatalf("%q matches %q, want %q", name, got, want)
			}
			index.Delete(deleted)
		}
	})
}

// shape is a family of patterns, each with a name that only it matches. In both
// A, B, C and D stand for the digits of the member's number.
type shape struct{ pattern, name string }

var shapes = map[string]shape{
	"prefix":              {"user.ABCD.*", "user.ABCD.bench"},
	"suffix":              {"*:ABCD:x", "user:ABCD:x"},
	"prefix and suffix":   {"user:*:ABCD", "user:eu:ABCD"},
	"middle":              {"r.*.ABCD.*", "r.eu.ABCD.bench"},
	"shared ends":         {"tenant:*:ABCD:*:events", "tenant:eu:ABCD:orders:events"},
	"after wildcards":     {"*??????????ABCD*", "some:channel:ABCD:x"},
	"split by wildcards":  {"id?A[-_]B?C[-_]D*", "id:A-B-C-D:x"},
	"two dimensions":      {"t:AB:*:CD", "t:AB:eu:CD"},
	"two middles":         {"*<AB>*(CD)*", "x<AB>y(CD)z"},
	"late in many":        {strings.Repeat("*x", 20) + "*:ABCD:*", strings.Repeat("x", 20) + ":ABCD:"},
	"late in a long part": {"*:a:long:literal:that:all:of:them:share:ABCD:*", "x:a:long:literal:that:all:of:them:share:ABCD:y"},
}

func numbered(text string, number int) string {
	digits := fmt.Sprintf("%04d", number)
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'D' {
			return rune(digits[r-'A'])
		}
		return r
	}, text)
}

func filledIndex(s shape, size int) *Index[int] {
	index := new(Index[int])
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(size) {
		index.Put(numbered(s.pattern, i), i)
	}
	return index
}

type workCounter struct {
	budget.Unlimited
	work int
}

func (c *workCounter) Charge(work int) { c.work += work }

// measure returns the matches of a name and the work that the lookup charged.
func measure(index *Index[int], name string) (matches []int, work int) {
	var counter workCounter
	index.Meter = &counter
	matches = index.AppendMatches(nil, []byte(name))
	return matches, counter.work
}

func TestAnyLiteralTellsPatternsApart(t *testing.T) {
	const size = 10_000
	for title, s := range shapes {
		index := filledIndex(s, size)
		for i := 0; i < size; i += 3 {
			index.Delete(numbered(s.pattern, i))
		}
		for i := 0; i < size; i += 7 {
			want := []int{i}
			if i%3 == 0 {
				want = nil
			}
			if got, work := measure(index, numbered(s.name, i)); !slices.Equal(got, want) || work > 4*budget.Step {
				t.Fatalf("%s: name %d matches %v, with work %d", title, i, got, work)
			}
		}
	}
}

func TestALookupCostsLittleMoreThanTryingEveryPattern(t *testing.T) {
	repeat := strings.Repeat
	for title, patternOf := range map[string]func(i int) string{
		"every length":        func(i int) string { return "*" + repeat("a", i) + "b*" },
		"every length, found": func(i int) string { return "*" + repeat("a", i) + "*" },
		"every depth":         func(i int) string { return repeat("*a", i/2) + "*" + "bc"[i%2:][:1] + "*" },
		"length and depth":    func(i int) string { return repeat("*"+repeat("a", i%22+1), i/22) + "b*" },
		"every prefix":        func(i int) string { return repeat("a", i/2) + "*a" + "bc"[i%2:][:1] + "*" },
	} {
		var index Index[int]
		name, everyPattern := repeat("a", 4096), 0
		for i := range 500 {
			index.Put(patternOf(i), i)
		}
		var want []int
		for p, i := range index.All() {
			matched, work := Compile(p).match(name)
			if everyPattern += entryWork + max(work, len(name)/4); matched {
				want = append(want, i)
			}
		}
		got, work := measure(&index, name)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) || work > 3*everyPattern {
			t.Errorf("%s: %d matches of %d with work %d, against %d for every pattern", title, len(got), len(want), work, everyPattern)
		}
	}
}

func TestCostlyLookupsAreChargedAndCanBeCutShort(t *testing.T) {
	index := filledIndex(shape{pattern: "*[Ax][Bx][Cx][Dx]"}, 2000)
	if got, work := measure(index, "xxxx"); len(got) != 2000 || work < budget.Unknown {
		t.Errorf("%d matches, with work %d", len(got), work)
	}
	if got, complete := index.AppendMatchesWithin(nil, []byte("xxxx"), 1000); complete || len(got) == 0 || len(got) > 100 {
		t.Errorf("with little work allowed: %d matches, complete %t", len(got), complete)
	}
	if got, complete := index.AppendMatchesWithin(nil, []byte("1234"), 1<<20); !complete || !slices.Equal(got, []int{1234}) {
		t.Errorf("with enough work allowed: matches %v, complete %t", got, complete)
	}
}

func TestAWalkSurvivesChanges(t *testing.T) {
	const size, stable = 1000, 50
	s := shapes["middle"]
	for title, walk := range map[string]func(*Index[int]) iter.Seq2[string, int]{
		"All": (*Index[int]).All,
		"Cursor": func(index *Index[int]) iter.Seq2[string, int] {
			return func(yield func(string, int) bool) {
				c := index.Cursor()
				for p, i, ok := c.Next(); ok && yield(p, i); p, i, ok = c.Next() {
				}
			}
		},
	} {
		index, seen, next := filledIndex(s, size), map[int]int{}, stable
		for p, i := range walk(index) {
			if _, there := index.Get([]byte(p)); !there || p != numbered(s.pattern, i) {
				t.Fatalf("%s yields %q with %d, which is not in the index", title, p, i)
			}
			seen[i]++
			for stop := min(next+100, size); next < stop; next++ {
				index.Delete(numbered(s.pattern, next))
			}
		}
		for i := range stable {
			if seen[i] != 1 {
				t.Errorf("%s yields pattern %d %d times", title, i, seen[i])
			}
		}
	}
}

func TestLookupsAllocateNothing(t *testing.T) {
	for title, s := range shapes {
		index, matches := filledIndex(s, 100), make([]int, 1)
		name, long := []byte(numbered(s.name, 7)), []byte(strings.Repeat("\xff", 100))
		allocs := testing.AllocsPerRun(10, func() {
			index.Get(long)
			matches = index.AppendMatches(index.AppendMatches(matches[:0], long), name)
		})
		if allocs != 0 || !slices.Equal(matches, []int{7}) {
			t.Errorf("%s: matches %v with %v allocations", title, matches, allocs)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAnIndexTakesMemoryNearThatOfItsPatterns(t *testing.T) {
	const size = 2000
	for _, part := range []string{"[\x01-\x7f]", "[^a]", "*a"} {
		filler := strings.Repeat(part, 500/len(part))
		for _, pattern := range []string{"*" + filler + "ABCD*", "*ABCD" + filler + "*"} {
			before := liveHeap()
			index := filledIndex(shape{pattern: pattern}, size)
			if each := (liveHeap() - before) / int64(index.Len()); each > int64(6*len(pattern)) {
				t.Errorf("a pattern of %d bytes of %q takes %d", len(pattern), part, each)
			}
			runtime.KeepAlive(index)
		}
	}
}

func TestDeleteFreesMemory(t *testing.T) {
	const size = 10_000
	for _, s := range []shape{shapes["prefix"], shapes["two middles"], {"*[Ax][Bx][Cx][Dx]", "ABCD"}} {
		before := liveHeap()
		index := filledIndex(s, size)
		full := liveHeap() - before
		for pattern, i := range index.All() {
			if i != 7 {
				index.Delete(pattern)
			}
		}
		// Less than a pointer for each pattern, so no container kept its size.
		if left := liveHeap() - before; left > 4*size {
			t.Errorf("%s: %d of %d bytes are still held", s.pattern, left, full)
		}
		if got := index.AppendMatches(nil, []byte(numbered(s.name, 7))); index.Len() != 1 || !slices.Equal(got, []int{7}) {
			t.Errorf("%s: %d patterns left, matching %v", s.pattern, index.Len(), got)
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	const size = 10_000
	for _, title := range slices.Sorted(maps.Keys(shapes)) {
		s := shapes[title]
		b.Run(title, func(b *testing.B) {
			before := liveHeap()
			index := filledIndex(s, size)
			held := liveHeap() - before
			b.Run("match", func(b *testing.B) {
				names, matches := make([][]byte, size), make([]int, 1)
				for i := range names {
					names[i] = []byte(numbered(s.name, i))
				}
				for i := 0; b.Loop(); i++ {
					index.AppendMatches(matches[:0], names[i%size])
				}
				b.ReportMetric(float64(held)/size, "B/pattern")
			})
			b.Run("delete and put", func(b *testing.B) {
				pattern := numbered(s.pattern, 7)
				for b.Loop() {
					index.Delete(pattern)
					index.Put(pattern, 7)
				}
			})
		})
	}
}

func BenchmarkMiss(b *testing.B) {
	for _, c := range []struct {
		title, pattern string
		size           int
		name           string
	}{
		{"empty", "", 0, "bench.0001"},
		{"few", "user.ABCD.*", 3, "bench.0001"},
		{"wildcards 4KB", "*??????????ABCD*", 100, strings.Repeat("a", 4096)},
		{"wildcards 4KB of near misses", "*??????????ABCD*", 100, strings.Repeat("00a", 1365)},
		{"classes 4KB", "*[Ax][Bx][Cx][Dx]*", 100, strings.Repeat("xxxa", 1024)},
	} {
		b.Run(c.title, func(b *testing.B) {
			index, name := filledIndex(shape{pattern: c.pattern}, c.size), []byte(c.name)
			for b.Loop() {
				index.AppendMatches(nil, name)
			}
		})
	}
}

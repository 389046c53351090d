package packed

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestPairsBehaveLikeASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var pairs Pairs
	var want [][2]string
	longest := 0
	for step := range 6000 {
		name, value := strconv.Itoa(random.IntN(300)), strings.Repeat("v", random.IntN(1+step/20))
		i := slices.IndexFunc(want, func(pair [2]string) bool { return pair[0] == name })
		start := random.IntN(len(want) + 1)
		end := start + random.IntN(len(want)-start+1)
		isAtStart := func(name, _ string) bool { return start < len(want) && name == pairs.At(start).Name }
		switch old, found := pairs.Find([]byte(name)); {
		case found != (i >= 0):
			t.Fatalf("step %d: %s is found: %v", step, name, found)
		case step%500 == 499:
			pairs, want = pairs.RemoveRange(start, end), slices.Delete(want, start, end)
		case found && step%2 == 0:
			pairs, want = pairs.Remove(old), slices.Delete(want, i, i+1)
		case found && step%4 == 1 && pairs.FitsInstead(old, []byte(name), []byte(value)):
			pairs = pairs.Place(old, []byte(name), []byte(value), isAtStart)
			want[i][0] = "moved"
			want = slices.DeleteFunc(slices.Insert(want, start, [2]string{name, value}), func(pair [2]string) bool { return pair[0] == "moved" })
		case found && pairs.FitsInstead(old, []byte(name), []byte(value)):
			pairs, want[i][1] = pairs.Replace(old, []byte(name), []byte(value)), value
		case found || !pairs.Fits([]byte(name), []byte(value)):
		case start == len(want):
			pairs, want = pairs.Append([]byte(name), []byte(value)), append(want, [2]string{name, value})
		default:
			pairs, want = pairs.Place(Pair{}, []byte(name), []byte(value), isAtStart), slices.Insert(want, start, [2]string{name, value})
		}
		var got [][2]string
		reverse := step%2 == 0
		for pair := range pairs.Range(0, pairs.Len(), reverse) {
			got = append(got, [2]string{pair.Name, pair.Value})
		}
		if reverse {
			slices.Reverse(got)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("step %d:\ngot  %q\nwant %q", step, got, want)
		}
		longest = max(longest, len(want))
	}
	if longest != maxPairs {
		t.Errorf("held %d pairs at most", longest)
	}
}

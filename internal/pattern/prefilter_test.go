package pattern

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPrefilterPassesEveryMatch(t *testing.T) {
	// "!" and "a" share a bit, and the long part reaches past the prefilter's depth.
	text := func(parts ...string) *rapid.Generator[string] {
		parts = append(parts, "a", "!", "*", "\xff", "0123456789")
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 3), func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		var prefilter Prefilter
		patterns := rapid.SliceOfN(text("?", "[a]", "[^a]", `\`), 1, 3).Draw(t, "patterns")
		for _, pattern := range patterns {
			prefilter.Add(pattern)
		}
		for _, name := range rapid.SliceOfN(text(), 50, 50).Draw(t, "names") {
			for _, pattern := range patterns {
				if referenceMatch(pattern, name) && !prefilter.Passes([]byte(name)) {
					t.Fatalf("%q matches %q and is rejected", name, pattern)
				}
			}
		}
	})
}

func TestPrefilterRejectsNamesThatDifferNearAnEnd(t *testing.T) {
	var index Index[int]
	for _, pattern := range []string{"app:orders:*", "chat.*", "*.eu", "*"} {
		index.Put(pattern, 0)
	}
	index.Delete("*")
	for _, name := range []string{"bench", "app:events:7", "chart.7", "prices.au"} {
		if index.prefilter.Passes([]byte(name)) {
			t.Errorf("%q passes", name)
		}
	}
}

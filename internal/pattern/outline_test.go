package pattern

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestOutlinesClaimOnlyWhatMatchingConfirms(t *testing.T) {
	names := []string{"a", "b", "*"}
	for i := 0; len(names[i]) < 4; i++ {
		names = append(names, names[i]+"a", names[i]+"b", names[i]+"*")
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		outer, inner := randomText(random, `aabb***?[]\^`, 4), randomText(random, `aabb***?[]\^`, 5)
		o, i := OutlineOf(outer), OutlineOf(inner)
		for _, name := range names {
			inOuter, inInner := referenceMatch(outer, name), referenceMatch(inner, name)
			switch {
			case inOuter && (!strings.HasPrefix(name, o.Prefix) || !strings.HasSuffix(name, o.Suffix)),
				o.Literal && inOuter != (name == o.Prefix):
				t.Fatalf("%q has the outline %+v, which is wrong for %q", outer, o, name)
			case o.Covers(i) && inInner && !inOuter:
				t.Fatalf("%q is said to cover %q, and lacks %q", outer, inner, name)
			case o.Excludes(i) && inInner && inOuter:
				t.Fatalf("%q is said to exclude %q, and both match %q", outer, inner, name)
			}
		}
	}
}

func TestOutlinesDecideTheUsualCases(t *testing.T) {
	for _, c := range []struct {
		outer, inner     string
		covers, excludes bool
	}{
		{"*", "a?[bc]*", true, false},
		{"chat.*", "chat.room.*", true, false},
		{"chat.*", "chat.1", true, false},
		{"*.log", "app.*.log", true, false},
		{"chat.*", "*", false, false},
		{"ab*ba", "aba", false, false},
		{"chat.*", "news.*", false, true},
		{"*.log", "*.txt", false, true},
	} {
		o, i := OutlineOf(c.outer), OutlineOf(c.inner)
		if o.Covers(i) != c.covers || o.Excludes(i) != c.excludes {
			t.Errorf("%q and %q: covers %v, excludes %v", c.outer, c.inner, o.Covers(i), o.Excludes(i))
		}
	}
}

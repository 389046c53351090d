package pattern

import "strings"

// Outline is what a pattern's literal ends say about the names that it matches.
type Outline struct {
	// Every match starts with Prefix and ends with Suffix.
	Prefix, Suffix string
	// Literal means that Prefix is the only match.
	Literal bool

	shortest int  // length of a match
	open     bool // the pattern is exactly Prefix, a star and Suffix
}

// OutlineOf returns a pattern's outline.
func OutlineOf(pattern string) Outline {
	runs := parse(pattern)
	o := Outline{Prefix: runs[0].prefix(), Suffix: runs[len(runs)-1].suffix()}
	for _, r := range runs {
		o.shortest += len(r)
	}
	o.Literal = len(runs) == 1 && len(o.Prefix) == o.shortest
	o.open = len(runs) == 2 && len(o.Prefix)+len(o.Suffix) == o.shortest
	return o
}

// Covers reports whether the outlines prove that o's pattern matches every name
// that inner's does, the empty name aside. False proves nothing.
func (o Outline) Covers(inner Outline) bool {
	return o.open && inner.shortest >= o.shortest && strings.HasPrefix(inner.Prefix, o.Prefix) && strings.HasSuffix(inner.Suffix, o.Suffix)
}

// Excludes reports whether the outlines prove that no name matches both patterns.
func (o Outline) Excludes(other Outline) bool {
	return !strings.HasPrefix(o.Prefix, other.Prefix) && !strings.HasPrefix(other.Prefix, o.Prefix) ||
		!strings.HasSuffix(o.Suffix, other.Suffix) && !strings.HasSuffix(other.Suffix, o.Suffix)
}

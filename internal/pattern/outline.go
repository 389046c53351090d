package pattern

import "strings"

// Outline is what a pattern's literal ends say about the names that it matches.
type Outline struct {
	// Every match starts with Prefix and ends with Suffix.
	Prefix, Suffix string
	// Literal means that Prefix is the only match.
	Literal bool

	shortest int  // length of a match
	onlyStar bool // the pattern is exactly Prefix, a star and Suffix
}

// OutlineOf returns a pattern's outline.
func OutlineOf(pattern string) Outline {
	p := compile(pattern)
	o := Outline{Prefix: p.code.prefix(), Suffix: p.code.suffix(), shortest: p.width}
	o.Literal = !p.hasStar() && len(o.Prefix) == o.shortest
	o.onlyStar = p.tailStart == p.headEnd+starSize && len(o.Prefix)+len(o.Suffix) == o.shortest
	return o
}

// Covers reports whether the outlines prove that o's pattern matches every name
// that inner's does, the empty name aside. False proves nothing.
func (o Outline) Covers(inner Outline) bool {
	return o.onlyStar && inner.shortest >= o.shortest && strings.HasPrefix(inner.Prefix, o.Prefix) && strings.HasSuffix(inner.Suffix, o.Suffix)
}

// Excludes reports whether the outlines prove that no name matches both patterns.
func (o Outline) Excludes(other Outline) bool {
	return !strings.HasPrefix(o.Prefix, other.Prefix) && !strings.HasPrefix(other.Prefix, o.Prefix) ||
		!strings.HasSuffix(o.Suffix, other.Suffix) && !strings.HasSuffix(other.Suffix, o.Suffix)
}

package pattern

import (
	"bytes"
	"slices"
)

// A key lists a pattern's literals in the order in which a lookup checks them:
// the prefix; then keySuffix and the suffix, backwards; then keyGap before each
// of the others, from left to right. "user:*:7:?:eu" has the key
//
//	"user:" keySuffix "ue:" keyGap ":7:"
//
// A name can match only if it has all of them in that order. UTF-8 uses neither
// marker, and a key treats a literal byte that equals one as a wildcard.
const (
	keySuffix byte = 0xfe
	keyGap    byte = 0xff
)

func isMarker(c byte) bool { return c >= keySuffix }

func (p *Pattern) key() string {
	literals := make([]byte, 0, 128) // from left to right, with a keyGap for each stretch of wildcards
	add := func(c byte) {
		if !isMarker(c) {
			literals = append(literals, c)
		} else if len(literals) == 0 || literals[len(literals)-1] != keyGap {
			literals = append(literals, keyGap)
		}
	}
	for code := p.code; code != ""; {
		op, _, operand, rest := code.next()
		if code = rest; op != opLiteral {
			add(keyGap)
			continue
		}
		for i := range len(operand) {
			add(operand[i])
		}
	}
	first, last := bytes.IndexByte(literals, keyGap), bytes.LastIndexByte(literals, keyGap)
	if first < 0 {
		return string(literals)
	}
	key := append(make([]byte, 0, 128), literals[:first]...)
	if suffix := literals[last+1:]; len(suffix) > 0 {
		slices.Reverse(suffix)
		key = append(append(key, keySuffix), suffix...)
	}
	return string(append(key, literals[first:last]...))
}

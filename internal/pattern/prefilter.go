package pattern

// prefilterDepth is how many bytes at each end of a name a Prefilter looks at.
const prefilterDepth = 8

// Prefilter rejects most names that none of a few patterns matches, for a fraction
// of the cost of a map lookup. The more patterns it has, the more names pass.
// The zero value has none.
type Prefilter struct {
	// Each is a set of the bytes, modulo 64, that may stand so far from that end.
	heads, tails [prefilterDepth]uint64
}

// Add lets the names that match a pattern pass.
func (s *Prefilter) Add(pattern string) { s.add(translate(pattern)) }

// add goes by the literal prefix or, if there is none, by the literal suffix.
func (s *Prefilter) add(code program) {
	prefix, suffix := code.prefix(), ""
	if prefix == "" {
		suffix = code.suffix()
	}
	for i := range prefilterDepth {
		switch {
		case i < len(prefix):
			s.heads[i] |= 1 << (prefix[i] % 64)
		case i < len(suffix):
			s.tails[i] |= 1 << (suffix[len(suffix)-1-i] % 64)
		case suffix != "":
			s.tails[i] = ^uint64(0)
		default:
			s.heads[i] = ^uint64(0)
		}
	}
}

// Passes is true for every name that matches, and for some that do not. It is
// small enough to be inlined.
func (s *Prefilter) Passes(name []byte) bool {
	head, tail := uint64(1), uint64(1)
	for i := range min(len(name), prefilterDepth) {
		head &= s.heads[i] >> (name[i] % 64)
		tail &= s.tails[i] >> (name[len(name)-1-i] % 64)
		if head|tail == 0 {
			return false
		}
	}
	return true
}

package pattern

// sieveDepth is how many bytes at each end of a name a Sieve looks at.
const sieveDepth = 8

// Sieve turns away most names that none of a few patterns matches, for a fraction
// of the cost of a map lookup. The more patterns it has, the more names pass.
// The zero value has none.
type Sieve struct {
	// Each is a set of the bytes, modulo 64, that may stand so far from that end.
	heads, tails [sieveDepth]uint64
}

// Add lets the names that match a pattern pass.
func (s *Sieve) Add(pattern string) { s.add(anchorOf(parse(pattern))) }

func (s *Sieve) add(a anchor) {
	for i := range sieveDepth {
		switch inside := i < len(a.affix); {
		case a.isSuffix && inside:
			s.tails[i] |= 1 << (a.affix[len(a.affix)-1-i] % 64)
		case a.isSuffix:
			s.tails[i] = ^uint64(0)
		case inside:
			s.heads[i] |= 1 << (a.affix[i] % 64)
		default:
			s.heads[i] = ^uint64(0)
		}
	}
}

// Passes is true for every name that matches, and for some that do not. It is
// small enough to be inlined.
func (s *Sieve) Passes(name []byte) bool {
	head, tail := uint64(1), uint64(1)
	for i := range min(len(name), sieveDepth) {
		head &= s.heads[i] >> (name[i] % 64)
		tail &= s.tails[i] >> (name[len(name)-1-i] % 64)
		if head|tail == 0 {
			return false
		}
	}
	return true
}

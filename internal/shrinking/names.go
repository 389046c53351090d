package shrinking

import "iter"

const (
	// maxRemembered is the longest name that Names remembers.
	maxRemembered = 64
	// rememberEvery is how many lookups it takes to remember another name, so that
	// those which never repeat pay next to nothing.
	rememberEvery = 16
)

// Names is a Map by name that remembers one recent lookup. Messages often come in
// runs for one channel, and hashing its name is a tenth of the work for each.
type Names[V any] struct {
	all Map[string, V]
	len int // that of all, without a pointer to follow

	name   [maxRemembered]byte
	size   int // of the name; 0 if there is none
	value  V
	found  bool
	misses uint

	// expected is the entries that the next lookups are likely to find, as of Prefetch. Each may be nil.
	expected                  [MaxPrefetch]*entry[string, V]
	nextExpected, endExpected int
	prefetched                uint32 // a sum of what Prefetch has read, so that the compiler keeps the reads
}

// Get returns the value of a name, or the zero value. It allocates nothing.
func (n *Names[V]) Get(name []byte) (value V, found bool) {
	if n.nextExpected < n.endExpected {
		e := n.expected[n.nextExpected]
		if n.nextExpected++; e != nil && e.key == string(name) {
			return e.value, true
		}
	}
	if last := len(name) - 1; last >= 0 && len(name) == n.size && name[last] == n.name[last] && string(name) == string(n.name[:n.size]) {
		return n.value, n.found
	}
	if e := findName(n.all.items, name); e != nil {
		value, found = e.value, true
	}
	if n.misses++; n.misses%rememberEvery == 0 && len(name) <= maxRemembered {
		n.size, n.value, n.found = copy(n.name[:], name), value, found
	}
	return value, found
}

// Put sets the value of a name.
func (n *Names[V]) Put(name string, value V) {
	n.forget()
	n.all.Put(name, value)
	n.len = n.all.Len()
}

// Delete removes a name, if it is there.
func (n *Names[V]) Delete(name string) {
	n.forget()
	n.all.Delete(name)
	n.len = n.all.Len()
}

func (n *Names[V]) forget() {
	var zero V
	n.size, n.value = 0, zero
	if n.endExpected > 0 {
		clear(n.expected[:])
		n.endExpected = 0
	}
}

// Len returns the number of names.
func (n *Names[V]) Len() int { return n.len }

// All is that of Map.
func (n *Names[V]) All() iter.Seq2[string, V] { return n.all.All() }

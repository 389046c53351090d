package shrinking

const (
	// MaxPrefetch is how many names Prefetch takes at a time.
	MaxPrefetch = 32
	// cachedNames is the size up to which a table stays in the processor's cache while messages stream through that.
	cachedNames = 256
)

// GainsByPrefetch reports whether there are so many names that Prefetch saves time.
func (n *Names[V]) GainsByPrefetch() bool { return n.len > cachedNames }

// Prefetch brings what lookups of these names read into the processor's cache. A lookup waits for
// memory three times in a row: for the slot, the entry and the key. Taking each step for all the names together lets those
// waits overlap. It returns the values that the lookups are likely to find, for the caller to read ahead too.
//
// Lookups that follow in the same order go straight to their entries. Any others are answered as ever.
func (n *Names[V]) Prefetch(names [][]byte, values *[MaxPrefetch]V) (likely []V) {
	if !n.GainsByPrefetch() {
		return nil
	}
	t := n.all.items
	var hashes [MaxPrefetch]uint32
	var sum uint32
	for i, name := range names {
		hashes[i] = hashOfName(name)
	}
	for _, hash := range hashes[:len(names)] {
		slots := t.index.segmentOf(hash).slots
		sum += uint32(slots[hash&uint32(len(slots)-1)])
	}
	for at, hash := range hashes[:len(names)] {
		var likely *entry[string, V]
		slots := t.index.segmentOf(hash).slots
		for i, mask := hash, uint32(len(slots)-1); slots[i&mask] != emptySlot; i++ {
			if s := slots[i&mask]; s.hash() == hash {
				likely = &t.pages[s.place().page()].entries[s.place().offset()]
				break
			}
		}
		n.expected[at] = likely
	}
	n.nextExpected, n.endExpected = 0, len(names)
	var keys [MaxPrefetch]string
	found := 0
	for _, e := range n.expected[:len(names)] {
		if e != nil {
			keys[found], values[found] = e.key, e.value
			found++
		}
	}
	for _, key := range keys[:found] {
		if key != "" {
			sum += uint32(key[len(key)-1])
		}
	}
	n.prefetched = sum
	return values[:found]
}

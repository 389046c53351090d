package shrinking

import "math/bits"

const (
	// MaxPrefetch is how many names Prefetch takes at a time.
	MaxPrefetch = 32
	// cachedNames is the size up to which a table stays in the processor's cache while messages stream through that.
	cachedNames = 256
	// maxPrefetchedKey is the longest key that is hashed ahead of its turn, which nobody has allowed time for.
	maxPrefetchedKey = 128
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
	for i, name := range names {
		hashes[i] = hashOfName(name)
	}
	sum := t.index.readSlots(hashes[:len(names)])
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

// prefetchRemovals is for the page after one that has just emptied. A great many entries mostly
// go in the order in which they came, and each removal would wait for its slot.
func (t *table[K, V]) prefetchRemovals(number uint32) {
	if int(number) < len(t.pages) && number != t.index.prefetchedPage { // or one entry that comes and goes would repeat this
		t.index.prefetchedPage = number
		t.prefetchKeys(&t.pages[number])
	}
}

// prefetchKeys brings the table's slots for the keys in a page into the processor's cache. The page may be another table's.
func (t *table[K, V]) prefetchKeys(p *page[K, V]) {
	var hashes [pageSize]uint32
	count := 0
	for used := p.used; used != 0; used &= used - 1 {
		key := p.entries[bits.TrailingZeros64(used)].key
		if name, ok := any(key).(string); !ok || len(name) <= maxPrefetchedKey {
			hashes[count] = hashOf(key)
			count++
		}
	}
	t.index.prefetched = t.index.readSlots(hashes[:count])
}

// readSlots reads the slot at which the search for each hash starts, and returns a sum for the caller to store.
func (x *index) readSlots(hashes []uint32) (sum uint32) {
	for _, hash := range hashes {
		slots := x.segmentOf(hash).slots
		sum += uint32(slots[hash&uint32(len(slots)-1)])
	}
	return sum
}

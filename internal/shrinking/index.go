package shrinking

const (
	// A segment doubles from minSlots to maxSlots, and from then on splits in two.
	// maxSlots therefore bounds the work of one addition.
	minSlots = 32
	maxSlots = 1024
)

// slot holds the hash of a key and the place of its entry, so that the index grows without reading any key.
type slot uint64

const emptySlot slot = 0

func slotOf(hash uint32, at place) slot { return slot(hash)<<32 | slot(at+1) }

func (s slot) hash() uint32 { return uint32(s >> 32) }
func (s slot) place() place { return place(s) - 1 }

// index finds a table's places by hash, with extendible hashing: the high bits of a hash choose
// a segment, and the low bits the slot at which a search of it starts. The search goes on
// to the next empty slot. The slots hold no pointers, so the collector does not read them.
type index struct {
	// directory has an element for each value of the high bits. A segment that
	// is chosen by fewer bits than that stands in it several times in a row.
	directory []*segment
	depth     uint8 // the number of those bits

	prefetchedPage uint32 // the last one of table.prefetchRemovals
	prefetched     uint32 // a sum of what table.prefetchKeys has read, so that the compiler keeps the reads
}

type segment struct {
	slots []slot // a power of two of them
	used  uint32
	depth uint8 // how many high bits its hashes have in common
}

func newIndex() *index {
	return &index{directory: []*segment{{slots: make([]slot, minSlots)}}}
}

// highBits returns the first n bits of a hash.
func highBits(hash uint32, n uint8) int { return int(uint64(hash) << n >> 32) }

func (x *index) segmentOf(hash uint32) *segment { return x.directory[highBits(hash, x.depth)] }

func (x *index) add(s slot) {
	g := x.segmentOf(s.hash())
	// Past five eighths, searches grow long.
	for ; int(g.used) >= len(g.slots)/8*5; g = x.segmentOf(s.hash()) {
		if len(g.slots) < maxSlots {
			g.double()
		} else {
			x.split(g, s.hash())
		}
	}
	g.add(s)
}

// split moves about half of the segment in which a hash belongs to a new one.
func (x *index) split(low *segment, hash uint32) {
	if low.depth == x.depth {
		doubled := make([]*segment, 2*len(x.directory))
		for i := range doubled {
			doubled[i] = x.directory[i/2]
		}
		x.directory, x.depth = doubled, x.depth+1
	}
	elements := 1 << (x.depth - low.depth)
	first := highBits(hash, low.depth) * elements
	low.depth++
	high := &segment{slots: make([]slot, maxSlots), depth: low.depth}
	for i := elements / 2; i < elements; i++ {
		x.directory[first+i] = high
	}
	old := [maxSlots]slot(low.slots)
	clear(low.slots)
	low.used = 0
	for _, s := range &old {
		if s != emptySlot {
			x.segmentOf(s.hash()).add(s)
		}
	}
}

func (g *segment) double() {
	old := g.slots
	g.slots, g.used = make([]slot, 2*len(old)), 0
	for _, s := range old {
		if s != emptySlot {
			g.add(s)
		}
	}
}

func (g *segment) add(s slot) {
	g.slots[g.search(s.hash(), emptySlot)] = s
	g.used++
}

// search returns where a slot is, from the start for a hash on. It must be there.
func (g *segment) search(hash uint32, wanted slot) uint32 {
	mask := uint32(len(g.slots) - 1)
	i := hash & mask
	for g.slots[i] != wanted {
		i = (i + 1) & mask
	}
	return i
}

// remove empties a slot, and moves back those that a search would no longer reach.
func (x *index) remove(s slot) {
	g := x.segmentOf(s.hash())
	hole, mask := g.search(s.hash(), s), uint32(len(g.slots)-1)
	for i := (hole + 1) & mask; g.slots[i] != emptySlot; i = (i + 1) & mask {
		if fromStart := (i - g.slots[i].hash()) & mask; fromStart >= (i-hole)&mask {
			g.slots[hole], hole = g.slots[i], i
		}
	}
	g.slots[hole] = emptySlot
	g.used--
}

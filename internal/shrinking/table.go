package shrinking

import "math/bits"

const (
	pageBits = 6
	// pageSize leaves room for the allocator's header, which would put 64 entries in the next size class.
	pageSize = 1<<pageBits - 1
	fullPage = 1<<pageSize - 1
	// maxUnindexed is the most entries that are searched one by one, with no index.
	maxUnindexed = 8
)

// place is where an entry lies: the number of its page, and its offset there.
type place uint32

func placeOf(page uint32, offset int) place { return place(page<<pageBits) + place(offset) }

func (p place) page() uint32   { return uint32(p >> pageBits) }
func (p place) offset() uint32 { return uint32(p % (1 << pageBits)) }

// table is a map whose entries never move, so that a walk needs to remember only a
// place. It reuses the places of removed entries, and never shrinks.
type table[K comparable, V any] struct {
	pages     []page[K, V]
	index     *index // nil until there have been more than maxUnindexed entries
	len, peak uint32
	firstUsed uint32 // the pages before it are empty
	open      uint32 // one more than the number of a page with room, or 0 if none has any
}

type page[K comparable, V any] struct {
	entries  []entry[K, V]
	used     uint64 // a bit for each entry
	nextOpen uint32 // goes on from table.open, through all pages with room
}

type entry[K comparable, V any] struct {
	value V // first, since an empty type at the end would be padded
	key   K
}

func (t *table[K, V]) at(p place) *entry[K, V] { return &t.pages[p.page()].entries[p.offset()] }

// find returns the entry of a key and its place, or nil. The table may be nil.
func (t *table[K, V]) find(key K) (*entry[K, V], place) {
	if t == nil || t.len == 0 {
		return nil, 0
	}
	if t.index == nil {
		first := &t.pages[0]
		for used := first.used; used != 0; used &= used - 1 {
			if i := bits.TrailingZeros64(used); first.entries[i].key == key {
				return &first.entries[i], place(i)
			}
		}
		return nil, 0
	}
	hash := hashOf(key)
	slots := t.index.segmentOf(hash).slots
	for i, mask := hash, uint32(len(slots)-1); slots[i&mask] != emptySlot; i++ {
		if s := slots[i&mask]; s.hash() == hash {
			if e := t.at(s.place()); e.key == key {
				return e, s.place()
			}
		}
	}
	return nil, 0
}

// findName is find for the name in a slice. Publishing calls it for each message,
// so it is spared the indirect calls that a key of any type needs.
func findName[V any](t *table[string, V], name []byte) *entry[string, V] {
	if t == nil || t.len == 0 {
		return nil
	}
	if t.index == nil {
		first, last := &t.pages[0], len(name)-1
		for used := first.used; used != 0; used &= used - 1 {
			e := &first.entries[bits.TrailingZeros64(used)]
			if len(e.key) == len(name) && (last < 0 || e.key[last] == name[last]) && e.key == string(name) {
				return e
			}
		}
		return nil
	}
	hash := hashOfName(name)
	slots := t.index.segmentOf(hash).slots
	for i, mask := hash, uint32(len(slots)-1); slots[i&mask] != emptySlot; i++ {
		if s := slots[i&mask]; s.hash() == hash {
			if e := &t.pages[s.place().page()].entries[s.place().offset()]; e.key == string(name) {
				return e
			}
		}
	}
	return nil
}

func (t *table[K, V]) put(key K, value V) {
	if e, _ := t.find(key); e != nil {
		*e = entry[K, V]{value, key} // an equal key may keep other memory alive
		return
	}
	if t.index == nil && t.len == maxUnindexed {
		t.index = newIndex()
		for i, e := range t.pages[0].entries {
			t.index.add(slotOf(hashOf(e.key), place(i)))
		}
	}
	at := t.takePlace()
	*t.at(at) = entry[K, V]{value, key}
	if t.index != nil {
		t.index.add(slotOf(hashOf(key), at))
	}
	t.len++
	t.peak = max(t.peak, t.len)
}

// takePlace marks a free place as used, and returns it.
func (t *table[K, V]) takePlace() place {
	if t.open == 0 {
		var added page[K, V]
		if len(t.pages) > 0 { // the first grows by steps, since most maps stay small
			added.entries = make([]entry[K, V], pageSize)
		}
		t.pages = append(t.pages, added)
		t.open = uint32(len(t.pages))
	}
	number := t.open - 1
	p := &t.pages[number]
	offset := bits.TrailingZeros64(^p.used)
	if offset == len(p.entries) {
		grown := make([]entry[K, V], min(max(2*offset, 1), pageSize))
		copy(grown, p.entries)
		p.entries = grown
	}
	if p.used |= 1 << offset; p.used == fullPage {
		t.open = p.nextOpen
	}
	if t.len == 0 || number < t.firstUsed {
		t.firstUsed = number
	}
	return placeOf(number, offset)
}

// remove reports whether the key was there. The table may be nil.
func (t *table[K, V]) remove(key K) bool {
	e, at := t.find(key)
	if e == nil {
		return false
	}
	if t.index != nil {
		t.index.remove(slotOf(hashOf(key), at))
	}
	*e = entry[K, V]{}
	p := &t.pages[at.page()]
	if p.used == fullPage {
		p.nextOpen, t.open = t.open, at.page()+1
	}
	t.len--
	if p.used &^= 1 << at.offset(); p.used == 0 && t.len > cachedNames {
		t.prefetchRemovals(at.page() + 1)
	}
	return true
}

// nextUsed returns the first used place from one place on, and before another that starts a page.
func (t *table[K, V]) nextUsed(from, end place) (at place, found bool) {
	for ; from < end; from = placeOf(from.page()+1, 0) {
		if later := t.pages[from.page()].used >> from.offset(); later != 0 {
			return from + place(bits.TrailingZeros64(later)), true
		}
	}
	return 0, false
}

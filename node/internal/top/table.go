package top

// A table holds sets × ways entries.
const (
	sets = 128
	ways = 16
)

// table keeps the heaviest of any number of keys. A key belongs to one set, in which
// a newcomer replaces the lightest entry and inherits its weight, so that it has time
// to prove itself (the Space-Saving algorithm). An entry counts only from when it came.
type table[E any] struct {
	slots      [sets][ways]slot[E]
	used       bool // since it was last cleared
	overflowed bool
}

type slot[E any] struct {
	key    uint64  // a hash
	weight float64 // 0 while the slot is free
	entry  *E      // allocated when the slot is first used, and reused from then on
}

// add gives a key more weight. A fresh entry has another key's contents, for the caller to replace.
func (t *table[E]) add(key uint64, weight float64) (entry *E, fresh bool) {
	set := &t.slots[key%sets]
	lightest := &set[0]
	for i := range set {
		s := &set[i]
		if s.key == key && s.weight > 0 {
			s.weight += weight
			return s.entry, false
		}
		if s.weight < lightest.weight {
			lightest = s
		}
	}
	if lightest.entry == nil {
		lightest.entry = new(E)
	}
	t.used = true
	t.overflowed = t.overflowed || lightest.weight > 0
	lightest.key = key
	lightest.weight += weight
	return lightest.entry, true
}

// remove returns a key's entry, which lasts until the next add, or nil.
func (t *table[E]) remove(key uint64) *E {
	set := &t.slots[key%sets]
	for i := range set {
		if s := &set[i]; s.key == key && s.weight > 0 {
			s.weight = 0
			return s.entry
		}
	}
	return nil
}

// clear leaves an unused table alone, so that its pages take no memory on a node without publishers.
func (t *table[E]) clear() {
	if !t.used {
		return
	}
	for i := range t.slots {
		for j := range t.slots[i] {
			t.slots[i][j].weight = 0
		}
	}
	t.used, t.overflowed = false, false
}

func (t *table[E]) copy() []E {
	used := make([]*E, 0, sets*ways)
	for i := range t.slots {
		for _, s := range &t.slots[i] {
			if s.weight > 0 {
				used = append(used, s.entry)
			}
		}
	}
	entries := make([]E, len(used))
	for i, entry := range used {
		entries[i] = *entry
	}
	return entries
}

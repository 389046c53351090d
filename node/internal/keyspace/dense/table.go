package dense

import "iter"

// maxUnindexed is the size up to which a table is searched, to save the memory of a map.
const maxUnindexed = 16

// Entry is a value under its name.
type Entry[V any] struct {
	Value V // first, because Go pads a struct that ends in an empty field
	Name  string
}

// Table maps names to values, with lookups by name and by position in constant
// time. Entries join at the end and only ever move towards position 0, which
// is what Page relies on. The zero Table is empty.
type Table[V any] struct {
	entries Vector[Entry[V]]
	index   *index // nil in a small table
}

// Fork is Vector.Fork for tables. The index by name passes to the successor,
// so the receiver can be read by position only.
func (t *Table[V]) Fork() Table[V] { return Table[V]{t.entries.Fork(), t.index} }

// Len counts the entries.
func (t *Table[V]) Len() int { return t.entries.Len() }

// At returns an entry for reading, until the next write to the table.
func (t *Table[V]) At(i int) *Entry[V] { return t.entries.At(i) }

// Edit returns a value for writing, until the table is resized or forked.
func (t *Table[V]) Edit(i int) *V { return &t.entries.Edit(i).Value }

// All yields the entries in order, for reading.
func (t *Table[V]) All() iter.Seq[*Entry[V]] { return t.entries.All() }

// Find returns the position of a name.
func (t *Table[V]) Find(name []byte) (int, bool) {
	if t.index != nil {
		return t.index.find(name)
	}
	for i := range t.Len() {
		if t.At(i).Name == string(name) {
			return i, true
		}
	}
	return 0, false
}

// Add appends an entry whose name is not in the table, and returns its position.
func (t *Table[V]) Add(name string, value V) int {
	last := t.Len()
	t.entries.Push(Entry[V]{value, name})
	if t.index != nil {
		t.index.positions[name] = last
		t.shrinkIndex()
	} else if t.Len() > maxUnindexed {
		t.index = &index{positions: make(map[string]int, t.Len()), peak: t.Len()}
		for i := range t.Len() {
			t.index.positions[t.At(i).Name] = i
		}
	}
	return last
}

// Remove drops an entry and moves the last one into its place.
func (t *Table[V]) Remove(i int) {
	t.index.remove(t.At(i).Name)
	if last := t.Len() - 1; i != last {
		t.move(last, i)
	}
	t.shrink()
}

// RemoveInOrder drops an entry and moves every later one up.
func (t *Table[V]) RemoveInOrder(i int) {
	t.index.remove(t.At(i).Name)
	for ; i+1 < t.Len(); i++ {
		t.move(i+1, i)
	}
	t.shrink()
}

func (t *Table[V]) move(from, to int) {
	entry := *t.At(from)
	*t.entries.Edit(to) = entry
	if t.index != nil {
		t.index.positions[entry.Name] = to
	}
}

func (t *Table[V]) shrink() {
	t.entries.Pop()
	if t.Len() <= maxUnindexed/2 {
		t.index = nil
	} else if t.index != nil {
		t.shrinkIndex()
	}
}

// Page returns the positions from start up to end that one step of a scan
// visits. A scan begins with cursor 0, continues with start as its cursor, and
// is over when that is 0 again. It walks downwards, and no entry moves
// upwards, so it meets every entry that stays in the table throughout.
func Page(length int, cursor uint64, count int64) (start, end int) {
	end = length
	if cursor != 0 && cursor < uint64(length) {
		end = int(cursor)
	}
	return int(max(int64(end)-count, 0)), end
}

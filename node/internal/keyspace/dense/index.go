package dense

const (
	// maxOversize is how many times too large an index may be before it is replaced.
	maxOversize = 3
	// shrinkStep is how many names a write carries over to the new map.
	shrinkStep = 32
)

// index finds a table's entries by name. A Go map never gives memory back, so
// one that has become far too large is replaced, a few names with each write.
type index struct {
	positions map[string]int
	peak      int // the most entries since positions was made

	// previous is the map that is being replaced, or nil. It holds the
	// names that positions lacks, all of which lie below position pending.
	previous map[string]int
	pending  int
}

func (x *index) find(name []byte) (int, bool) {
	i, found := x.positions[string(name)]
	if !found && x.previous != nil {
		i, found = x.previous[string(name)]
	}
	return i, found
}

// remove does nothing to the nil index of a small table.
func (x *index) remove(name string) {
	if x != nil {
		delete(x.positions, name)
		delete(x.previous, name)
	}
}

// shrinkIndex follows each change of an indexed table's length.
func (t *Table[V]) shrinkIndex() {
	x := t.index
	x.peak = max(x.peak, t.Len())
	if x.previous == nil {
		if t.Len()*maxOversize > x.peak {
			return
		}
		*x = index{positions: map[string]int{}, peak: t.Len(), previous: x.positions, pending: t.Len()}
	}
	end := min(x.pending, t.Len())
	x.pending = max(end-shrinkStep, 0)
	for i := x.pending; i < end; i++ {
		x.positions[t.At(i).Name] = i
	}
	if x.pending == 0 {
		x.previous = nil
	}
}

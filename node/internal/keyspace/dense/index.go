package dense

const (
	// slack is how many times too large an index may be before it is replaced.
	slack = 3
	// refitStep is how many names a write carries over to the new map.
	refitStep = 32
)

// index finds a table's entries by name. A Go map never gives memory back, so
// one that has become far too large is replaced, a few names with each write.
type index struct {
	positions map[string]int
	peak      int // the most entries since positions was made

	// retiring is the map that is being replaced, or nil. It answers for the
	// names that positions lacks, all of which lie below position pending.
	retiring map[string]int
	pending  int
}

func (x *index) find(name []byte) (int, bool) {
	i, found := x.positions[string(name)]
	if !found && x.retiring != nil {
		i, found = x.retiring[string(name)]
	}
	return i, found
}

// forget does nothing to the nil index of a small table.
func (x *index) forget(name string) {
	if x != nil {
		delete(x.positions, name)
		delete(x.retiring, name)
	}
}

// refit follows each change of an indexed table's length.
func (t *Table[V]) refit() {
	x := t.index
	x.peak = max(x.peak, t.Len())
	if x.retiring == nil {
		if t.Len()*slack > x.peak {
			return
		}
		*x = index{positions: map[string]int{}, peak: t.Len(), retiring: x.positions, pending: t.Len()}
	}
	end := min(x.pending, t.Len())
	x.pending = max(end-refitStep, 0)
	for i := x.pending; i < end; i++ {
		x.positions[t.At(i).Name] = i
	}
	if x.pending == 0 {
		x.retiring = nil
	}
}

package pattern

import (
	"maps"
	"slices"
)

// anchor is the literal text by which a pattern is found: its prefix or, if it
// has none, its suffix. With neither it is an empty prefix.
type anchor struct {
	affix    string
	isSuffix bool
}

func anchorOf(runs []run) anchor {
	if prefix := runs[0].prefix(); prefix != "" {
		return anchor{affix: prefix}
	}
	suffix := runs[len(runs)-1].suffix()
	return anchor{suffix, suffix != ""}
}

// affixTable groups entries by the literal text at one end of their patterns.
// Looking a name up costs one probe for each distinct length of such text.
type affixTable[V any] struct {
	groups shrinkingMap[[]*entry[V]]
	// lengths is in ascending order.
	lengths []affixLength
}

// affixLength counts the entries whose affixes have one length.
type affixLength struct{ length, entries int }

func (t *affixTable[V]) findLength(length int) (int, bool) {
	return slices.BinarySearchFunc(t.lengths, length, func(l affixLength, length int) int {
		return l.length - length
	})
}

func (t *affixTable[V]) add(e *entry[V]) {
	group := t.groups.items[e.affix]
	e.slot = len(group)
	t.groups.put(e.affix, append(group, e))

	i, found := t.findLength(len(e.affix))
	if !found {
		t.lengths = slices.Insert(t.lengths, i, affixLength{length: len(e.affix)})
	}
	t.lengths[i].entries++
}

func (t *affixTable[V]) remove(e *entry[V]) {
	group := t.groups.items[e.affix]
	last := len(group) - 1
	group[last].slot = e.slot
	group[e.slot] = group[last]
	group[last] = nil
	switch group = group[:last]; {
	case len(group) == 0:
		t.groups.delete(e.affix)
	case len(group) < cap(group)/shrinkFactor:
		t.groups.put(e.affix, slices.Clone(group))
	default:
		t.groups.put(e.affix, group)
	}

	i, _ := t.findLength(len(e.affix))
	if t.lengths[i].entries--; t.lengths[i].entries == 0 {
		t.lengths = slices.Delete(t.lengths, i, i+1)
	}
}

// appendMatches tries the entries whose affix starts name, or ends it if atEnd.
func (t *affixTable[V]) appendMatches(dst []V, name string, atEnd bool) []V {
	for _, l := range t.lengths {
		if l.length > len(name) {
			break
		}
		affix := name[:l.length]
		if atEnd {
			affix = name[len(name)-l.length:]
		}
		for _, e := range t.groups.items[affix] {
			if e.pattern.MatchString(name) {
				dst = append(dst, e.value)
			}
		}
	}
	return dst
}

// shrinkFactor is how many times too large a container may be before it is
// copied. The deletions that emptied it pay for the copy.
const shrinkFactor = 4

// shrinkingMap is a map that gives memory back as it empties, which Go's own
// never does. Read items directly; change it through put and delete.
type shrinkingMap[V any] struct {
	items map[string]V
	peak  int
}

func (m *shrinkingMap[V]) put(key string, value V) {
	if m.items == nil {
		m.items = make(map[string]V)
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

func (m *shrinkingMap[V]) delete(key string) {
	delete(m.items, key)
	if len(m.items) < m.peak/shrinkFactor {
		// maps.Clone would keep the old capacity.
		smaller := make(map[string]V, len(m.items))
		maps.Copy(smaller, m.items)
		m.items, m.peak = smaller, len(smaller)
	}
}

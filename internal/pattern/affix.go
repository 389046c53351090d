package pattern

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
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
	groups shrinking.Map[string, []*entry[V]]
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
	group, _ := t.groups.Get(e.affix)
	e.slot = len(group)
	t.groups.Put(e.affix, append(group, e))

	i, found := t.findLength(len(e.affix))
	if !found {
		t.lengths = slices.Insert(t.lengths, i, affixLength{length: len(e.affix)})
	}
	t.lengths[i].entries++
}

func (t *affixTable[V]) remove(e *entry[V]) {
	group, _ := t.groups.Get(e.affix)
	last := len(group) - 1
	group[last].slot = e.slot
	group[e.slot] = group[last]
	group[last] = nil
	switch group = group[:last]; {
	case len(group) == 0:
		t.groups.Delete(e.affix)
	case len(group) < cap(group)/shrinkFactor:
		t.groups.Put(e.affix, slices.Clone(group))
	default:
		t.groups.Put(e.affix, group)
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
		group, _ := t.groups.Get(affix)
		for _, e := range group {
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

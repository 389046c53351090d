package shrinking

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryByteOfANameChangesItsHash(t *testing.T) {
	for size := range 40 {
		name := []byte(strings.Repeat("a", size))
		before := hashOfName(name)
		if before != hashOf(string(name)) || before == hashOfName(append(name[:size:size], 'a')) {
			t.Errorf("%d bytes: the string has another hash, or a longer name the same", size)
		}
		for i := range name {
			if name[i]++; hashOfName(name) == before {
				t.Errorf("byte %d of %d does not count", i, size)
			}
			name[i]--
		}
	}
}

func TestNumberedNamesSpreadOverTheIndex(t *testing.T) {
	const size = 50_000
	for _, format := range []string{"%d", "%d.room", "room.%06d", "%06d.in.a.room", "a.long.name.of.room.%d"} {
		var m Map[string, struct{}]
		for i := range size {
			m.Put(fmt.Sprintf(format, i), struct{}{})
		}
		segments, displacement := map[*segment]bool{}, uint32(0)
		for _, g := range m.items.index.directory {
			segments[g] = true
		}
		for g := range segments {
			for i, s := range g.slots {
				if s != emptySlot {
					displacement += (uint32(i) - s.hash()) % maxSlots
				}
			}
		}
		if displacement > 2*size || len(segments)*maxSlots > 4*size {
			t.Errorf("%q: %d slots from their starts in all, in %d segments", format, displacement, len(segments))
		}
	}
}

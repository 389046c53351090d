package keyspace

import (
	"math"
	"slices"
)

const (
	pageKeys = 64
	// maxPacked is the most that a name and its string may take together to lie in a page.
	maxPacked = math.MaxUint8
)

// page holds the keys at pageKeys consecutive positions. Short strings lie with
// their names in one array, so that they cost no object and no pointer each.
type page struct {
	// text is only added to, or replaced whole. So a slice of it keeps its
	// content until that very key is written.
	text  []byte
	boxes *[pageKeys]*box // nil until a key needs one
	// epoch is the table's when the page was made. If the table's is later, a
	// snapshot may be reading it.
	epoch     uint32
	usedBytes int // of text
	slots     [pageKeys]slot
}

// slot describes one key. Its name and string are empty if it has a box.
type slot struct {
	deadline int64
	// access is written even in a page that a snapshot shares, so a snapshot must not copy a slot.
	access                 accessRecord
	offset                 uint16
	nameBytes, stringBytes uint8
}

func (s *slot) size() int { return int(s.nameBytes) + int(s.stringBytes) }

// box holds a key that is a collection, or too long to lie in a page.
type box struct {
	name       []byte
	bytes      []byte
	collection Collection // nil for a string
	hash       uint32     // of the name
	// epoch is the table's when the bytes or the collection were made. If the
	// table's is later, a snapshot may be reading them and the box.
	epoch uint32
}

func (p *page) box(i int) *box {
	if p.boxes == nil {
		return nil
	}
	return p.boxes[i]
}

func (p *page) name(i int) []byte {
	if b := p.box(i); b != nil {
		return b.name
	}
	s := &p.slots[i]
	return p.text[s.offset:][:s.nameBytes:s.nameBytes]
}

func (p *page) hash(i int) uint32 {
	if b := p.box(i); b != nil {
		return b.hash
	}
	return hashName(p.name(i))
}

func (p *page) content(i int) ([]byte, Collection) {
	if b := p.box(i); b != nil {
		return b.bytes, b.collection
	}
	s := &p.slots[i]
	return p.text[s.offset:][s.nameBytes:s.size():s.size()], nil
}

func (p *page) memory(i int) int64 {
	b := p.box(i)
	switch {
	case b == nil:
		return keyOverhead + int64(p.slots[i].size())
	case b.collection != nil:
		return keyOverhead + boxOverhead + int64(len(b.name)) + b.collection.usage().counted
	}
	return keyOverhead + boxOverhead + int64(len(b.name)+cap(b.bytes))
}

// vacate drops a key's name and content.
func (p *page) vacate(i int) {
	s := &p.slots[i]
	p.usedBytes -= s.size()
	s.offset, s.nameBytes, s.stringBytes = 0, 0, 0
	if p.boxes != nil {
		p.boxes[i] = nil
	}
}

func (p *page) putBox(i int, b *box) {
	p.vacate(i)
	if p.boxes == nil {
		p.boxes = new([pageKeys]*box)
	}
	p.boxes[i] = b
}

// putPacked stores a name and a string in a page that has this many keys, with this one.
func (p *page) putPacked(i int, name, text []byte, keys int) {
	p.vacate(i)
	size := len(name) + len(text)
	if len(p.text)+size > cap(p.text) {
		needed := p.usedBytes + size
		if keys < pageKeys {
			// Room for a full page of such keys saves growing it step by step.
			p.repack(needed * pageKeys / keys)
		} else {
			p.repack(needed + needed/4)
		}
	}
	s := &p.slots[i]
	s.offset, s.nameBytes, s.stringBytes = uint16(len(p.text)), uint8(len(name)), uint8(len(text))
	p.text = append(append(p.text, name...), text...)
	p.usedBytes += size
}

// shorten replaces a packed string, where it lies, with one that is no longer.
func (p *page) shorten(i int, text []byte) {
	s := &p.slots[i]
	copy(p.text[int(s.offset)+int(s.nameBytes):], text)
	p.usedBytes -= int(s.stringBytes) - len(text)
	s.stringBytes = uint8(len(text))
}

// trim gives back the room of a page that is mostly unused.
func (p *page) trim() {
	if cap(p.text) > 2*p.usedBytes+maxPacked {
		p.repack(p.usedBytes + p.usedBytes/4)
	}
}

func (p *page) repack(room int) {
	text := slices.Grow([]byte{}, room)
	for i := range p.slots {
		s := &p.slots[i]
		start := len(text)
		text = append(text, p.text[s.offset:][:s.size()]...)
		s.offset = uint16(start)
	}
	p.text = text
}

func (p *page) clone(epoch uint32) *page {
	clone := *p
	clone.epoch = epoch
	clone.repack(cap(p.text))
	if p.boxes != nil {
		clone.boxes = new(*p.boxes)
	}
	return &clone
}

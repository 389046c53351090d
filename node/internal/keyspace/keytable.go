package keyspace

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
)

// keyTable holds a database's keys at positions 0 to length-1. Keys join at the
// end and only ever move towards position 0, which is what dense.Page relies on.
type keyTable struct {
	// pages may end in an empty one, so that a key that comes and goes does not make one each time.
	pages  dense.Vector[*page]
	index  *keyIndex // nil until there is a key
	length int
	epoch  uint32 // the store's
}

// fork returns the table's successor, which takes over the index. The receiver
// can then be read by position, from any goroutine.
func (t *keyTable) fork(epoch uint32) keyTable {
	successor := keyTable{t.pages.Fork(), t.index, t.length, epoch}
	t.index = nil
	return successor
}

// at returns a position's page, for reading, and its slot there.
func (t *keyTable) at(position int) (*page, int) {
	return *t.pages.At(position / pageKeys), position % pageKeys
}

// edit is at for writing.
func (t *keyTable) edit(position int) (*page, int) {
	p, i := t.at(position)
	if p.epoch != t.epoch {
		p = p.clone(t.epoch)
		*t.pages.Edit(position / pageKeys) = p
	}
	return p, i
}

func (t *keyTable) name(position int) []byte {
	p, i := t.at(position)
	return p.name(i)
}

func (t *keyTable) slot(position int) *slot {
	p, i := t.at(position)
	return &p.slots[i]
}

func (t *keyTable) find(name []byte) (position int, found bool) {
	if t.length == 0 {
		return 0, false
	}
	hash := hashName(name)
	shard := t.index.shard(hash)
	if shard.used == 0 {
		return 0, false
	}
	for i := shard.home(hash); shard.cells[i] != (cell{}); i = shard.next(i) {
		if c := shard.cells[i]; c.hash == hash && bytes.Equal(t.name(int(c.place-1)), name) {
			return int(c.place - 1), true
		}
	}
	return 0, false
}

// add appends a key that is not in the table: the box if there is one, and otherwise the string.
func (t *keyTable) add(name, text []byte, b *box) (position int) {
	if t.index == nil {
		t.index = new(keyIndex)
	}
	position = t.length
	if position/pageKeys == t.pages.Len() {
		t.pages.Push(&page{epoch: t.epoch})
	}
	t.length++
	t.put(position, name, text, b)
	hash := hashName(name)
	t.index.shard(hash).add(hash, position)
	return position
}

// put sets the content at a position, and leaves its deadline and access record.
func (t *keyTable) put(position int, name, text []byte, b *box) {
	p, i := t.edit(position)
	keys := min(t.length-(position-i), pageKeys)
	switch {
	case b != nil:
		p.putBox(i, b)
	case len(name) > 0 && int(p.slots[i].nameBytes) == len(name) && len(text) <= int(p.slots[i].stringBytes):
		p.shorten(i, text)
	default:
		p.putPacked(i, name, text, keys)
	}
	if keys == pageKeys {
		p.trim()
	}
}

// remove drops a key and moves the last one into its place.
func (t *keyTable) remove(position int) {
	p, i := t.edit(position)
	hash := p.hash(i)
	t.index.shard(hash).remove(hash, position)
	p.vacate(i)
	if last := t.length - 1; position != last {
		from, j := t.edit(last)
		hash = from.hash(j)
		t.index.shard(hash).move(hash, last, position)
		text, _ := from.content(j)
		t.put(position, from.name(j), text, from.box(j))
		p.slots[i].deadline, p.slots[i].access = from.slots[j].deadline, from.slots[j].access
		from.vacate(j)
	}
	t.length--
	if t.pages.Len() > t.length/pageKeys+1 {
		t.pages.Pop()
	}
}

// newBox returns a box for content that nothing else holds.
func (t *keyTable) newBox(name, text []byte, collection Collection) *box {
	return &box{bytes.Clone(name), text, collection, hashName(name), t.epoch}
}

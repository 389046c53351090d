package stream

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream/listpack"
)

// A block is full at Redis's default stream-node-max-entries and stream-node-max-bytes,
// so that approximate trimming drops the same entries.
const (
	BlockEntries = 100
	blockBytes   = 4096
)

// An entry's flags.
const (
	flagDeleted     = 1
	flagSharedNames = 2
)

// block is a run of entries, of which at least one is live. It has the layout of a node
// in Redis's files, which is compact and needs no conversion. As listpack elements:
//
//	block: live deleted count name... 0 entry...
//	entry: flags millis sequence value... elements                 with flagSharedNames
//	entry: flags millis sequence count (name value)... elements    without
//
// The block's names are those of its first entry. An entry's ID is relative to the block's
// base, and its last element counts the others. A deleted entry stays, with flagDeleted.
type block struct {
	owner owner
	// run lacks live and deleted, whose sizes vary as they change.
	run           []byte
	live, deleted int
	elements      int // in run
	head          int // the offset of an entry that has no live one before it
	base          ID  // no greater than any live entry's
	last          ID  // of the entry at the end, which may be deleted
}

// Entry is a view of one entry, which lasts until entries are added or removed.
type Entry struct {
	ID ID
	// Fields counts the pairs of a name and a value.
	Fields int

	run   []byte
	flags int64
	// Offsets in run.
	start, content, end int
}

func (e *Entry) isLive() bool { return e.flags&flagDeleted == 0 }

// Items yields each field's name and then its value.
func (e *Entry) Items() iter.Seq[listpack.Item] {
	return func(yield func(listpack.Item) bool) {
		at, shared := e.content, listpack.Skip(e.run, 0, 1)
		for i := range 2 * e.Fields {
			var item listpack.Item
			if i%2 == 0 && e.flags&flagSharedNames != 0 {
				item, shared = listpack.Next(e.run, shared)
			} else {
				item, at = listpack.Next(e.run, at)
			}
			if !yield(item) {
				return
			}
		}
	}
}

// start makes an empty block fit for its first entry.
func (b *block) start(id ID, fields [][]byte) {
	b.run = listpack.AppendInt(b.run, int64(len(fields)/2))
	for i := 0; i < len(fields); i += 2 {
		b.run = listpack.AppendText(b.run, fields[i])
	}
	b.run = listpack.AppendInt(b.run, 0)
	b.base, b.head, b.elements = id, len(b.run), 2+len(fields)/2
}

// hasRoom reports whether an entry with so many bytes of names and values belongs in the block.
func (b *block) hasRoom(size int) bool {
	const counts = 4 // live and deleted, while both are small
	return b.live+b.deleted < BlockEntries && listpack.Framing+counts+len(b.run)+size < blockBytes
}

func (b *block) add(id ID, fields [][]byte) {
	flags, first, step, elements := int64(0), 0, 1, 4+len(fields)
	if b.hasNames(fields) {
		flags, first, step, elements = flagSharedNames, 1, 2, 3+len(fields)/2
	}
	run := listpack.AppendInt(b.run, flags)
	run = listpack.AppendInt(run, int64(id.Millis-b.base.Millis))
	run = listpack.AppendInt(run, int64(id.Sequence-b.base.Sequence))
	if flags == 0 {
		run = listpack.AppendInt(run, int64(len(fields)/2))
	}
	for i := first; i < len(fields); i += step {
		run = listpack.AppendText(run, fields[i])
	}
	b.run = listpack.AppendInt(run, int64(elements))
	b.live, b.elements, b.last = b.live+1, b.elements+elements+1, id
}

func (b *block) hasNames(fields [][]byte) bool {
	count, at := b.integer(0)
	if count != int64(len(fields)/2) {
		return false
	}
	for i := 0; i < len(fields); i += 2 {
		var name listpack.Item
		if name, at = listpack.Next(b.run, at); !name.Is(fields[i]) {
			return false
		}
	}
	return true
}

func (b *block) integer(at int) (n int64, next int) {
	item, next := listpack.Next(b.run, at)
	return item.Int, next
}

// decode points e at the entry that starts at an offset.
func (b *block) decode(e *Entry, start int) {
	flags, at := b.integer(start)
	millis, at := b.integer(at)
	sequence, at := b.integer(at)
	var fields, stored int64
	if flags&flagSharedNames != 0 {
		fields, _ = b.integer(0)
		stored = fields
	} else {
		fields, at = b.integer(at)
		stored = 2 * fields
	}
	e.ID, e.Fields = ID{b.base.Millis + uint64(millis), b.base.Sequence + uint64(sequence)}, int(fields)
	e.run, e.flags, e.start, e.content, e.end = b.run, flags, start, at, listpack.Skip(b.run, at, int(stored)+1)
}

// ascend visits the live entries of a span, and reports whether a later block may have more to visit.
func (b *block) ascend(span Span, visit func(Entry) bool) bool {
	if b.last.Before(span.First) {
		return true
	}
	var e Entry
	for at := b.head; at < len(b.run); at = e.end {
		if b.decode(&e, at); e.isLive() && !e.ID.Before(span.First) && (span.Last.Before(e.ID) || !visit(e)) {
			return false
		}
	}
	return true
}

// descend is ascend in reverse.
func (b *block) descend(span Span, visit func(Entry) bool) bool {
	var e Entry
	for at := len(b.run); at > b.head; at = e.start {
		at = listpack.SkipBack(b.run, at, 1)
		elements, _ := b.integer(at)
		b.decode(&e, listpack.SkipBack(b.run, at, int(elements)))
		if e.isLive() && !span.Last.Before(e.ID) && (e.ID.Before(span.First) || !visit(e)) {
			return false
		}
	}
	return true
}

// markDeleted relies on flags being so small that their element's first byte is their value.
func (b *block) markDeleted(e *Entry) {
	b.run[e.start] |= flagDeleted
	b.live, b.deleted = b.live-1, b.deleted+1
	if e.start == b.head {
		b.head = e.end
	}
}

func (b *block) memory() int64 { return blockOverhead + int64(cap(b.run)) }

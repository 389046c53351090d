// Package stream holds the stream type: entries in the order of their IDs, packed in
// blocks, and the consumer groups that read them. Nothing here locks.
package stream

import (
	"bytes"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
)

// The bytes that each thing takes beyond its text, on a 64-bit heap.
const (
	streamOverhead   = 280
	blockOverhead    = 150
	groupOverhead    = 340
	consumerOverhead = 240
	pendingOverhead  = 130
)

// owner marks the parts that one stream may change in place. It copies any other part first.
type owner uint64

var lastOwner atomic.Uint64

func newOwner() owner { return owner(lastOwner.Add(1)) }

// Stream is a sequence of entries, with its consumer groups.
type Stream struct {
	// LastID is what a new entry's ID must exceed. No live entry's is greater.
	LastID ID
	// MaxDeletedID is the greatest ID that Delete has removed.
	MaxDeletedID ID
	// Added counts the entries that the stream has ever had.
	Added int64

	owner  owner
	blocks ordered.Set[indexed]
	tail   *block // the last of blocks, or nil
	length int
	groups ordered.Map[*Group]
	memory int64
}

// indexed repeats a block's base, so that a search reads no blocks.
type indexed struct {
	base  ID
	block *block
}

// New returns an empty stream.
func New() *Stream {
	blocks := ordered.New(func(a, b indexed) bool { return a.base.Before(b.base) })
	return &Stream{owner: newOwner(), blocks: blocks, groups: ordered.NewMap[*Group](), memory: streamOverhead}
}

// Clone returns an independent copy in constant time. The two share their parts until
// they write to them. Other goroutines may be reading the receiver meanwhile.
func (s *Stream) Clone() *Stream {
	clone := *s
	s.owner, clone.owner = newOwner(), newOwner()
	clone.blocks, clone.groups = s.blocks.Clone(), s.groups.Clone()
	return &clone
}

// Len counts the entries.
func (s *Stream) Len() int { return s.length }

// BlockCount counts the blocks.
func (s *Stream) BlockCount() int { return s.blocks.Len() }

// Memory estimates the stream's bytes, in constant time.
func (s *Stream) Memory() int64 { return s.memory }

// MaxEntryBytes bounds the names and values of one entry, as in Redis.
const MaxEntryBytes = 1 << 30

// Size adds up the bytes of names and values.
func Size(fields [][]byte) (size int) {
	for _, text := range fields {
		size += len(text)
	}
	return size
}

// Add appends an entry whose ID is greater than LastID. Its fields are names and values in turn.
func (s *Stream) Add(id ID, fields [][]byte) {
	if size := Size(fields); s.tail == nil || !s.tail.hasRoom(size) {
		s.startBlock(id, fields, size)
	}
	b := s.edit(s.tail)
	s.memory -= b.memory()
	b.add(id, fields)
	s.memory += b.memory()
	s.LastID, s.Added, s.length = id, s.Added+1, s.length+1
}

// startBlock moves the full tail to memory of its own size, and gives its buffer to the
// new tail. So a growing stream leaves no garbage, which would double the heap.
func (s *Stream) startBlock(id ID, fields [][]byte, size int) {
	b := &block{owner: s.owner}
	if full := s.tail; full != nil && full.owner == s.owner && cap(full.run) <= 2*blockBytes && size < blockBytes {
		s.memory -= full.memory()
		b.run, full.run = full.run[:0], bytes.Clone(full.run)
		s.memory += full.memory()
	}
	const framing = 16 // enough for most entries, for the whole and for each text
	b.run = slices.Grow(b.run, size+framing*(1+len(fields)))
	b.start(id, fields)
	s.appendBlock(b)
}

func (s *Stream) appendBlock(b *block) {
	s.blocks.Load(indexed{b.base, b})
	s.tail, s.length, s.memory = b, s.length+b.live, s.memory+b.memory()
}

func (s *Stream) removeBlock(b *block) {
	s.blocks.Delete(indexed{base: b.base})
	s.length, s.memory = s.length-b.live, s.memory-b.memory()
	if b == s.tail {
		last, _ := s.blocks.Max()
		s.tail = last.block
	}
}

// edit returns the block, or a copy that has taken its place, for writing.
func (s *Stream) edit(b *block) *block {
	if b.owner == s.owner {
		return b
	}
	own := *b
	own.owner, own.run = s.owner, bytes.Clone(b.run)
	s.blocks.Set(indexed{b.base, &own})
	s.memory += own.memory() - b.memory()
	if b == s.tail {
		s.tail = &own
	}
	return &own
}

// blockFor returns the one block that could hold an ID, or nil.
func (s *Stream) blockFor(id ID) *block {
	i, _ := s.blocks.AtOrBefore(indexed{base: id})
	return i.block
}

// ascendBlocks visits the blocks from the first that could hold an ID or a greater one.
func (s *Stream) ascendBlocks(from ID, visit func(*block) bool) {
	i, found := s.blocks.AtOrBefore(indexed{base: from})
	if !found {
		i, found = s.blocks.Min()
	}
	for found && visit(i.block) {
		i, found = s.blocks.After(i)
	}
}

// descendBlocks visits the blocks from the last that could hold an ID or a lesser one.
func (s *Stream) descendBlocks(from ID, visit func(*block) bool) {
	i, found := s.blocks.AtOrBefore(indexed{base: from})
	for found && visit(i.block) {
		i, found = s.blocks.Before(i)
	}
}

// Range yields the entries of a span, in order or in reverse. None may be added or removed meanwhile.
func (s *Stream) Range(span Span, reverse bool) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if reverse {
			s.descendBlocks(span.Last, func(b *block) bool { return b.descend(span, yield) })
		} else {
			s.ascendBlocks(span.First, func(b *block) bool { return b.ascend(span, yield) })
		}
	}
}

// Count counts what Range yields, up to a limit. It decodes two blocks at most.
func (s *Stream) Count(span Span, reverse bool, limit int) (count int) {
	one := func(Entry) bool {
		count++
		return count < limit
	}
	visit := func(b *block) bool {
		switch {
		case !b.base.Before(span.First) && !span.Last.Before(b.last):
			count += b.live
			return count < limit
		case reverse:
			return b.descend(span, one)
		}
		return b.ascend(span, one)
	}
	if reverse {
		s.descendBlocks(span.Last, visit)
	} else {
		s.ascendBlocks(span.First, visit)
	}
	return min(count, limit)
}

// Find returns the entry with an ID.
func (s *Stream) Find(id ID) (Entry, bool) { return s.edge(Span{id, id}, false) }

// First returns the oldest entry. Without one, the ID is zero.
func (s *Stream) First() (Entry, bool) { return s.edge(Everything, false) }

// Last returns the newest entry. Without one, the ID is zero.
func (s *Stream) Last() (Entry, bool) { return s.edge(Everything, true) }

func (s *Stream) edge(span Span, reverse bool) (Entry, bool) {
	for e := range s.Range(span, reverse) {
		return e, true
	}
	return Entry{}, false
}

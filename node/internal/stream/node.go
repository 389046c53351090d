package stream

import (
	"bytes"
	"errors"
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream/listpack"
)

// Nodes yields each block as Redis's files hold it: a base ID and a listpack, which lasts until the next.
func (s *Stream) Nodes() iter.Seq2[ID, []byte] {
	return func(yield func(ID, []byte) bool) {
		var counts, pack []byte
		s.blocks.Scan(func(i indexed) bool {
			b := i.block
			counts = listpack.AppendInt(listpack.AppendInt(counts[:0], int64(b.live)), int64(b.deleted))
			pack = listpack.AppendHeader(pack[:0], len(counts)+len(b.run), 2+b.elements)
			pack = listpack.AppendEnd(append(append(pack, counts...), b.run...))
			return yield(b.base, pack)
		})
	}
}

var (
	errDamagedNode = errors.New("damaged stream node")
	errNodeOrder   = errors.New("the stream's entries are out of order")
)

// AddNode appends a copy of a node from a file, after checking all of it. It leaves the counters to the caller.
func (s *Stream) AddNode(base ID, pack []byte) error {
	run, elements, sound := listpack.Open(pack)
	if !sound {
		return errDamagedNode
	}
	c := checker{run: run, left: elements}
	b := &block{owner: s.owner, base: base, live: c.count(), deleted: c.count(), elements: elements - 2}
	start := c.at
	names := c.count()
	c.skip(names)
	c.expect(0)
	b.head = c.at - start
	live, deleted := 0, 0
	for c.left > 0 && !c.damaged {
		if c.entry(names)&flagDeleted == 0 {
			live++
		} else {
			deleted++
		}
	}
	if c.damaged || live != b.live || deleted != b.deleted {
		return errDamagedNode
	}
	if live == 0 {
		return nil // Redis can keep a node that it has trimmed to nothing
	}
	b.run = bytes.Clone(run[start:])
	return s.addInOrder(b)
}

// addInOrder allows a deleted entry to be greater than those after it, as XSETID can bring about.
func (s *Stream) addInOrder(b *block) error {
	e, _ := s.Last()
	previous := e.ID
	if !previous.Before(b.base) {
		return errNodeOrder
	}
	for at := b.head; at < len(b.run); at = e.end {
		b.decode(&e, at)
		if b.last = e.ID; e.isLive() && e.ID.Before(b.base) || !previous.Before(e.ID) {
			return errNodeOrder
		}
		if e.isLive() {
			previous = e.ID
		}
	}
	s.appendBlock(b)
	return nil
}

// checker walks sound elements that may not have a block's layout. Once it is damaged, it yields zeros.
type checker struct {
	run      []byte
	at, left int
	damaged  bool
}

func (c *checker) require(holds bool) bool {
	c.damaged = c.damaged || !holds
	return !c.damaged
}

func (c *checker) integer() int64 {
	if !c.require(c.left > 0) {
		return 0
	}
	item, next := listpack.Next(c.run, c.at)
	c.at, c.left = next, c.left-1
	c.require(item.Text == nil)
	return item.Int
}

// count reads a number of things that take at least one element each.
func (c *checker) count() int {
	if n := c.integer(); c.require(0 <= n && n <= int64(c.left)) {
		return int(n)
	}
	return 0
}

func (c *checker) expect(n int) { c.require(c.integer() == int64(n)) }

func (c *checker) skip(elements int) {
	if c.require(elements <= c.left) {
		c.at, c.left = listpack.Skip(c.run, c.at, elements), c.left-elements
	}
}

func (c *checker) entry(sharedNames int) (flags int64) {
	before := c.left
	c.require(c.run[c.at] <= flagDeleted|flagSharedNames)
	flags = c.integer()
	c.integer()
	c.integer()
	if flags&flagSharedNames != 0 {
		c.skip(sharedNames)
	} else {
		c.skip(2 * c.count())
	}
	c.expect(before - c.left)
	return flags
}

// Package multi holds the commands that a client has queued since MULTI.
package multi

import (
	"encoding/binary"
	"iter"
	"sync"
)

// Commands are packed into blocks, which never move: a large transaction is not
// copied as it grows, and a small one allocates nothing once a queue is pooled.
const (
	minBlock = 1 << 10
	maxBlock = 256 << 10
	// LastingBytes is the size above which an argument's memory is never reused.
	LastingBytes = 16 << 10
)

// CommandID is a command's number in the command table.
type CommandID uint16

// Queue is one transaction.
type Queue struct {
	// Refused says that a command was refused, so the transaction can never run.
	Refused bool
	// Flags is the union of the commands' flags, which the command table defines.
	Flags uint32
	// MayChange says that some command may change keys or publish.
	MayChange bool

	blocks   [][]byte // each command is its id, its number of arguments, and each one's length and bytes
	commands int
	bytes    int
	args     [][]byte // scratch
}

var pool = sync.Pool{New: func() any { return new(Queue) }}

// New returns an empty queue.
func New() *Queue { return pool.Get().(*Queue) }

// Release is the last call. A nil queue takes it too.
func (q *Queue) Release() {
	if q == nil || len(q.blocks) == 0 || cap(q.blocks[len(q.blocks)-1]) > LastingBytes || q.bytes > LastingBytes {
		return
	}
	clear(q.args[:cap(q.args)])
	largest := q.blocks[len(q.blocks)-1][:0]
	clear(q.blocks)
	*q = Queue{blocks: append(q.blocks[:0], largest), args: q.args[:0]}
	pool.Put(q)
}

// Len returns the number of commands.
func (q *Queue) Len() int { return q.commands }

// Bytes estimates the memory that the commands take. A nil queue takes none.
func (q *Queue) Bytes() int {
	if q == nil {
		return 0
	}
	return q.bytes
}

// Add copies a command to the end of the queue.
func (q *Queue) Add(id CommandID, args [][]byte) {
	if q.Refused {
		return
	}
	size := 16
	for _, arg := range args {
		size += 8 + len(arg)
	}
	last := len(q.blocks) - 1
	if last < 0 || cap(q.blocks[last])-len(q.blocks[last]) < size {
		// A command of some size gets a block of its own, so that little of any block is unused.
		capacity := min(max(minBlock, 2*q.bytes), maxBlock)
		if size > capacity/8 && size > minBlock {
			capacity = size + minBlock
		}
		q.blocks, last = append(q.blocks, make([]byte, 0, capacity)), last+1
	}
	block := binary.AppendUvarint(binary.AppendUvarint(q.blocks[last], uint64(id)), uint64(len(args)))
	for _, arg := range args {
		block = append(binary.AppendUvarint(block, uint64(len(arg))), arg...)
	}
	q.blocks[last], q.commands, q.bytes = block, q.commands+1, q.bytes+size
}

// All yields the commands in order. The list of arguments is reused for the next.
func (q *Queue) All() iter.Seq2[CommandID, [][]byte] {
	return func(yield func(CommandID, [][]byte) bool) {
		for _, block := range q.blocks {
			number := func() int {
				n, size := binary.Uvarint(block)
				block = block[size:]
				return int(n)
			}
			for len(block) > 0 {
				id := CommandID(number())
				q.args = q.args[:0]
				for range number() {
					size := number()
					q.args, block = append(q.args, block[:size:size]), block[size:]
				}
				if !yield(id, q.args) {
					return
				}
			}
		}
	}
}

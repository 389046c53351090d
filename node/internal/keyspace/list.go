package keyspace

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/chunked"
)

// End is one end of a list.
type End = chunked.End

// The ends.
const (
	Head = chunked.Head
	Tail = chunked.Tail
)

// List is a sequence of items. Those that it returns as bytes are for reading, until
// its next write. chunked.List describes the methods.
type List struct {
	memoryUse
	chunked.List
}

func (l *List) valueType() Type   { return TypeList }
func (l *List) fork() Collection  { return &List{l.memoryUse, l.Fork()} }
func (l *List) clone() Collection { return &List{List: l.Clone()} }

func (l *List) usage() *memoryUse {
	l.used = l.Bytes()
	return &l.memoryUse
}

// Elements yields the items from head to tail.
func (l *List) Elements() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for _, item := range l.From(Head) {
			if !yield(Element{Name: string(item)}) {
				return
			}
		}
	}
}

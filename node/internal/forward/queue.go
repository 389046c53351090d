package forward

// queue is first in, first out. It reuses its memory, and gives that up after a burst.
type queue[T any] struct {
	items []T
	head  int
}

// keptItems is the most room that an empty queue keeps.
const keptItems = 1024

func (q *queue[T]) len() int { return len(q.items) - q.head }

// all is valid until the next change.
func (q *queue[T]) all() []T { return q.items[q.head:] }

func (q *queue[T]) first() *T { return &q.items[q.head] }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		kept := copy(q.items, q.all())
		clear(q.items[kept:])
		q.items, q.head = q.items[:kept], 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() (item T) {
	item, q.items[q.head] = q.items[q.head], item
	if q.head++; q.len() == 0 {
		if q.items, q.head = q.items[:0], 0; cap(q.items) > keptItems {
			q.items = nil
		}
	}
	return item
}

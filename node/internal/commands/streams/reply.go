package streams

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

func replyID(c *command.Context, id stream.ID) {
	var text [stream.MaxIDText]byte
	c.Reply.Bulk(id.Append(text[:0]))
}

func replyIDs(c *command.Context, ids []stream.ID) {
	c.Reply.Array(len(ids))
	for _, id := range ids {
		replyID(c, id)
	}
}

func replyEntry(c *command.Context, entry *stream.Entry) {
	c.Reply.Array(2)
	replyID(c, entry.ID)
	c.Reply.Array(2 * entry.Fields)
	for item := range entry.Items() {
		if item.Text == nil {
			item.Text = c.Decimal(item.Int)
		}
		c.Reply.Bulk(item.Text)
	}
}

// replyRange gives an array of so many entries from one end of a span, which must have them.
func replyRange(c *command.Context, s *stream.Stream, span stream.Span, reverse bool, count int) {
	if c.Reply.Array(count); count == 0 {
		return
	}
	for entry := range s.Range(span, reverse) {
		replyEntry(c, &entry)
		if count--; count == 0 || c.Reply.Discarding() {
			return
		}
	}
}

// take yields the first n of a sequence.
func take[T any](n int, all iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		left := n
		all(func(item T) bool {
			left--
			return left >= 0 && yield(item) && left > 0
		})
	}
}

func lengthOf[T any](all iter.Seq[T]) (n int) {
	for range all {
		n++
	}
	return n
}

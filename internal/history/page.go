package history

import (
	"iter"
	"slices"
)

// Message is a kept message.
type Message struct {
	Channel string
	// Payload must not be changed: a large one is shared with the store and its other readers.
	Payload []byte

	after position // of a reader who has just had it
}

// Page is the result of a read. It may be used without the lock, for any length of time.
type Page struct {
	Messages []Message
	// Next is where to go on, after a gap too.
	Next Cursor
	// Gap means that messages after the cursor may be gone. There are no Messages then.
	Gap bool

	start Cursor
}

// Empty reports whether the page has neither messages nor a gap.
func (p *Page) Empty() bool { return len(p.Messages) == 0 && !p.Gap }

// Steps yields each message with the cursor that follows it, which is valid until the next.
func (p *Page) Steps() iter.Seq2[Message, Cursor] {
	return func(yield func(Message, Cursor) bool) {
		c := p.start
		c.positions = slices.Clone(c.positions)
		for n, m := range p.Messages {
			i, _ := c.search(m.after.boot)
			if c.positions[i] = m.after; n == len(p.Messages)-1 {
				c = p.Next
			}
			if !yield(m, c) {
				return
			}
		}
	}
}

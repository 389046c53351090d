package outbox

import "github.com/grapevine-pubsub/grapevine/internal/socket"

// Source gathers messages for several outboxes and adds them later.
type Source struct{ FlushPending func() }

// SetSource names what may hold messages for this client, or nil. The outbox has
// it flushed before anything that must follow them.
func (o *Outbox) SetSource(source *Source) { o.source = source }

func (o *Outbox) flushSource() {
	if o.source != nil {
		o.source.FlushPending()
	}
}

// Delivery describes consecutive messages for one subscription.
type Delivery struct {
	// Size is their bytes, and Largest those of the largest.
	Size, Largest int
	// Count is their number, and 0 for other pushes.
	Count uint64
	// Serial tells the last of them from every other message. It is the same for
	// each subscription that the message matches. Other pushes leave it 0.
	Serial uint64
}

// Messages returns the buffer to which the caller adds a delivery, or nil if the
// client takes no more.
func (o *Outbox) Messages(d Delivery) *socket.Buffer {
	s := o.set
	if o.touch(); o.finishing || !o.Reply.HasRoom() {
		return nil
	}
	if d.Serial != o.lastSerial {
		o.lastSerial, o.lastCopies = d.Serial, 0
	}
	o.lastCopies += int64(d.Largest)
	o.messages += d.Count
	o.stagedMessages += int64(d.Size)
	o.stagedLargest = max(o.stagedLargest, o.lastCopies)
	later := &s.afterReply
	if o == s.suspended {
		later = &s.afterSuspended
	} else if o != s.replying {
		return &o.Reply.Buffer
	}
	if later.Len() > s.bound.Each {
		return nil // EndReply overflows the stage with what there is
	}
	return later
}

// MessagesTaken counts the messages that it has been given, written or not.
func (o *Outbox) MessagesTaken() uint64 { return o.messages }

// Push adds a whole frame that is no message. It counts in full against the limit for messages.
func (o *Outbox) Push(frame []byte) {
	o.flushSource()
	if out := o.Messages(Delivery{Size: len(frame)}); out != nil {
		out.Append(frame)
	}
}

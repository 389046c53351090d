package outbox

import (
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// framing is the most that an encoder adds to its text, or takes for a number.
const framing = 40

// BeginReply starts a command's reply, which is discarded if muted. Messages
// for this client wait until EndReply.
func (o *Outbox) BeginReply(muted bool) {
	o.muted, o.office.replying = muted, o
	o.touch()
}

// SetMuted changes whether the rest of the reply is discarded, and returns what it was.
func (o *Outbox) SetMuted(muted bool) (was bool) {
	was, o.muted = o.muted, muted
	return was
}

// EndReply ends what BeginReply started.
func (o *Outbox) EndReply() {
	f := o.office
	o.muted, f.replying = false, nil
	if f.afterReply.Len() > 0 {
		o.replies().Take(&f.afterReply)
	}
}

// Overflowed reports whether the reply is being discarded, so that there is no
// point in producing more of it.
func (o *Outbox) Overflowed() bool { return o.muted || o.full() }

func (o *Outbox) full() bool { return o.discarding || o.stage.Len() > o.office.maxStage }

func (o *Outbox) replies() *socket.Buffer {
	if o.Overflowed() {
		return o.office.emptyTrash()
	}
	return &o.stage
}

func (f *Office) emptyTrash() *socket.Buffer {
	f.trash.Reset()
	return &f.trash
}

// Delivery describes consecutive messages for one subscription.
type Delivery struct {
	// Size is their bytes, and Largest those of the largest.
	Size, Largest int
	// Serial tells the last of them from every other message. It is the same for
	// each subscription that the message matches. Other pushes leave it 0.
	Serial uint64
}

// Messages returns the buffer to which the caller adds a delivery.
func (o *Outbox) Messages(d Delivery) *socket.Buffer {
	f := o.office
	o.touch()
	if o.full() || o.finishing {
		return f.emptyTrash()
	}
	if d.Serial != o.lastSerial {
		o.lastSerial, o.lastCopies = d.Serial, 0
	}
	o.lastCopies += int64(d.Largest)
	o.stagedMessages += int64(d.Size)
	o.stagedLargest = max(o.stagedLargest, o.lastCopies)
	if o != f.replying {
		return &o.stage
	}
	if f.afterReply.Len() > f.maxStage {
		return f.emptyTrash() // EndReply overflows the stage with what there is
	}
	return &f.afterReply
}

// Status adds a simple string.
func (o *Outbox) Status(text string) {
	b := o.replies()
	b.Keep(resp.AppendStatus(b.Room(framing+len(text)), text))
}

// OK adds the simple string OK.
func (o *Outbox) OK() { o.Status("OK") }

// Error adds an error, whose text starts with its code.
func (o *Outbox) Error(text string) {
	b := o.replies()
	b.Keep(resp.AppendError(b.Room(framing+len(text)), text))
}

// Int adds an integer.
func (o *Outbox) Int(n int64) {
	b := o.replies()
	b.Keep(resp.AppendInt(b.Room(framing), n))
}

// Double adds a floating-point number.
func (o *Outbox) Double(f float64) {
	b := o.replies()
	b.Keep(resp.AppendDouble(b.Room(framing), o.version, f))
}

// Bulk adds a string.
func (o *Outbox) Bulk(data []byte) {
	b := o.replies()
	b.Keep(resp.AppendBulk(b.Room(framing+len(data)), data))
}

// BulkString adds a string.
func (o *Outbox) BulkString(text string) {
	b := o.replies()
	b.Keep(resp.AppendBulkString(b.Room(framing+len(text)), text))
}

// Verbatim adds text meant for people.
func (o *Outbox) Verbatim(text string) {
	b := o.replies()
	b.Keep(resp.AppendVerbatim(b.Room(framing+len(text)), o.version, text))
}

// Null adds the absence of a string.
func (o *Outbox) Null() {
	b := o.replies()
	b.Keep(resp.AppendNull(b.Room(framing), o.version))
}

// NullArray adds the absence of an array.
func (o *Outbox) NullArray() {
	b := o.replies()
	b.Keep(resp.AppendNullArray(b.Room(framing), o.version))
}

// Array opens an array of n elements.
func (o *Outbox) Array(n int) {
	b := o.replies()
	b.Keep(resp.AppendArray(b.Room(framing), n))
}

// Map opens a map of so many keys, each followed by its value.
func (o *Outbox) Map(pairs int) { o.open(resp.AppendMap, pairs) }

// Set opens a set of n elements.
func (o *Outbox) Set(n int) { o.open(resp.AppendSet, n) }

// Push opens a push frame of n elements.
func (o *Outbox) Push(n int) { o.open(resp.AppendPush, n) }

func (o *Outbox) open(header func([]byte, resp.Version, int) []byte, n int) {
	b := o.replies()
	b.Keep(header(b.Room(framing), o.version, n))
}

// Package reply encodes the replies of commands into a buffer, within a bound.
package reply

import (
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	// framing is the most that an encoder adds to its text, or takes for a number.
	framing = 40
	// smallOutput is what a writer may always hold, however much memory others take.
	smallOutput = 64 << 10
)

// Bound is where writers stop growing.
type Bound struct {
	// Each is the most that one writer holds.
	Each int
	// Together is the most that Account holds before large writers stop.
	Together int64
	Account  socket.Account
}

// Writer takes replies. Every method copies what it is given, and an aggregate
// is followed by its elements.
type Writer struct {
	Buffer socket.Buffer

	bound     *Bound // nil for none
	version   resp.Version
	muted     bool
	silent    bool // muted for good
	full      bool
	errors    uint32
	lastError string
	lastInt   int64 // of those that were discarded
}

// NewWriter returns a writer of RESP2. The bound may be nil.
func NewWriter(bound *Bound) Writer {
	w := Writer{bound: bound, version: resp.RESP2}
	if bound != nil {
		w.Buffer.Account = &bound.Account
	}
	return w
}

// Version returns the protocol that is written.
func (w *Writer) Version() resp.Version { return w.version }

// SetVersion changes the protocol from the next byte on.
func (w *Writer) SetVersion(v resp.Version) { w.version = v }

// Muted reports whether replies are being discarded on request.
func (w *Writer) Muted() bool { return w.muted }

// SetMuted changes whether replies are discarded, and returns what it was.
func (w *Writer) SetMuted(muted bool) (was bool) {
	was, w.muted = w.muted, muted || w.silent
	return was
}

// Silence discards all replies from here on, for a client that does not speak RESP.
// TakeError and DiscardedInt tell how its commands went.
func (w *Writer) Silence() { w.muted, w.silent = true, true }

// DiscardedInt returns the last integer that was discarded.
func (w *Writer) DiscardedInt() int64 { return w.lastInt }

// HasRoom reports whether the buffer may grow. Once it may not, the writer is
// Stopped for good, since its content has a hole.
func (w *Writer) HasRoom() bool {
	if n, b := w.Buffer.Len(), w.bound; b != nil && (n > b.Each || n > smallOutput && b.Account.Bytes() > b.Together) {
		w.full = true
	}
	return !w.full
}

// Stop discards all that is written from here on.
func (w *Writer) Stop() { w.full = true }

// Stopped reports whether Stop was called, or the writer was refused room.
func (w *Writer) Stopped() bool { return w.full }

// Discarding reports whether replies go nowhere, so that a command may leave a long one unfinished.
func (w *Writer) Discarding() bool { return w.muted || !w.HasRoom() }

// TakeError returns the last error since it was last called, even a discarded one, or "".
func (w *Writer) TakeError() (text string) {
	text, w.lastError = w.lastError, ""
	return text
}

// LastError is TakeError that leaves the error in place.
func (w *Writer) LastError() string { return w.lastError }

// Errors returns a number that changes with each error, even a discarded one.
func (w *Writer) Errors() uint32 { return w.errors }

// SetErrors puts that number back.
func (w *Writer) SetErrors(errors uint32) { w.errors = errors }

// Status adds a simple string.
func (w *Writer) Status(text string) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendStatus(b.Room(framing+len(text)), text))
	}
}

// OK adds the simple string OK.
func (w *Writer) OK() { w.Status("OK") }

// Error adds an error, whose text starts with its code and may quote a client's bytes.
func (w *Writer) Error(text string) {
	w.lastError = text
	w.errors++
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendError(b.Room(framing+len(text)), text))
	}
}

// Int adds an integer.
func (w *Writer) Int(n int64) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendInt(b.Room(framing), n))
	} else {
		w.lastInt = n
	}
}

// Count adds an integer.
func (w *Writer) Count(n int) { w.Int(int64(n)) }

// Flag adds the integer 1 or 0.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Double adds a floating-point number.
func (w *Writer) Double(f float64) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendDouble(b.Room(framing), w.version, f))
	}
}

// Bulk adds a string.
func (w *Writer) Bulk(data []byte) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendBulk(b.Room(framing+len(data)), data))
	}
}

// BulkString adds a string.
func (w *Writer) BulkString(text string) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendBulkString(b.Room(framing+len(text)), text))
	}
}

// Strings adds an array of strings.
func (w *Writer) Strings(texts []string) {
	w.Array(len(texts))
	for _, text := range texts {
		w.BulkString(text)
	}
}

// Verbatim adds text meant for people.
func (w *Writer) Verbatim(text string) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendVerbatim(b.Room(framing+len(text)), w.version, text))
	}
}

// Encoded adds a reply that is in the writer's protocol already.
func (w *Writer) Encoded(reply string) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(append(b.Room(len(reply)), reply...))
	}
}

// EncodedBytes is Encoded for bytes.
func (w *Writer) EncodedBytes(reply []byte) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(append(b.Room(len(reply)), reply...))
	}
}

// Null adds the absence of a string.
func (w *Writer) Null() {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendNull(b.Room(framing), w.version))
	}
}

// NullArray adds the absence of an array.
func (w *Writer) NullArray() {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendNullArray(b.Room(framing), w.version))
	}
}

// Array opens an array of n elements.
func (w *Writer) Array(n int) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(resp.AppendArray(b.Room(framing), n))
	}
}

// Map opens a map of so many keys, each followed by its value.
func (w *Writer) Map(pairs int) { w.open(resp.AppendMap, pairs) }

// Set opens a set of n elements.
func (w *Writer) Set(n int) { w.open(resp.AppendSet, n) }

// Push opens a push frame of n elements.
func (w *Writer) Push(n int) { w.open(resp.AppendPush, n) }

func (w *Writer) open(header func([]byte, resp.Version, int) []byte, n int) {
	if b := &w.Buffer; !w.Discarding() {
		b.Keep(header(b.Room(framing), w.version, n))
	}
}

// TextField adds a key of a map and its value.
func (w *Writer) TextField(name, value string) {
	w.BulkString(name)
	w.BulkString(value)
}

// IntField adds a key of a map and its value.
func (w *Writer) IntField(name string, value int64) {
	w.BulkString(name)
	w.Int(value)
}

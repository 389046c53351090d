// Package jsonpush encodes what browsers are sent, as WebSocket frames or as Server-Sent
// Events, and hands one encoding to all who get the same thing.
package jsonpush

import (
	"encoding/binary"
	"math"
)

// Style is the form in which a browser takes its output.
type Style uint8

// The styles. The zero value is that of a client that speaks RESP.
const (
	NotJSON Style = iota
	// WebSocket is a text frame for each push.
	WebSocket
	// Events is Server-Sent Events, with the cursor as the id of a kept message.
	Events
	// EventsWithoutIDs is Events for a user who may not resume.
	EventsWithoutIDs
	// MergedEvents is Events in which a message comes once, without a pattern, however many names match it.
	MergedEvents
	styles // their number
)

// MaxFraming is the most that AppendEvent adds to a name and a body.
const MaxFraming = len("event: \ndata: \n\n")

// AppendEvent adds a push that is no message. The body is one line of JSON. Only an event stream shows the name.
func AppendEvent(dst []byte, style Style, name string, body []byte) []byte {
	if style == WebSocket {
		return append(appendTextHeader(dst, len(body)), body...)
	}
	dst = append(append(append(dst, "event: "...), name...), "\ndata: "...)
	return append(append(dst, body...), "\n\n"...)
}

// appendTextHeader starts a whole, unmasked text frame. The library writes a header only to an io.Writer, and allocates for it.
func appendTextHeader(dst []byte, size int) []byte {
	const finalText, next16Bits, next64Bits = 0x81, 126, 127
	switch {
	case size < next16Bits:
		return append(dst, finalText, byte(size))
	case size <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, finalText, next16Bits), uint16(size))
	}
	return binary.BigEndian.AppendUint64(append(dst, finalText, next64Bits), uint64(size))
}

// Package jsonpush encodes what browsers are sent, as WebSocket frames or as Server-Sent
// Events, and hands one encoding to all who get the same thing.
package jsonpush

import (
	"encoding/binary"
	"math"

	"github.com/gobwas/ws"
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
	// Styles is their number.
	Styles
)

// MaxFraming is the most that AppendEvent adds to a name and a body.
const MaxFraming = len("event: \ndata: \n\n")

// AppendEvent adds a push that is no message. The body is one line of JSON. Only an event stream shows the name.
func AppendEvent(dst []byte, style Style, name string, body []byte) []byte {
	if style == WebSocket {
		return AppendFrame(dst, ws.OpText, body)
	}
	dst = append(append(append(dst, "event: "...), name...), "\ndata: "...)
	return append(append(dst, body...), "\n\n"...)
}

// AppendID gives the next event of an event stream a cursor as its id, unless that is empty or the style has none.
func AppendID(dst []byte, style Style, cursor []byte) []byte {
	if len(cursor) == 0 || style != Events && style != MergedEvents {
		return dst
	}
	return append(append(append(dst, "id: "...), cursor...), '\n')
}

// AppendFrame adds a whole WebSocket frame.
func AppendFrame(dst []byte, op ws.OpCode, body []byte) []byte {
	return append(appendHeader(dst, op, final, len(body)), body...)
}

// The bit of a frame's header that ends a message.
const final, notFinal byte = 0x80, 0

// appendHeader starts an unmasked frame. The library writes a header only to an io.Writer, and allocates for it.
func appendHeader(dst []byte, op ws.OpCode, finalBit byte, size int) []byte {
	const next16Bits, next64Bits = 126, 127
	switch dst = append(dst, finalBit|byte(op)); {
	case size < next16Bits:
		return append(dst, byte(size))
	case size <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, next16Bits), uint16(size))
	}
	return binary.BigEndian.AppendUint64(append(dst, next64Bits), uint64(size))
}

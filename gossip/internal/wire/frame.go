// Package wire encodes and decodes what crosses a link after its handshake.
// docs/link-protocol.md describes the exchange.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Type is a frame's first byte. The next three are the length of its body;
// all fixed-size numbers are little-endian.
type Type uint8

// Each comment gives the body. Named numbers take 8 bytes each.
const (
	// TypeInterest has one Interest: part of the opening table, or a change to it.
	TypeInterest Type = iota + 1
	// TypeReady ends the table: resumes (0 or 1), position, age in nanoseconds.
	// It asks for the records after position if it resumes, and otherwise for those
	// younger than age, which is the sender's uptime, or 0 if it wants nothing yet.
	TypeReady
	// TypeSkip sets the receiver's position: seq, lost (0, 1 or LostUnconfirmed).
	TypeSkip
	// TypePart has a leading piece of a record that is too large for one frame.
	TypePart
	// TypeRecord has seq, then a record's messages or the last piece of them.
	TypeRecord
	// TypeMark advances the position and asks for an ack: seq, interest version, clock.
	TypeMark
	// TypeAck reports progress: seq, interest version, bytes received, a mark's clock or 0.
	TypeAck
	// TypePace ends a step of a replay. It has no body.
	TypePace
	// TypeResume answers paces: how many. With none it is a keepalive.
	TypeResume
	// TypeGoodbye says that the sender has left: its last seq.
	TypeGoodbye
	// TypePaths has a JSON object: the path of each of the sender's links, by boot.
	TypePaths
	// TypeFacts has a JSON object: all that the sender says about itself, by name.
	TypeFacts
	// TypePresence has one Presence: part of the opening table, or a change to it.
	TypePresence
)

// LostUnconfirmed in a TypeSkip tells of messages that the sender never got to publish.
const LostUnconfirmed = 2

// numbers is how many numbers open the body of each type.
var numbers = [...]int{TypeReady: 3, TypeSkip: 2, TypeRecord: 1, TypeMark: 3, TypeAck: 4, TypeResume: 1, TypeGoodbye: 1, TypePresence: 0}

const (
	headerSize = 4
	// Overhead is the most that a frame adds to its data.
	Overhead = headerSize + 4*8
	// MaxData is the most data in one frame.
	MaxData = 128 << 10
	// MaxRecord bounds a record that is put together from parts.
	MaxRecord = 1<<31 - 1
)

// ErrMalformed is the cause of every decoding error.
var ErrMalformed = errors.New("malformed link data")

// Frame is a decoded frame. Data aliases the decoder's input.
type Frame struct {
	Type    Type
	Numbers [4]uint64
	Data    []byte
}

// AppendFrame appends a frame of the given data and as many numbers as its type has.
func AppendFrame(dst []byte, t Type, data []byte, values ...uint64) []byte {
	return append(AppendFrameStart(dst, t, len(data), values...), data...)
}

// AppendRecord is AppendFrame for a TypeRecord, and is small enough to be inlined.
func AppendRecord(dst []byte, seq uint64, data []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(appendHeader(dst, TypeRecord, 8+len(data)), seq), data...)
}

// AppendFrameStart appends all of a frame but its data, which the caller appends next.
func AppendFrameStart(dst []byte, t Type, dataSize int, values ...uint64) []byte {
	dst = appendHeader(dst, t, 8*len(values)+dataSize)
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, v)
	}
	return dst
}

func appendHeader(dst []byte, t Type, size int) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(t)|uint32(size)<<8)
}

// Decode reads the frame at the start of src and returns its size, or 0 if it
// has not arrived whole. A bad header is refused before its body arrives.
func (f *Frame) Decode(src []byte) (int, error) {
	if len(src) < headerSize {
		return 0, nil
	}
	header := binary.LittleEndian.Uint32(src)
	t, size := Type(header), int(header>>8)
	if t < TypeInterest || t > TypePresence {
		return 0, fmt.Errorf("%w: unknown frame type %d", ErrMalformed, t)
	}
	if end := headerSize + size; t == TypeRecord && size > 8 && size <= 8+MaxData && end <= len(src) { // nearly all are
		f.Type, f.Numbers[0], f.Data = t, binary.LittleEndian.Uint64(src[headerSize:]), src[headerSize+8:end]
		return end, nil
	}
	n := numbers[t]
	hasData := t == TypeRecord || t == TypePart || t == TypeInterest || t == TypePaths || t == TypeFacts || t == TypePresence
	if data := size - 8*n; data < 0 || data > MaxData || hasData != (data > 0) {
		return 0, fmt.Errorf("%w: a frame of type %d cannot have %d bytes", ErrMalformed, t, size)
	}
	if len(src) < headerSize+size {
		return 0, nil
	}
	body := src[headerSize : headerSize+size]
	for i := range n {
		f.Numbers[i] = binary.LittleEndian.Uint64(body[8*i:])
	}
	f.Type, f.Data = t, body[8*n:]
	return headerSize + size, nil
}

// Flag is a truth value as one of a frame's numbers.
func Flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

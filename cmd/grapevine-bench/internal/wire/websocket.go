package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gobwas/ws"
)

const (
	finalBit, maskBit      = 0x80, 0x80
	next16Bits, next64Bits = 126, 127
)

// appendFrame appends a client's frame. The library writes a header only to an io.Writer, and allocates for it.
func appendFrame(out []byte, op ws.OpCode, body []byte) []byte {
	out = append(out, finalBit|byte(op))
	switch size := len(body); {
	case size < next16Bits:
		out = append(out, maskBit|byte(size))
	case size <= math.MaxUint16:
		out = binary.BigEndian.AppendUint16(append(out, maskBit|next16Bits), uint16(size))
	default:
		out = binary.BigEndian.AppendUint64(append(out, maskBit|next64Bits), uint64(size))
	}
	var mask [4]byte
	binary.LittleEndian.PutUint32(mask[:], rand.Uint32())
	out = append(append(out, mask[:]...), body...)
	ws.Cipher(out[len(out)-len(body):], mask, 0)
	return out
}

// appendTextFrames puts as many lines in each frame as fit the limit, and at least one.
func appendTextFrames(out, lines []byte, limit int) []byte {
	for len(lines) > 0 {
		end := bytes.LastIndexByte(lines[:min(limit, len(lines))], '\n')
		if end < 0 {
			end = bytes.IndexByte(lines, '\n')
		}
		out, lines = appendFrame(out, ws.OpText, lines[:end]), lines[end+1:]
	}
	return out
}

// Unframer turns a server's WebSocket frames into their text, with a newline
// after each message. It passes a frame on as it arrives, whatever its size.
type Unframer struct {
	// Frames and Bytes count the frames of text that have begun, with their headers.
	Frames, Bytes int

	// held is the start of a header or of a control frame.
	held []byte
	// left is what has yet to come of a frame, and final whether that ends a message.
	left  int
	final bool
}

// Reserved returns how many bytes the next Unframe needs free before the new ones.
func (u *Unframer) Reserved() int {
	// The newline after a frame takes the place of its header, which may have been in an earlier read.
	return 1 + len(u.held)
}

// Unframe moves the text of the frames in buffer[Reserved():] to the front of
// buffer, and returns its length and the frame, if any, that is owed to the server.
func (u *Unframer) Unframe(buffer []byte) (size int, pong []byte, err error) {
	rest := buffer[1:]
	copy(rest, u.held)
	for len(rest) > 0 {
		if u.left == 0 {
			headSize, bodySize := frameSizes(rest)
			op := ws.OpCode(rest[0] & 0x0f)
			if headSize == 0 || op.IsControl() && len(rest)-headSize < bodySize {
				break
			}
			if op.IsControl() {
				switch body := rest[headSize : headSize+bodySize]; op {
				case ws.OpPing:
					pong = appendFrame(nil, ws.OpPong, body)
				case ws.OpClose:
					code, reason := ws.ParseCloseFrameData(body)
					return size, nil, fmt.Errorf("the server closed the WebSocket with code %d %q", code, reason)
				}
				rest = rest[headSize+bodySize:]
				continue
			}
			u.Frames++
			u.Bytes += headSize + bodySize
			u.left, u.final, rest = bodySize, rest[0]&finalBit != 0, rest[headSize:]
		}
		n := copy(buffer[size:], rest[:min(u.left, len(rest))])
		size, u.left, rest = size+n, u.left-n, rest[n:]
		if u.left == 0 && u.final {
			buffer[size] = '\n'
			size++
		}
	}
	u.held = append(u.held[:0], rest...)
	return size, pong, nil
}

// frameSizes reads the header at the front of data. It returns zeros if that is not whole.
func frameSizes(data []byte) (head, body int) {
	switch {
	case len(data) < 2:
	case data[1] < next16Bits:
		return 2, int(data[1])
	case data[1] == next16Bits && len(data) >= 4:
		return 4, int(binary.BigEndian.Uint16(data[2:]))
	case data[1] >= next64Bits && len(data) >= 10:
		return 10, int(min(binary.BigEndian.Uint64(data[2:]), math.MaxInt32))
	}
	return 0, 0
}

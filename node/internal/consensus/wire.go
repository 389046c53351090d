package consensus

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"time"
)

// A stream carries frames one way: length (4), CRC-32C (4), data. The first is a greeting: version (1), kind of
// stream (1), the dialler's name. Each later one is a Message. On a snapshot's stream there is one, and then the
// snapshot. The other way go single bytes, which say "still here" or "snapshot taken".
const (
	wireVersion     = 1
	frameHeaderSize = 8
	maxGreeting     = 2 + maxName
	maxFrame        = 1<<31 - 1
	// ioStep is the most that is read or written before the deadline is renewed, or memory is set aside unseen.
	ioStep = 1 << 20
)

type streamKind byte

const (
	streamUrgent   streamKind = 'u' // heartbeats, votes, answers and notes
	streamBulk     streamKind = 'b' // entries
	streamSnapshot streamKind = 's'
)

// route is one of the streams to or from a node.
type route struct {
	name string
	kind streamKind
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendFrame(out []byte, fill func([]byte) []byte) []byte {
	start := len(out)
	out = fill(append(out, make([]byte, frameHeaderSize)...))
	data := out[start+frameHeaderSize:]
	binary.LittleEndian.PutUint32(out[start:], uint32(len(data)))
	binary.LittleEndian.PutUint32(out[start+4:], crc32.Checksum(data, castagnoli))
	return out
}

func appendGreeting(out []byte, from route) []byte {
	return appendFrame(out, func(out []byte) []byte { return append(append(out, wireVersion, byte(from.kind)), from.name...) })
}

// errProtocol marks a stream that is not just broken off.
var errProtocol = errors.New("the stream does not follow this release's protocol")

type frameReader struct {
	*bufio.Reader
	buffer []byte
}

// next returns a frame's data, which is good until the next call.
func (r *frameReader) next(limit int) ([]byte, error) {
	header, err := r.Peek(frameHeaderSize)
	if err != nil {
		return nil, err
	}
	size, sum := int64(binary.LittleEndian.Uint32(header)), binary.LittleEndian.Uint32(header[4:])
	if size > int64(limit) {
		return nil, fmt.Errorf("%w: a frame has %d bytes", errProtocol, size)
	}
	_, _ = r.Discard(frameHeaderSize)
	data := r.buffer[:0]
	for len(data) < int(size) {
		step := min(int(size)-len(data), max(ioStep, 15*len(data)))
		data = slices.Grow(data, step)[:len(data)+step]
		if _, err := io.ReadFull(r, data[len(data)-step:]); err != nil {
			return nil, err
		}
	}
	if cap(data) <= 2*ioStep {
		r.buffer = data
	}
	if crc32.Checksum(data, castagnoli) != sum {
		return nil, fmt.Errorf("%w: a checksum is wrong", errProtocol)
	}
	return data, nil
}

func (r *frameReader) greeting() (route, error) {
	data, err := r.next(maxGreeting)
	if err != nil {
		return route{}, err
	}
	if len(data) < 3 || data[0] != wireVersion || !slices.Contains([]streamKind{streamUrgent, streamBulk, streamSnapshot}, streamKind(data[1])) {
		return route{}, fmt.Errorf("%w: its greeting is %q", errProtocol, data)
	}
	return route{string(data[2:]), streamKind(data[1])}, nil
}

func (r *frameReader) message() (Message, error) {
	data, err := r.next(maxFrame)
	if err != nil {
		return Message{}, err
	}
	message, err := ParseMessage(data)
	if err != nil {
		return Message{}, fmt.Errorf("%w: %w", errProtocol, err)
	}
	return message, nil
}

// hasFrame reports whether a whole frame can be read without waiting.
func (r *frameReader) hasFrame() bool {
	if r.Buffered() < frameHeaderSize {
		return false
	}
	header, _ := r.Peek(frameHeaderSize)
	return int64(binary.LittleEndian.Uint32(header)) <= int64(r.Buffered()-frameHeaderSize)
}

// patientConn fails a read or write that makes no progress for between half its patience and all of it.
type patientConn struct {
	net.Conn
	patience        time.Duration
	readAt, wroteAt time.Time // when the deadlines were last renewed
}

func (c *patientConn) Read(into []byte) (int, error) {
	if time.Since(c.readAt) > c.patience/2 {
		c.readAt = time.Now()
		_ = c.SetReadDeadline(c.readAt.Add(c.patience))
	}
	return c.Conn.Read(into)
}

func (c *patientConn) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if time.Since(c.wroteAt) > c.patience/2 {
			c.wroteAt = time.Now()
			_ = c.SetWriteDeadline(c.wroteAt.Add(c.patience))
		}
		var n int
		n, err = c.Conn.Write(data[written:min(len(data), written+ioStep)])
		written += n
	}
	return written, err
}

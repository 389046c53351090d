package socket

import (
	"bufio"
	"io"
	"slices"
)

// encodeStep is all that a connection holds of the encoding of an unencoded chunk.
const encodeStep = 32 << 10

// Encoder writes data in the form that the other side expects.
type Encoder func(to io.Writer, data []byte) error

// NewUnencodedChunk is NewChunk for data whose encoding would take too long, or too much memory, to make
// beforehand. Each connection's writer encodes it as it goes. The data is not copied, and must never change.
func NewUnencodedChunk(data []byte, account *Account, encode Encoder) *Chunk {
	c := &Chunk{bytes: slices.Clip(data), encode: encode}
	c.hold(account)
	return c
}

func (s segment) unencoded() bool { return s.chunk.encode != nil }

func (s segment) writeTo(w io.Writer) error {
	if s.unencoded() {
		return s.chunk.encode(w, s.data)
	}
	_, err := w.Write(s.data)
	return err
}

// Drain writes and empties the buffer, and calls written with the size of each piece that it is done with.
func (b *Buffer) Drain(to io.Writer, written func(bytes int)) error {
	var all pendingWrite
	all.load(b)
	return all.drain(to, written)
}

func (w *pendingWrite) drain(to io.Writer, written func(bytes int)) error {
	defer func() { written(w.abandon()) }()
	for !w.done() {
		s := w.rest()[0]
		if err := s.writeTo(to); err != nil {
			return err
		}
		w.drop(len(s.data))
		written(len(s.data))
	}
	return nil
}

// writeEncoding writes all of a pending write that has an unencoded chunk, as a series of ordinary ones.
func (c *Conn) writeEncoding() error {
	all := c.out.current
	c.out.current = pendingWrite{}
	out := bufio.NewWriterSize(stepWriter{c}, encodeStep)
	// The last byte stays pending until the end, or the output would seem to have been written.
	c.pending.Add(1)
	err := all.drain(out, c.lowerPending)
	if err == nil {
		err = out.Flush()
	}
	c.lowerPending(1)
	return err
}

// stepWriter is a connection as its current writer sees it.
type stepWriter struct{ conn *Conn }

func (w stepWriter) Write(data []byte) (int, error) {
	for step := range slices.Chunk(data, encodeStep) {
		var b Buffer
		b.Append(step)
		w.conn.pending.Add(int64(len(step)))
		w.conn.out.current.load(&b)
		if err := w.conn.writeCurrent(true); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

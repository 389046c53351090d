package store

import (
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// A snapshot has one encoding on disk and on the network:
//
//	header: magic (8), version (4), checksum (4)
//	chunks: length (4), checksum of all data so far (4), data
//
// An empty chunk ends it.
const (
	snapshotMagic      = "GRAPESNP"
	snapshotHeaderSize = 16
	chunkHeaderSize    = 8
	maxChunk           = 128 << 10
	firstSum           = 1 // with 0, a run of zeros would pass for an empty snapshot
)

// Encode writes what fill writes to out, as a snapshot.
func Encode(out io.Writer, fill func(io.Writer) error) error {
	if _, err := out.Write(appendChecksum(little.AppendUint32([]byte(snapshotMagic), Version))); err != nil {
		return err
	}
	e := &encoder{out: out, sum: firstSum, chunk: make([]byte, chunkHeaderSize, 512)}
	if err := fill(e); err != nil {
		return err
	}
	if len(e.chunk) > chunkHeaderSize {
		e.flush()
	}
	e.flush()
	return e.err
}

type encoder struct {
	out   io.Writer
	chunk []byte
	sum   uint32
	err   error
}

func (e *encoder) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) && e.err == nil {
		n := min(len(data)-written, chunkHeaderSize+maxChunk-len(e.chunk))
		e.chunk = append(e.chunk, data[written:written+n]...)
		written += n
		if len(e.chunk) == chunkHeaderSize+maxChunk {
			e.flush()
		}
	}
	return written, e.err
}

func (e *encoder) flush() {
	if e.err != nil {
		return
	}
	data := e.chunk[chunkHeaderSize:]
	e.sum = crc32.Update(e.sum, castagnoli, data)
	little.PutUint32(e.chunk, uint32(len(data)))
	little.PutUint32(e.chunk[4:], e.sum)
	_, e.err = e.out.Write(e.chunk)
	e.chunk = e.chunk[:chunkHeaderSize]
}

// Decoder reads what Encode wrote, and no further. It yields only checked bytes, and io.EOF only at the true end.
type Decoder struct {
	in      io.Reader
	started bool
	chunk   []byte
	unread  []byte
	sum     uint32
	err     error
}

// NewDecoder returns a Decoder of in.
func NewDecoder(in io.Reader) *Decoder { return &Decoder{in: in, sum: firstSum} }

func (d *Decoder) Read(into []byte) (int, error) {
	if len(d.unread) == 0 && d.err == nil {
		d.err = d.next()
	}
	if d.err != nil {
		return 0, d.err
	}
	n := copy(into, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// Err is why the input could not be read or was refused, if so.
func (d *Decoder) Err() error {
	if errors.Is(d.err, io.EOF) {
		return nil
	}
	return d.err
}

var errSnapshotChecksum = errors.New("a checksum of the snapshot is wrong")

func (d *Decoder) next() error {
	if !d.started {
		d.started = true
		if err := d.fill(snapshotHeaderSize); err != nil {
			return err
		}
		if string(d.chunk[:8]) != snapshotMagic || !endsInChecksum(d.chunk) {
			return errSnapshotChecksum
		}
		if version := little.Uint32(d.chunk[8:]); version != Version {
			return versionError(version)
		}
	}
	if err := d.fill(chunkHeaderSize); err != nil {
		return err
	}
	size, want := little.Uint32(d.chunk), little.Uint32(d.chunk[4:])
	if size > maxChunk {
		return errSnapshotChecksum
	}
	if err := d.fill(int(size)); err != nil {
		return err
	}
	if d.sum = crc32.Update(d.sum, castagnoli, d.chunk); d.sum != want {
		return errSnapshotChecksum
	}
	if d.unread = d.chunk; size == 0 {
		return io.EOF
	}
	return nil
}

func (d *Decoder) fill(size int) error {
	d.chunk = slices.Grow(d.chunk[:0], size)[:size]
	_, err := io.ReadFull(d.in, d.chunk)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

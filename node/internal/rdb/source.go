package rdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

const readChunk = 64 << 10

var errTruncated = errors.New("the file ends in the middle of a record")

// source reads the primitives of the format. It keeps its first error, after
// which it yields zeros, so callers check once per record and per loop turn.
type source struct {
	in      *bufio.Reader
	offset  int64
	sum     uint64
	scratch []byte
	err     error
	// allowance is nil for a file, which is trusted not to exhaust memory.
	allowance *allowance
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// take returns the next n bytes, which live until the next read. The buffer
// grows as they arrive, so that a damaged length costs nothing.
func (s *source) take(n uint64) []byte {
	s.scratch = s.scratch[:0]
	for n > 0 && s.err == nil {
		have, step := len(s.scratch), int(min(n, readChunk))
		s.scratch = slices.Grow(s.scratch, step)[:have+step]
		_, s.err = io.ReadFull(s.in, s.scratch[have:])
		n -= uint64(step)
	}
	if errors.Is(s.err, io.EOF) || errors.Is(s.err, io.ErrUnexpectedEOF) {
		s.err = errTruncated
	}
	if s.err != nil {
		return nil
	}
	s.offset += int64(len(s.scratch))
	if s.allowance == nil { // a payload's sum is checked before it is read
		s.sum = checksum(s.sum, s.scratch)
	}
	return s.scratch
}

// fixed returns a field of n bytes, at most 8, padded with zeros.
func (s *source) fixed(n uint64) (field [8]byte) {
	copy(field[:], s.take(n))
	return field
}

func (s *source) byte() byte { return s.fixed(1)[0] }

func (s *source) uint64() uint64 {
	field := s.fixed(8)
	return binary.LittleEndian.Uint64(field[:])
}

func (s *source) length() uint64 { return s.lengthFrom(s.byte()) }

func (s *source) lengthFrom(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first-length14)<<8 | uint64(s.byte())
	case first == length32:
		field := s.fixed(4)
		return uint64(binary.BigEndian.Uint32(field[:]))
	case first == length64:
		field := s.fixed(8)
		return binary.BigEndian.Uint64(field[:])
	}
	s.fail(fmt.Errorf("unknown length encoding 0x%02x", first))
	return 0
}

// blob returns the next string's bytes, which live until the next read.
func (s *source) blob() []byte {
	switch first := s.byte(); {
	case first >= specialString && first <= stringInt32:
		n := signed(s.take(1 << (first - specialString)))
		return strconv.AppendInt(s.scratch[:0], n, 10)
	case first == stringLZF:
		packed, size := s.length(), s.length()
		if !s.admitString(size) {
			return nil
		}
		data, err := expandLZF(s.take(packed), size)
		s.fail(err)
		return data
	default:
		data := s.take(s.lengthFrom(first))
		s.admitString(uint64(len(data)))
		return data
	}
}

func (s *source) text() string { return string(s.blob()) }

// signed decodes a little-endian two's complement integer of up to 8 bytes.
func signed(field []byte) int64 {
	var wide [8]byte
	copy(wide[8-len(field):], field)
	return int64(binary.LittleEndian.Uint64(wide[:])) >> (64 - 8*len(field))
}

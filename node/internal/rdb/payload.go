package rdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

// A payload is what DUMP gives and RESTORE takes: the layout and the value of one
// key, two bytes of version, and a checksum.
const (
	checksumSize = 8
	footerSize   = 2 + checksumSize
)

// The errors of ReadPayload that are not damage to the value, besides *Unsupported.
var (
	ErrFooter   = errors.New("wrong version or checksum")
	ErrTooLarge = errors.New("the value expands past its limit")
)

const (
	// elementCost is about the bytes that an element takes beyond its text.
	elementCost = 64
	// stringsPerValue is the memory that a payload may expand to, in largest strings.
	stringsPerValue = 8
)

// allowance bounds the memory that a payload takes. Compression and packing would
// let each of its bytes claim thousands.
type allowance struct{ eachString, left uint64 }

func (s *source) admit(size uint64) bool {
	if a := s.allowance; a != nil && size > a.left {
		s.fail(ErrTooLarge)
	} else if a != nil {
		a.left -= size
	}
	return s.err == nil
}

func (s *source) admitString(size uint64) bool {
	if s.allowance != nil && size > s.allowance.eachString {
		s.fail(ErrTooLarge)
	}
	return s.admit(size)
}

// WritePayload returns the payload of the one key that write writes.
func WritePayload(write func(*Writer)) []byte {
	var payload bytes.Buffer
	w := &Writer{out: &payload, keyless: true}
	write(w)
	w.buffer = binary.LittleEndian.AppendUint16(w.buffer, version)
	w.flush()
	return binary.LittleEndian.AppendUint64(payload.Bytes(), w.sum)
}

// ReadPayload returns an entry without a key. No string in it may be longer than maxString.
func ReadPayload(payload []byte, maxString int64) (Entry, error) {
	if len(payload) < footerSize {
		return Entry{}, ErrFooter
	}
	summed, sum := payload[:len(payload)-checksumSize], payload[len(payload)-checksumSize:]
	r := reader{version: uint64(binary.LittleEndian.Uint16(payload[len(payload)-footerSize:]))}
	if r.version > newestVersion && r.version != valkeyVersion || binary.LittleEndian.Uint64(sum) != checksum(0, summed) {
		return Entry{}, ErrFooter
	}
	r.in = bufio.NewReaderSize(bytes.NewReader(payload[:len(payload)-footerSize]), min(len(payload), readChunk))
	r.allowance = &allowance{eachString: uint64(maxString), left: min(uint64(maxString), math.MaxUint64/stringsPerValue) * stringsPerValue}
	r.value(r.byte())
	return r.entry, r.err
}

package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// All numbers of fixed size are little-endian, and all checksums CRC-32C.
//
//	segment header: magic (8), version (4), salt (4), number (8), end of the previous segment (8), zero (4), checksum (4)
//	frame:          length (8), checksum of the records (4), checksum of salt, offset and those 12 bytes (4),
//	                records, zeros up to a multiple of 8
//	synced:         segment (8), offset (8), checksum (4)
//
// Salt and offset keep a user's value, or a stray copy of a frame, from passing for a frame.
const (
	segmentMagic      = "GRAPELOG"
	segmentHeaderSize = 40
	frameHeaderSize   = 16
	frameAlignment    = 8

	segmentPrefix  = "log-"
	snapshotPrefix = "snapshot-"
	newSegmentName = "log.new"
	syncedName     = "synced"
)

var (
	little     = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func appendChecksum(data []byte) []byte { return little.AppendUint32(data, checksum(data)) }

func endsInChecksum(data []byte) bool {
	body := len(data) - 4
	return body >= 0 && checksum(data[:body]) == little.Uint32(data[body:])
}

func fileName(prefix string, number uint64) string { return fmt.Sprintf("%s%016x", prefix, number) }

func fileNumber(prefix, name string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimPrefix(name, prefix), 16, 64)
	return number, err == nil && name == fileName(prefix, number)
}

// segment describes one file of the log.
type segment struct {
	number      uint64
	salt        uint32
	previousEnd int64
	end         int64  // of its last frame
	highest     uint64 // the highest index among its entries that still count
}

// forget notes that no entry in segments counts any more.
func forget(segments []segment) {
	for i := range segments {
		segments[i].highest = 0
	}
}

func (s *segment) name() string { return fileName(segmentPrefix, s.number) }

func (s *segment) header() []byte {
	out := little.AppendUint32([]byte(segmentMagic), Version)
	out = little.AppendUint32(out, s.salt)
	out = little.AppendUint64(out, s.number)
	out = little.AppendUint64(out, uint64(s.previousEnd))
	return appendChecksum(little.AppendUint32(out, 0))
}

func parseHeader(data []byte) (segment, error) {
	if len(data) < segmentHeaderSize || string(data[:8]) != segmentMagic || !endsInChecksum(data[:segmentHeaderSize]) {
		return segment{}, errors.New("its header is wrong")
	}
	if version := little.Uint32(data[8:]); version != Version {
		return segment{}, versionError(version)
	}
	return segment{
		salt: little.Uint32(data[12:]), number: little.Uint64(data[16:]),
		previousEnd: int64(little.Uint64(data[24:])), end: segmentHeaderSize,
	}, nil
}

func (s *segment) headerChecksum(header []byte, offset int64) uint32 {
	return crc32.Update(s.salt^uint32(offset), castagnoli, header[:12])
}

// appendFrame encodes records for the place s.end.
func (s *segment) appendFrame(out []byte, records []record) []byte {
	start, size := len(out), 1<<10 // an estimate, which spares a large entry a second copy
	for i := range records {
		for _, entry := range records[i].entries {
			size += len(entry.GetData()) + 32
		}
	}
	out = append(slices.Grow(out, size), make([]byte, frameHeaderSize)...)
	for i := range records {
		out = records[i].appendTo(out)
	}
	header, body := out[start:], out[start+frameHeaderSize:]
	little.PutUint64(header, uint64(len(body)))
	little.PutUint32(header[8:], checksum(body))
	little.PutUint32(header[12:], s.headerChecksum(header, s.end))
	return append(out, make([]byte, padding(len(body)))...)
}

func padding(size int) int { return -size & (frameAlignment - 1) }

// frameAt returns the records of the frame at offset, or nil if no whole frame is there.
func (s *segment) frameAt(data []byte, offset int64) []byte {
	if offset+frameHeaderSize > int64(len(data)) {
		return nil
	}
	header, rest := data[offset:], data[offset+frameHeaderSize:]
	size := little.Uint64(header)
	if size == 0 || size > uint64(len(rest)) || little.Uint32(header[12:]) != s.headerChecksum(header, offset) ||
		little.Uint32(header[8:]) != checksum(rest[:size]) {
		return nil
	}
	return rest[:size]
}

// position is a place in the log.
type position struct {
	segment uint64
	offset  int64
}

func (p position) encode() []byte {
	return appendChecksum(little.AppendUint64(little.AppendUint64(nil, p.segment), uint64(p.offset)))
}

// parsePosition gives the start of the log for what it cannot read, since the file is written without a sync.
func parsePosition(data []byte) position {
	if len(data) != 20 || !endsInChecksum(data) {
		return position{}
	}
	return position{little.Uint64(data), int64(little.Uint64(data[8:]))}
}

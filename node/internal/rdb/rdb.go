// Package rdb reads and writes Redis's snapshot format, for strings, lists,
// sets, hashes, sorted sets and streams.
package rdb

import (
	"fmt"
	"hash/crc64"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// Magic starts the files of Redis, and of Valkey up to 8. Decimal digits of the
// version fill the rest of the header.
const Magic = "REDIS"

const (
	valkeyMagic = "VALKEY"
	headerSize  = 9

	version              = 10 // Redis 7.0's, which is written
	newestVersion        = 12 // Redis 7.4's
	valkeyVersion        = 80 // Valkey 9's: version 11 with a layout of its own for field deadlines
	firstChecksumVersion = 5
)

// Type is the type of a key's value.
type Type uint8

// The types.
const (
	String Type = iota
	List
	Set
	Hash
	SortedSet
	Stream
)

// Key is what every entry has besides its value.
type Key struct {
	DB   int
	Name string
	// Deadline is when the key expires, in Unix milliseconds, or 0 for never.
	Deadline int64
}

// Element is one element of a collection of any type.
type Element struct {
	// Name is a list's item, a member of a set or sorted set, or a hash's field.
	Name string
	// Value is a hash field's value.
	Value string
	// Score is a sorted set member's score. It is never NaN.
	Score float64
}

// Entry is a key with its value.
type Entry struct {
	Key  Key
	Type Type
	// Value is the value of a String.
	Value []byte
	// Stream is the value of a Stream.
	Stream *stream.Stream
	// Elements holds any other value, and is then not empty.
	Elements []Element
}

// Void reports whether the value is an empty collection, which no key may hold.
func (e *Entry) Void() bool { return e.Type != String && e.Type != Stream && len(e.Elements) == 0 }

// Error is a fault in a file, or the failure to read or restore a part of it.
type Error struct {
	// Offset is where the record at fault starts.
	Offset int64
	Cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Cause) }

func (e *Error) Unwrap() error { return e.Cause }

// The first byte of a record is the layout of a key's value, or an opcode.
const (
	layoutString            = 0
	layoutList              = 1
	layoutSet               = 2
	layoutSortedSetText     = 3
	layoutHash              = 4
	layoutSortedSet         = 5
	layoutEarlyModule       = 6
	layoutModule            = 7
	layoutZipmap            = 9
	layoutListZiplist       = 10
	layoutIntset            = 11
	layoutSortedSetZiplist  = 12
	layoutHashZiplist       = 13
	layoutQuicklistZiplist  = 14
	layoutEarlyStream       = 15
	layoutHashListpack      = 16
	layoutSortedSetListpack = 17
	layoutQuicklist         = 18
	layoutStream            = 19
	layoutActiveStream      = 21

	layoutSetListpack = 20

	// Hashes with deadlines on fields. The early ones are of Redis 7.4's release candidates.
	layoutEarlyTimedHash         = 22
	layoutValkeyTimedHash        = 22
	layoutEarlyTimedHashListpack = 23
	layoutTimedHash              = 24
	layoutTimedHashListpack      = 25

	opSlotImport    = 243
	opSlotSizes     = 244
	opFunction      = 245
	opEarlyFunction = 246
	opModuleAux     = 247
	opIdle          = 248
	opFrequency     = 249
	opAux           = 250
	opResize        = 251
	opDeadlineMilli = 252
	opDeadline      = 253
	opSelect        = 254
	opEnd           = 255
)

// The first byte of a length says how long the length is. From specialString
// on, it stands in for the length of a string that is not stored as it is.
const (
	length14      = 0x40
	length32      = 0x80
	length64      = 0x81
	specialString = 0xc0
	stringInt32   = 0xc2
	stringLZF     = 0xc3
)

var jonesTable = crc64.MakeTable(0x95ac9329ac4bc9b5)

// checksum extends Redis's CRC-64, which lacks the inversions that Go's makes
// on the way in and out.
func checksum(sum uint64, data []byte) uint64 {
	return ^crc64.Update(^sum, jonesTable, data)
}

package rdb

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Read passes each key of a file to restore, expired ones too, and returns the
// file's size. It takes nothing from in past the checksum. Any error is an *Error.
//
// An entry's strings may be kept, but its slices are reused. Damage may show
// only at the checksum, so after an error all that was restored is suspect.
func Read(in *bufio.Reader, restore func(Entry) error) (size int64, err error) {
	return ReadSkipping(in, restore, nil)
}

// ReadSkipping is Read, except that it passes over unsupported content unless skip is nil.
func ReadSkipping(in *bufio.Reader, restore func(Entry) error, skip *Skip) (size int64, err error) {
	r := reader{source: source{in: in}, restore: restore, skip: skip}
	r.header()
	var start int64
	for r.err == nil && !r.ended {
		start = r.offset
		r.record()
	}
	if r.err != nil {
		return 0, &Error{Offset: start, Cause: r.err}
	}
	return r.offset, nil
}

type reader struct {
	source
	restore func(Entry) error
	skip    *Skip
	version uint64
	entry   Entry // the next one, as far as it is known
	ended   bool
}

// Begins reports whether the input starts like a snapshot. It consumes nothing.
func Begins(in *bufio.Reader) bool {
	start, _ := in.Peek(headerSize)
	return bytes.HasPrefix(start, []byte(Magic)) || bytes.HasPrefix(start, []byte(valkeyMagic))
}

func (r *reader) header() {
	const wayOver = "copy the keys from a running server with commands such as SET and HSET"
	header := string(r.take(headerSize))
	digits, ofRedis := strings.CutPrefix(header, Magic)
	valkeyDigits, ofValkey := strings.CutPrefix(header, valkeyMagic)
	if ofValkey {
		digits = valkeyDigits
	}
	var err error
	r.version, err = strconv.ParseUint(digits, 10, 16)
	switch {
	case !ofRedis && !ofValkey || err != nil || r.version == 0:
		r.fail(errors.New("not an RDB file"))
	case ofValkey && r.version != valkeyVersion:
		r.fail(fmt.Errorf("version %d of Valkey's format is not supported, only %d, from Valkey 9; %s", r.version, valkeyVersion, wayOver))
	case ofRedis && r.version > newestVersion:
		r.fail(fmt.Errorf("RDB version %d is not supported; the newest is %d, from Redis 7.4; %s", r.version, newestVersion, wayOver))
	}
}

func (r *reader) record() {
	switch first := r.byte(); first {
	case opSelect:
		db := r.length()
		if db > math.MaxInt32 {
			r.fail(fmt.Errorf("database %d is out of range", db))
		}
		r.entry.Key.DB = int(db)
	case opDeadlineMilli:
		r.setDeadline(signed(r.take(8)))
	case opDeadline:
		r.setDeadline(signed(r.take(4)) * 1000)
	case opAux:
		r.blob()
		r.blob()
	case opResize:
		r.length()
		r.length()
	case opIdle:
		r.length()
	case opFrequency:
		r.byte()
	case opSlotSizes:
		r.length()
		r.length()
		r.length()
	case opSlotImport:
		r.fail(errors.New("the file was saved in the middle of a slot migration; save it again once that has ended"))
	case opFunction:
		r.function()
	case opEarlyFunction:
		r.fail(errors.New("the functions of Redis 7.0's release candidates cannot be read"))
	case opModuleAux:
		r.moduleState()
	case opEnd:
		r.end()
	default:
		r.key(first)
	}
}

// setDeadline keeps a time at or before the epoch from reading as "never".
func (r *reader) setDeadline(at int64) { r.entry.Key.Deadline = max(at, 1) }

func (r *reader) key(layout byte) {
	name := r.text()
	named := r.err == nil
	r.entry.Key.Name = name
	r.value(layout)
	// Old servers could write empty collections, which Redis skips too.
	if r.err == nil && !r.entry.Void() {
		r.err = r.restore(r.entry)
	}
	if r.err != nil && named {
		r.err = fmt.Errorf("key %.100q: %w", name, r.err)
	}
	r.entry = Entry{Key: Key{DB: r.entry.Key.DB}, Elements: r.entry.Elements[:0]}
}

func (r *reader) end() {
	r.ended = true
	if r.version < firstChecksumVersion {
		return
	}
	computed := r.sum
	// Zero is what "rdbchecksum no" writes.
	if stored := r.uint64(); stored != 0 && stored != computed {
		r.fail(fmt.Errorf("wrong checksum: the file says %016x, its content gives %016x", stored, computed))
	}
}

package forward

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("malformed data")

// fields reads numbers, which are uvarints, and byte strings, which follow their length. After a fault it gives
// zeros, so that a caller checks once, with end.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) number() uint64 {
	value, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.fail()
		return 0
	}
	f.rest = f.rest[size:]
	return value
}

func (f *fields) bytes() []byte {
	size := f.number()
	if size > uint64(len(f.rest)) {
		f.fail()
		return nil
	}
	value := f.rest[:size:size]
	f.rest = f.rest[size:]
	return value
}

func (f *fields) name() string {
	name := f.bytes()
	if len(name) > maxName {
		f.fail()
		return ""
	}
	return string(name)
}

// tail takes all that is left.
func (f *fields) tail() []byte {
	value := f.rest
	f.rest = nil
	return value
}

// numbers takes all that is left, as numbers.
func (f *fields) numbers() (values []uint64) {
	for f.more() {
		values = append(values, f.number())
	}
	return values
}

func (f *fields) more() bool { return len(f.rest) > 0 }

func (f *fields) fail() { f.rest, f.bad = nil, true }

// end reports a fault, or bytes that are left over.
func (f *fields) end() error {
	if f.bad || f.more() {
		return errMalformed
	}
	return nil
}

func appendNumbers(to []byte, values ...uint64) []byte {
	for _, value := range values {
		to = binary.AppendUvarint(to, value)
	}
	return to
}

func appendBytes[T string | []byte](to []byte, value T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(value))), value...)
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

package stream

import (
	"math"
	"strconv"
)

// ID names an entry, and orders it among the others.
type ID struct{ Millis, Sequence uint64 }

// MaxID is the greatest ID. The least is the zero ID, which no entry has.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// MaxIDText is the size of the longest ID as text.
const MaxIDText = 41

// Before reports whether id is less than other.
func (id ID) Before(other ID) bool {
	return id.Millis < other.Millis || id.Millis == other.Millis && id.Sequence < other.Sequence
}

// IsZero reports whether id is 0-0.
func (id ID) IsZero() bool { return id == ID{} }

// Next returns the ID after this one, which must not be MaxID.
func (id ID) Next() ID {
	if id.Sequence++; id.Sequence == 0 {
		id.Millis++
	}
	return id
}

// Previous returns the ID before this one, which must not be zero.
func (id ID) Previous() ID {
	if id.Sequence--; id.Sequence == math.MaxUint64 {
		id.Millis--
	}
	return id
}

// Append appends the ID as text.
func (id ID) Append(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, id.Millis, 10), '-'), id.Sequence, 10)
}

// Span is the IDs from First to Last, both included.
type Span struct{ First, Last ID }

// Everything is the span of all IDs.
var Everything = Span{Last: MaxID}

// After returns the span of the IDs that are greater than id.
func After(id ID) Span {
	if id == MaxID {
		return Span{First: MaxID}
	}
	return Span{id.Next(), MaxID}
}

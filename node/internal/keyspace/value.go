package keyspace

// Type is the type of a value.
type Type uint8

// The types.
const (
	TypeString Type = iota
	TypeList
	TypeSet
	TypeSortedSet
	TypeHash
	TypeStream
)

// String returns the name that TYPE gives.
func (t Type) String() string {
	return [...]string{"string", "list", "set", "zset", "hash", "stream"}[t]
}

// The bytes that each thing takes beyond its text, on a 64-bit heap.
// BenchmarkSnapshotPause shows how close they come.
const (
	keyOverhead        = 32
	boxOverhead        = 80
	deadlineOverhead   = 32
	collectionOverhead = 160
	setOverhead        = 84
	hashOverhead       = 100
	sortedSetOverhead  = 140
)

// Value is what a key holds. It is valid until that key is written.
type Value struct {
	bytes      []byte
	collection Collection // nil for a string
	deadline   int64
}

// Type returns the value's type.
func (v *Value) Type() Type { return typeOf(v.collection) }

func typeOf(collection Collection) Type {
	if collection == nil {
		return TypeString
	}
	return collection.valueType()
}

// Bytes returns a string's content, for reading.
func (v *Value) Bytes() []byte { return v.bytes }

// Collection returns any other content, for reading, and nil for a string.
func (v *Value) Collection() Collection { return v.collection }

// Deadline returns the last Unix millisecond in which the key lives, or NoDeadline.
func (v *Value) Deadline() int64 { return v.deadline }

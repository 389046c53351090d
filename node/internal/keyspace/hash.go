package keyspace

import (
	"iter"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/packed"
)

const (
	// compactHash is the size up to which Redis scans a hash in one call.
	compactHash = 512
	// Removing a field keeps the others in order of insertion, which hashes their
	// names again, only up to these sizes. They cover Redis's compact encoding.
	orderedFields    = 128
	orderedNameBytes = 64 << 10
)

// Hash maps fields to values.
type Hash struct {
	memoryUse
	small packed.Pairs
	large *dense.Table[string] // nil until the fields have outgrown small
}

func (h *Hash) valueType() Type  { return TypeHash }
func (h *Hash) fork() Collection { return &Hash{h.memoryUse, h.small, forkTable(h.large)} }

func (h *Hash) clone() Collection {
	return &Hash{memoryUse{used: h.used}, h.small, cloneTable(h.large)}
}

// Len counts the fields.
func (h *Hash) Len() int {
	if h.large == nil {
		return h.small.Len()
	}
	return h.large.Len()
}

// Elements yields the fields with their values.
func (h *Hash) Elements() iter.Seq[Element] {
	if h.large == nil {
		return eachPair(h.small, pairElement)
	}
	return each(h.large, fieldElement)
}

// At returns the field at a position below Len. Positions change on removal.
func (h *Hash) At(i int) Element {
	if h.large == nil {
		return pairElement(h.small.At(i))
	}
	return fieldElement(h.large.At(i))
}

// Get returns a field's value.
func (h *Hash) Get(field []byte) (string, bool) {
	if h.large == nil {
		pair, found := h.small.Find(field)
		return pair.Value, found
	}
	if i, found := h.large.Find(field); found {
		return h.large.At(i).Value, true
	}
	return "", false
}

// Set writes a field and reports whether it is new.
func (h *Hash) Set(field, value []byte) bool {
	if h.large == nil {
		switch old, found := h.small.Find(field); {
		case found && h.small.FitsInstead(old, field, value):
			h.pack(&h.small, h.small.Replace(old, field, value))
			return false
		case !found && h.small.Fits(field, value):
			h.pack(&h.small, h.small.Append(field, value))
			return true
		}
		h.large = new(dense.Table[string])
		for pair := range h.unpack(&h.small) {
			h.Set([]byte(pair.Name), []byte(pair.Value))
		}
	}
	i, found := h.large.Find(field)
	if !found {
		i = h.large.Add(string(field), "")
		h.used += hashOverhead + int64(len(field))
	}
	stored := h.large.Edit(i)
	h.used += int64(len(value) - len(*stored))
	*stored = string(value)
	return !found
}

// Remove drops a field and reports whether it was there.
func (h *Hash) Remove(field []byte) bool {
	if h.large == nil {
		return h.removePair(&h.small, field)
	}
	i, found := h.large.Find(field)
	if !found {
		return false
	}
	h.used -= hashOverhead + int64(len(field)+len(h.large.At(i).Value))
	if h.keepsOrder() {
		h.large.RemoveInOrder(i)
	} else {
		h.large.Remove(i)
	}
	return true
}

func (h *Hash) keepsOrder() bool {
	if h.Len() > orderedFields {
		return false
	}
	nameBytes := 0
	for entry := range h.large.All() {
		nameBytes += len(entry.Name)
	}
	return nameBytes <= orderedNameBytes
}

// Scan returns about count elements and the next cursor.
func (h *Hash) Scan(cursor uint64, count int64) ([]Element, uint64) {
	if h.Len() <= compactHash {
		return slices.Collect(h.Elements()), 0
	}
	return scan(h.large, cursor, count, fieldElement)
}

func fieldElement(entry *dense.Entry[string]) Element {
	return Element{Name: entry.Name, Value: entry.Value}
}

package keyspace

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/dense"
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
	fields dense.Table[string]
}

func (h *Hash) valueType() Type  { return TypeHash }
func (h *Hash) fork() Collection { return &Hash{h.memoryUse, h.fields.Fork()} }

// Len counts the fields.
func (h *Hash) Len() int { return h.fields.Len() }

// Elements yields the fields with their values.
func (h *Hash) Elements() iter.Seq[Element] { return each(&h.fields, fieldElement) }

// Get returns a field's value.
func (h *Hash) Get(field []byte) (string, bool) {
	if i, found := h.fields.Find(field); found {
		return h.fields.At(i).Value, true
	}
	return "", false
}

// Set writes a field and reports whether it is new.
func (h *Hash) Set(field, value []byte) bool {
	i, found := h.fields.Find(field)
	if !found {
		i = h.fields.Add(string(field), "")
		h.used += hashOverhead + int64(len(field))
	}
	stored := h.fields.Edit(i)
	h.used += int64(len(value) - len(*stored))
	*stored = string(value)
	return !found
}

// Remove drops a field and reports whether it was there.
func (h *Hash) Remove(field []byte) bool {
	i, found := h.fields.Find(field)
	if !found {
		return false
	}
	h.used -= hashOverhead + int64(len(field)+len(h.fields.At(i).Value))
	if h.keepsOrder() {
		h.fields.RemoveInOrder(i)
	} else {
		h.fields.Remove(i)
	}
	return true
}

func (h *Hash) keepsOrder() bool {
	if h.Len() > orderedFields {
		return false
	}
	nameBytes := 0
	for entry := range h.fields.All() {
		nameBytes += len(entry.Name)
	}
	return nameBytes <= orderedNameBytes
}

// Scan returns about count elements and the next cursor.
func (h *Hash) Scan(cursor uint64, count int64) ([]Element, uint64) {
	if h.Len() <= compactHash {
		cursor, count = 0, compactHash
	}
	return scan(&h.fields, cursor, count, fieldElement)
}

func fieldElement(entry *dense.Entry[string]) Element {
	return Element{Name: entry.Name, Value: entry.Value}
}

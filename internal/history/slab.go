package history

import (
	"slices"
	"sync"
)

// Payloads are packed into recycled slabs, so that a full store makes no
// garbage; those over maxPacked have memory of their own.
const (
	slabBytes = 32 << 10
	maxPacked = slabBytes / 8
)

var slabPool = sync.Pool{New: func() any { return &slab{bytes: make([]byte, 0, slabBytes)} }}

type slab struct {
	bytes   []byte
	entries int  // that lie in it
	dead    int  // bytes of those that no longer do
	full    bool // it is no longer being filled
}

// slabs is the payload memory of one log.
type slabs struct {
	// Those being filled. What has outlived its neighbours once is likely to
	// again, so it is kept apart from new messages.
	arrivals, survivors *slab
	dead                int // bytes, in the full ones
}

// pack copies an entry's payload to one of the slabs that are being filled.
func (all *slabs) pack(e *entry, filling **slab) {
	s := *filling
	if s != nil && slabBytes-len(s.bytes) < len(e.payload) {
		all.dead += s.dead
		s.full, s = true, nil
	}
	if s == nil {
		s = slabPool.Get().(*slab)
		*filling = s
	}
	start := len(s.bytes)
	s.bytes, s.entries = append(s.bytes, e.payload...), s.entries+1
	e.payload, e.slab = slices.Clip(s.bytes[start:]), s
}

// release gives up a payload's place in a slab, which may be nil.
func (all *slabs) release(s *slab, size int) {
	if s == nil {
		return
	}
	if s.dead += size; s.full {
		all.dead += size
	}
	if s.entries--; s.entries > 0 {
		return
	}
	switch s {
	case all.arrivals:
		all.arrivals = nil
	case all.survivors:
		all.survivors = nil
	default:
		all.dead -= s.dead
	}
	*s = slab{bytes: s.bytes[:0]}
	slabPool.Put(s)
}

// repack moves an entry's payload out of a slab that wastes memory.
func (all *slabs) repack(e *entry) {
	if old := e.slab; old != nil && old.full && old.dead > slabBytes/16 {
		all.pack(e, &all.survivors)
		all.release(old, len(e.payload))
	}
}

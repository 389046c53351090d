package history

import (
	"bytes"
	"iter"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
)

const (
	blockEntries = 128
	// entryOverhead is what a message costs beyond its payload.
	entryOverhead = 72 + 8
)

var blockPool = sync.Pool{New: func() any { return new(block) }}

// entry is one kept message. Once it is removed it has no channel and no payload,
// and its numbers stay for searches until its block is compacted.
type entry struct {
	ordinal uint64
	seq     uint64
	index   uint32 // among the kept messages of its record
	shared  bool   // its record has had other kept messages
	at      millis // when it arrived
	channel *channel
	payload []byte
	slab    *slab // nil if payload has memory of its own, which never changes
}

func (e *entry) size() int64 { return int64(entryOverhead + cap(e.payload)) }

// dropped reports whether the entry only waits to be freed. No reader may get it.
func (e *entry) dropped() bool { return e.seq <= e.channel.lost.Seq }

// stablePayload returns the payload in memory that outlasts the entry. A large one is not copied.
func (e *entry) stablePayload() []byte {
	if e.slab == nil {
		return slices.Clip(e.payload)
	}
	return slices.Clone(e.payload)
}

// copyWork is the work of copying the entry to a page or a log.
func (e *entry) copyWork() int { return len(e.channel.name) + min(len(e.payload), maxPacked) }

// passing returns the position of a reader who has just had the entry.
func (e *entry) passing() position { return position{seq: e.seq - 1, partial: e.index + 1} }

// block is a stretch of a log. At least one of its entries has not been removed.
type block struct {
	first, used, live int // those before first have all been removed
	entries           [blockEntries]entry
}

type blockRef struct {
	from uint64 // the ordinal in its first slot
	*block
}

// messageLog is one origin's messages in order, indexed by channel, and what is known of
// those that were dropped. Each channel loses its oldest first, so the log has holes.
// Entries are addressed by ordinals below end; a pointer to one lasts until the next eviction.
type messageLog struct {
	blocks   []blockRef
	recent   int // the block of the last search
	end      uint64
	messages int
	channels ordered.Map[*channel]
	bytes    int64 // of the messages and channels

	head uint64 // the last record that had a message here, kept or dropped
	last struct {
		seq   uint64
		count uint32
		at    millis
	}

	slabs     slabs
	compactAt uint64 // the ordinal from which a compaction goes on; 0 if none is under way

	lost      loss // of all channels together
	emptied   emptiedChannels
	forgotten forgotten
	adopted   stamp       // when a fetched log entered the store, and so its losses did
	successor *messageLog // is being built to replace it, and must learn of its losses
	replaced  bool
}

func newMessageLog() *messageLog { return &messageLog{channels: ordered.NewMap[*channel]()} }

func (l *messageLog) len() int { return l.messages }

func (l *messageLog) size() int64 { return l.bytes + l.forgotten.size() }

// oldest returns the first entry of a log that is not empty.
func (l *messageLog) oldest() *entry { return &l.blocks[0].entries[l.blocks[0].first] }

// blockOf returns the last block that starts at or before an ordinal, or else the first.
func (l *messageLog) blockOf(ordinal uint64) int {
	i := l.recent
	if i >= len(l.blocks) || l.blocks[i].from > ordinal || i+1 < len(l.blocks) && l.blocks[i+1].from <= ordinal {
		l.recent = max(sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].from > ordinal })-1, 0)
	}
	return l.recent
}

// seek returns the first entry from an ordinal on, or nil.
func (l *messageLog) seek(ordinal uint64) *entry {
	if len(l.blocks) == 0 {
		return nil
	}
	i := l.blockOf(ordinal)
	b := l.blocks[i]
	slot := int(min(ordinal-b.from, blockEntries)) // right unless the block has been compacted
	if slot >= b.used || b.entries[slot].ordinal != ordinal {
		slot = sort.Search(b.used, func(j int) bool { return b.entries[j].ordinal >= ordinal })
	}
	for slot = max(slot, b.first); slot < b.used; slot++ {
		if b.entries[slot].channel != nil {
			return &b.entries[slot]
		}
	}
	if i+1 == len(l.blocks) {
		return nil
	}
	return &l.blocks[i+1].entries[l.blocks[i+1].first]
}

// from yields the entries from an ordinal on.
func (l *messageLog) from(ordinal uint64) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for e := l.seek(ordinal); e != nil && yield(e); {
			e = l.seek(e.ordinal + 1)
		}
	}
}

// after returns an ordinal that parts the entries which a position has passed from the rest.
func (l *messageLog) after(p position) uint64 {
	i := sort.Search(len(l.blocks), func(i int) bool { return !p.passed(&l.blocks[i].entries[l.blocks[i].used-1]) })
	if i == len(l.blocks) {
		return l.end
	}
	b := l.blocks[i]
	return b.entries[sort.Search(b.used, func(j int) bool { return !p.passed(&b.entries[j]) })].ordinal
}

// add copies a message to the end, and returns its channel.
func (l *messageLog) add(seq uint64, at millis, name, payload []byte) *channel {
	if len(payload) > maxPacked {
		payload = bytes.Clone(payload)
	}
	// The name is copied if it is kept.
	return l.addEntry(entry{seq: seq, at: at, payload: payload}, unsafe.String(unsafe.SliceData(name), len(name)))
}

// addEntry is add for a message from another log, whose payload never changes if it is over maxPacked.
func (l *messageLog) addEntry(e entry, name string) *channel {
	c := l.channel(name)
	e.ordinal, e.at, e.channel, e.slab = l.end, max(e.at, l.last.at), c, nil
	if e.seq == l.last.seq {
		e.index, e.shared = max(e.index, l.last.count), true
		if previous := l.seek(l.end - 1); previous != nil {
			previous.shared, previous.channel.lastShared = true, e.seq
		}
	}
	l.head, l.last.seq, l.last.count, l.last.at = max(l.head, e.seq), e.seq, e.index+1, e.at
	if len(e.payload) <= maxPacked {
		l.slabs.pack(&e, &l.slabs.arrivals)
	}
	if len(l.blocks) == 0 || l.blocks[len(l.blocks)-1].used == blockEntries {
		l.blocks = append(l.blocks, blockRef{l.end, blockPool.Get().(*block)})
	}
	l.blocks[len(l.blocks)-1].push(&e)
	l.end++
	l.messages++
	c.add(&e)
	return c
}

func (b *block) push(e *entry) {
	b.entries[b.used] = *e
	b.used++
	b.live++
}

// remove frees an entry that is the oldest of its channel.
func (l *messageLog) remove(e *entry) {
	e.channel.removeOldest(e)
	l.slabs.release(e.slab, len(e.payload))
	e.channel, e.payload, e.slab = nil, nil, nil
	l.messages--
	i := l.blockOf(e.ordinal)
	b := l.blocks[i]
	if b.live--; b.live == 0 {
		l.removeBlock(i)
		return
	}
	for b.entries[b.first].channel == nil {
		b.first++
	}
}

// removeBlock recycles a block that has no entries left.
func (l *messageLog) removeBlock(i int) {
	b := l.blocks[i].block
	b.first, b.used = 0, 0
	blockPool.Put(b)
	if i > len(l.blocks)/2 {
		l.blocks = slices.Delete(l.blocks, i, i+1)
		return
	}
	copy(l.blocks[1:], l.blocks[:i])
	l.blocks[0], l.blocks = blockRef{}, l.blocks[1:]
}

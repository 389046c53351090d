package history

import (
	"bytes"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"
	"unsafe"

	"github.com/tidwall/btree"
)

const (
	pageEntries = 128
	// Payloads are packed into recycled slabs, so that a full store makes no
	// garbage; those over maxPacked have memory of their own.
	slabBytes = 32 << 10
	maxPacked = slabBytes / 8

	// What a message and a channel cost beyond their text.
	entryOverhead   = 64 + 16
	channelOverhead = 160
)

var (
	pagePool = sync.Pool{New: func() any { return new([pageEntries]entry) }}
	slabPool = sync.Pool{New: func() any { return &slab{bytes: make([]byte, 0, slabBytes)} }}
)

type slab struct {
	bytes   []byte
	entries int // that lie in it
}

// entry is one kept message.
type entry struct {
	seq     uint64
	index   uint32 // among the kept messages of its record
	at      millis // when it arrived
	channel *channel
	payload []byte
	slab    *slab // nil if payload has memory of its own, which never changes
}

type channel struct {
	name     string
	ordinals []uint64 // of its entries, after those of the dropped ones
	dropped  int
}

func (c *channel) kept() []uint64 { return c.ordinals[c.dropped:] }

// firstFrom returns the first of the channel's ordinals from a given one on.
func (c *channel) firstFrom(from uint64) (ordinal uint64, found bool) {
	if i, _ := slices.BinarySearch(c.kept(), from); i < len(c.kept()) {
		return c.kept()[i], true
	}
	return 0, false
}

// dropOldest reuses the list's memory under steady traffic, and frees it after a burst.
func (c *channel) dropOldest() {
	c.dropped++
	switch kept := c.kept(); {
	case cap(c.ordinals) > 4*len(kept)+8:
		c.ordinals, c.dropped = slices.Clone(kept), 0
	case c.dropped > len(kept)/2:
		c.ordinals, c.dropped = append(c.ordinals[:0], kept...), 0
	}
}

// messageLog is one origin's messages in order, indexed by channel. Entries are
// addressed by ordinals, from start up to end. The zero value is empty.
type messageLog struct {
	start, end uint64
	pages      []*[pageEntries]entry // the first holds start
	slab       *slab                 // being filled
	channels   btree.Map[string, *channel]
	bytes      int64
}

func (l *messageLog) len() int { return int(l.end - l.start) }

func (l *messageLog) at(ordinal uint64) *entry {
	return &l.pages[ordinal/pageEntries-l.start/pageEntries][ordinal%pageEntries]
}

func (l *messageLog) oldest() *entry { return l.at(l.start) }

// from yields the entries from an ordinal on.
func (l *messageLog) from(ordinal uint64) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for ; ordinal < l.end && yield(l.at(ordinal)); ordinal++ {
		}
	}
}

// after returns the ordinal of the first entry that a position has not passed.
func (l *messageLog) after(p position) uint64 {
	return l.start + uint64(sort.Search(l.len(), func(i int) bool { return !p.passed(l.at(l.start + uint64(i))) }))
}

// add copies a message to the end.
func (l *messageLog) add(seq uint64, at millis, name, payload []byte) {
	if len(payload) > maxPacked {
		payload = bytes.Clone(payload)
	}
	// The name is copied if it is kept.
	l.addShared(seq, at, unsafe.String(unsafe.SliceData(name), len(name)), payload)
}

// addShared is add for a payload that never changes if it is over maxPacked.
func (l *messageLog) addShared(seq uint64, at millis, name string, payload []byte) {
	e := entry{seq: seq, at: at, channel: l.channel(name), payload: payload}
	if l.len() > 0 {
		last := l.at(l.end - 1)
		if e.at = max(at, last.at); last.seq == seq {
			e.index = last.index + 1
		}
	}
	if len(payload) <= maxPacked {
		e.payload = l.pack(payload)
		e.slab = l.slab
	}
	if l.end/pageEntries-l.start/pageEntries == uint64(len(l.pages)) {
		l.pages = append(l.pages, pagePool.Get().(*[pageEntries]entry))
	}
	*l.at(l.end) = e
	e.channel.ordinals = append(e.channel.ordinals, l.end)
	l.end++
	l.bytes += e.size()
}

func (e *entry) size() int64 { return int64(entryOverhead + cap(e.payload)) }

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

func (l *messageLog) channel(name string) *channel {
	c, found := l.channels.Get(name)
	if !found {
		c = &channel{name: strings.Clone(name)}
		l.channels.Set(c.name, c)
		l.bytes += int64(channelOverhead + len(name))
	}
	return c
}

func (l *messageLog) pack(payload []byte) []byte {
	if l.slab == nil || slabBytes-len(l.slab.bytes) < len(payload) {
		l.slab = slabPool.Get().(*slab)
	}
	s, start := l.slab, len(l.slab.bytes)
	s.bytes, s.entries = append(s.bytes, payload...), s.entries+1
	return slices.Clip(s.bytes[start:])
}

// dropRecord removes the messages of the oldest record, and returns its number.
func (l *messageLog) dropRecord() uint64 {
	seq := l.oldest().seq
	for l.len() > 0 && l.oldest().seq == seq {
		l.dropOldest()
	}
	return seq
}

func (l *messageLog) dropOldest() {
	e := l.oldest()
	l.bytes -= e.size()
	if c := e.channel; len(c.kept()) > 1 {
		c.dropOldest()
	} else {
		l.channels.Delete(c.name)
		l.bytes -= int64(channelOverhead + len(c.name))
	}
	if s := e.slab; s != nil {
		if s.entries--; s.entries == 0 {
			if s.bytes = s.bytes[:0]; s == l.slab {
				l.slab = nil
			}
			slabPool.Put(s)
		}
	}
	*e = entry{}
	if l.start++; l.start%pageEntries == 0 || l.start == l.end {
		pagePool.Put(l.pages[0])
		l.pages[0] = nil
		l.pages = l.pages[1:]
	}
}

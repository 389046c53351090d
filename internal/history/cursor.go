package history

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"
)

const (
	cursorFormat   = 1
	maxCursorBytes = 32 << 10
	listsAllFlag   = 1 << 16 // stored above the hash
)

// ErrMalformedCursor is ParseCursor's error.
var ErrMalformedCursor = errors.New("malformed cursor: it must be 0, $, or one that a reply gave, unchanged")

// position is how far a reader has come in one origin.
type position struct {
	boot         uint64
	seq          uint64 // the last record passed whole
	partial      uint32 // messages passed of the record after it
	lossReported bool   // the reader knows that the origin's last messages may be lost
	movedAt      millis // to the minute
	// gapCoversUpTo is set in the cursor that comes with a gap. That gap covers the
	// records up to it, so the next read does not report their eviction again.
	gapCoversUpTo uint64
}

func (p position) passed(e *entry) bool {
	return e.seq <= p.seq || e.seq-1 == p.seq && e.index < p.partial
}

// saysNothing reports whether the position says no more than its absence does.
func (p position) saysNothing() bool { return p.seq == 0 && p.partial == 0 && !p.lossReported }

func (p *position) advance(seq uint64, now millis) {
	if seq > p.seq {
		p.seq, p.partial, p.movedAt = seq, 0, now
	}
}

type cursorKind uint8

const (
	atOldest cursorKind = iota
	atNewest
	atPositions
)

// Cursor is a reader's place, which any node understands. The zero value is the
// oldest message kept.
type Cursor struct {
	kind cursorKind
	// time is when the reader last had everything, so it was sent all that an
	// origin which closed long before had, although that is no longer listed.
	time millis
	// listsAll is set until the cursor passes an origin without listing it. Till then
	// one that it lacks is unread, however old: its node may not have known of it.
	listsAll  bool
	patterns  uint16     // a hash of those that were kept
	positions []position // by boot
	known     knownLosses
}

// Now returns the cursor of a reader who wants only what is yet to come.
func Now() Cursor { return Cursor{kind: atNewest} }

// IsNow reports whether the cursor is that of Now.
func (c Cursor) IsNow() bool { return c.kind == atNewest }

func (c *Cursor) search(boot uint64) (int, bool) {
	return slices.BinarySearchFunc(c.positions, boot, func(p position, boot uint64) int { return cmp.Compare(p.boot, boot) })
}

// position returns the position in an origin that the cursor lists.
func (c *Cursor) position(boot uint64) *position {
	i, _ := c.search(boot)
	return &c.positions[i]
}

// advancedTo returns a copy of a cursor that has also passed all that a resolved one has.
func (c Cursor) advancedTo(other Cursor) Cursor {
	c.time, c.positions = max(c.time, other.time), slices.Clone(c.positions)
	for _, target := range other.positions {
		i, listed := c.search(target.boot)
		if !listed {
			c.positions = slices.Insert(c.positions, i, target)
		} else if p := &c.positions[i]; p.seq < target.seq {
			p.advance(target.seq, target.movedAt)
			p.lossReported = p.lossReported && target.lossReported // an origin that has returned may be lost again
		}
	}
	return c
}

// String returns the cursor's text, which is URL-safe.
func (c Cursor) String() string { return string(c.Append(make([]byte, 0, 128))) }

// Append appends what String returns.
func (c Cursor) Append(dst []byte) []byte {
	if c.kind != atPositions {
		return append(dst, [...]byte{atOldest: '0', atNewest: '$'}[c.kind])
	}
	return base64.RawURLEncoding.AppendEncode(dst, c.appendBinary(make([]byte, 0, 128)))
}

// appendBinary fills an empty buffer with the format, the time, the hash with its flag,
// then for each origin its boot in 8 bytes and four uvarints, and last a CRC-32.
// Known losses are written as the origin with boot 0, which no node has.
func (c Cursor) appendBinary(b []byte) []byte {
	b = binary.AppendUvarint(append(b, cursorFormat), uint64(c.time))
	hash := uint64(c.patterns)
	if c.listsAll {
		hash |= listsAllFlag
	}
	b = binary.AppendUvarint(b, hash)
	if c.known.upTo > 0 {
		// Earlier releases take this for an origin that they do not know and need not report, and pass it on.
		b = position{seq: uint64(c.known.upTo), partial: c.known.node, lossReported: true, movedAt: c.time}.append(b, c.time)
	}
	for _, p := range c.positions {
		b = p.append(b, c.time)
	}
	return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func (p position) append(b []byte, now millis) []byte {
	flags := uint64(p.partial) << 1
	if p.lossReported {
		flags |= 1
	}
	b = binary.LittleEndian.AppendUint64(b, p.boot)
	for _, n := range [...]uint64{p.seq, max(p.gapCoversUpTo, p.seq) - p.seq, flags, uint64(max(now/minute-p.movedAt/minute, 0))} {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// ParseCursor reads "0", "$", or what String gave.
func ParseCursor(text string) (Cursor, error) {
	switch {
	case text == "0":
		return Cursor{}, nil
	case text == "$":
		return Now(), nil
	case len(text) > maxCursorBytes:
		return Cursor{}, ErrMalformedCursor
	}
	b, err := base64.RawURLEncoding.Strict().DecodeString(text)
	end := len(b) - crc32.Size
	if err != nil || end < 2 || b[0] != cursorFormat || binary.LittleEndian.Uint32(b[end:]) != crc32.ChecksumIEEE(b[:end]) {
		return Cursor{}, ErrMalformedCursor
	}
	b, valid := b[1:end], true
	number := func(limit uint64) uint64 {
		n, size := binary.Uvarint(b)
		if valid = valid && size > 0 && n <= limit; !valid {
			return 0
		}
		b = b[size:]
		return n
	}
	c := Cursor{kind: atPositions, time: millis(number(math.MaxInt64))}
	hash := number(listsAllFlag | math.MaxUint16)
	c.patterns, c.listsAll = uint16(hash), hash&listsAllFlag != 0
	for valid && len(b) > 8 {
		p := position{boot: binary.LittleEndian.Uint64(b)}
		b = b[8:]
		p.seq = number(math.MaxInt64)
		if ahead := number(math.MaxInt64); ahead > 0 {
			p.gapCoversUpTo = p.seq + ahead
		}
		flags := number(math.MaxUint32)
		p.partial, p.lossReported = uint32(flags>>1), flags&1 != 0
		p.movedAt = (c.time/minute - millis(number(uint64(c.time/minute)))) * minute
		valid = valid && (len(c.positions) == 0 || c.positions[len(c.positions)-1].boot < p.boot)
		c.positions = append(c.positions, p)
	}
	if !valid || len(b) > 0 {
		return Cursor{}, ErrMalformedCursor
	}
	if len(c.positions) > 0 && c.positions[0].boot == 0 {
		if p := c.positions[0]; p.seq > 0 {
			c.known = knownLosses{node: p.partial, upTo: stamp(p.seq)}
		}
		c.positions = append([]position(nil), c.positions[1:]...)
	}
	return c, nil
}

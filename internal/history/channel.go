package history

import (
	"cmp"
	"slices"
	"strings"
)

// What a channel of a log costs beyond its name, and how much more while it has messages.
const (
	channelOverhead = 200
	weightOverhead  = 140
)

// channel is one origin's messages on a channel. It stays for a while after the last
// of them has gone, so that it can tell exactly which readers have lost something.
type channel struct {
	name       string
	log        *messageLog
	ordinals   []uint64 // of its entries, after those of the removed ones
	removed    int
	bytes      int64  // that evicting all of its entries would free
	lastShared uint64 // the last record in which it had a message among others
	lost       loss

	// Its part in the weight of the channel, which all origins share.
	weight  *weight
	weighed int64
	sibling *channel

	older, newer *channel // among the emptied ones
}

func (c *channel) kept() []uint64 { return c.ordinals[c.removed:] }

// oldest returns the first entry of a channel that has one.
func (c *channel) oldest() *entry { return c.log.seek(c.kept()[0]) }

// firstFrom returns the first of the channel's ordinals from a given one on.
func (c *channel) firstFrom(from uint64) (ordinal uint64, found bool) {
	if i, _ := slices.BinarySearch(c.kept(), from); i < len(c.kept()) {
		return c.kept()[i], true
	}
	return 0, false
}

func (c *channel) add(e *entry) {
	if len(c.kept()) == 0 {
		c.log.emptied.remove(c)
		c.grow(weightOverhead)
	}
	if e.shared {
		c.lastShared = e.seq
	}
	c.ordinals = append(c.ordinals, e.ordinal)
	c.grow(e.size())
}

// removeOldest reuses the list's memory under steady traffic, and frees it after a burst.
func (c *channel) removeOldest(e *entry) {
	c.grow(-e.size())
	c.removed++
	switch kept := c.kept(); {
	case len(kept) == 0:
		c.ordinals, c.removed = nil, 0
		c.grow(-weightOverhead)
		c.log.emptied.push(c)
	case cap(c.ordinals) > 4*len(kept)+8:
		c.ordinals, c.removed = slices.Clone(kept), 0
	case c.removed > len(kept)/2:
		c.ordinals, c.removed = append(c.ordinals[:0], kept...), 0
	}
}

func (c *channel) grow(bytes int64) {
	c.bytes += bytes
	c.log.bytes += bytes
}

func (c *channel) emptySize() int64 { return int64(channelOverhead + len(c.name)) }

// channel finds or adds a channel. A new one may have been here before, and lost messages then.
func (l *messageLog) channel(name string) *channel {
	c, found := l.channels.Get(name)
	if !found {
		c = &channel{name: strings.Clone(name), log: l, lost: l.forgotten.of(name)}
		l.channels.Set(c.name, c)
		l.emptied.push(c)
		l.bytes += c.emptySize()
	}
	return c
}

// forgetOldest keeps only a summary of the channel that has been empty the longest.
func (l *messageLog) forgetOldest(maxSummary int64) {
	c := l.emptied.oldest
	l.emptied.remove(c)
	l.channels.Delete(c.name)
	l.bytes -= c.emptySize()
	l.forgotten.add(c.name, c.lost, maxSummary)
}

// emptiedChannels is the channels of a log that have no entries, in the order in which that came about.
type emptiedChannels struct {
	oldest, newest *channel
	bytes          int64
}

func (q *emptiedChannels) push(c *channel) {
	if c.older = q.newest; c.older == nil {
		q.oldest = c
	} else {
		c.older.newer = c
	}
	q.newest = c
	q.bytes += c.emptySize()
}

func (q *emptiedChannels) remove(c *channel) {
	if c.older == nil {
		q.oldest = c.newer
	} else {
		c.older.newer = c.newer
	}
	if c.newer == nil {
		q.newest = c.older
	} else {
		c.newer.older = c.older
	}
	c.older, c.newer = nil, nil
	q.bytes -= c.emptySize()
}

// channelScan goes through the channels of a log, which may change between its steps.
type channelScan struct {
	log  *messageLog
	last *channel
}

// next returns nil at the end.
func (s *channelScan) next() (found *channel) {
	if s.last == nil {
		_, found, _ = s.log.channels.AtOrAfter("")
	} else {
		_, found, _ = s.log.channels.After(s.last.name)
	}
	s.last = cmp.Or(found, s.last)
	return found
}

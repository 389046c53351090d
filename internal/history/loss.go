package history

import "math"

// stamp orders the losses of one store. It means nothing to another.
type stamp uint64

// wholeRecord is the Count of a loss that may reach to the end of its record.
const wholeRecord = math.MaxUint32

// loss bounds the dropped messages of one origin on some channels. It may claim more
// than is gone, never less. The zero value is none. Fetches send the exported fields.
type loss struct {
	// The last of them is among the first Count messages of record Seq.
	Seq   uint64
	Count uint32
	// Torn is the last record with several messages to which one of them belonged.
	Torn  uint64
	stamp stamp // when the last of them went
}

func (a loss) endsBefore(b loss) bool { return a.Seq < b.Seq || a.Seq == b.Seq && a.Count < b.Count }

// join returns a bound for the messages of both losses.
func (a loss) join(b loss) loss {
	if a.endsBefore(b) {
		a.Seq, a.Count = b.Seq, b.Count
	}
	a.Torn, a.stamp = max(a.Torn, b.Torn), max(a.stamp, b.stamp)
	return a
}

// meet returns the best bound that follows from two for the same messages.
func (a loss) meet(b loss) loss {
	if b.endsBefore(a) {
		a.Seq, a.Count = b.Seq, b.Count
	}
	a.Torn, a.stamp = min(a.Torn, b.Torn, a.Seq), min(a.stamp, b.stamp)
	return a
}

// upTo leaves out the records after a number.
func (a loss) upTo(seq uint64) loss { return a.meet(loss{seq, wholeRecord, seq, a.stamp}) }

// misses reports whether a reader at the position may have yet to get a lost message.
func (p position) misses(l loss) bool {
	return l.Seq > p.seq && (l.Seq-1 > p.seq || l.Count > p.partial)
}

// lose notes a loss, which hides the channel's entries up to its record.
func (c *channel) lose(l loss) {
	c.lost, c.log.lost = c.lost.join(l), c.log.lost.join(l)
	if next := c.log.successor; next != nil {
		next.channel(c.name).lose(l)
	}
}

// stampOf returns when the store came to know of one of the log's losses.
func (l *messageLog) stampOf(lost loss) stamp { return max(lost.stamp, l.adopted) }

// newStamp returns the stamp of a loss that is happening now.
func (s *Store) newStamp() stamp {
	if s.mesh != nil { // the losses of a staging store are stamped when its log is adopted
		s.lastStamp++
	}
	return s.lastStamp
}

// knownLosses names the losses that a cursor's reader does not need to hear of: it has had a
// gap since, or asked only for what was kept. They may lie far ahead of it, among the messages
// of quieter channels. Another node has dropped other messages, so it goes by none of this.
type knownLosses struct {
	node uint32 // part of its boot
	upTo stamp
}

func (s *Store) knownUpTo(upTo stamp) knownLosses {
	return knownLosses{node: uint32(s.self.boot) & math.MaxInt32, upTo: upTo}
}

// knownTo returns the last of this store's losses that a cursor's reader knows of.
func (s *Store) knownTo(c Cursor) stamp {
	if c.known != s.knownUpTo(c.known.upTo) {
		return 0
	}
	return c.known.upTo
}

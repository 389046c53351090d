package forward

import (
	"bytes"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// origin sends a node's batches to the leader, and again to the next one until they are answered.
type origin struct {
	node                 *Node
	lastConn, lastNumber uint64
	counts               View

	// The connections with a batch in flight, the oldest first. Those from unsent on wait for a leader or the window.
	first, last, unsent *Conn
	endings             queue[ending]

	epoch     Epoch
	offer     offer // that it took last
	reconsult bool  // the offers have changed
	lost      bool  // an epoch has ended, and the host has yet to hear
	healthyAt time.Duration

	// These are zero between epochs.
	stream   *Stream
	majority bool
	conns    shrinking.Map[uint64, *Conn] // that the leader knows
	window   int                          // bytes of batches that are neither answered nor blocked
	// Acknowledgements go with the next batch or tick, which saves them a write of their own.
	acknowledgements []byte
	recordBytes      int // that they will free
}

// ending is a result that waits for Flush.
type ending struct {
	conn    *Conn
	outcome Outcome
	traced  bool
}

func (o *origin) link(c *Conn) {
	if c.prev = o.last; o.last != nil {
		o.last.next = c
	} else {
		o.first = c
	}
	if o.last = c; o.unsent == nil {
		o.unsent = c
	}
	o.counts.InFlight++
}

func (o *origin) unlink(c *Conn) {
	if o.unsent == c {
		o.unsent = c.next
	}
	if c.prev != nil {
		c.prev.next = c.next
	} else {
		o.first = c.next
	}
	if c.next != nil {
		c.next.prev = c.prev
	} else {
		o.last = c.prev
	}
	c.prev, c.next = nil, nil
	if o.refund(&c.pending); !c.pending.traced {
		o.counts.InFlight--
	}
}

func (o *origin) refund(b *pendingBatch) {
	o.window -= b.charged
	b.charged = 0
	o.node.due = o.node.due || o.unsent != nil
}

func (o *origin) endSoon(c *Conn, outcome Outcome) {
	c.pending.Batch, c.pending.interrupted = Batch{}, true // so that nothing withdraws it
	o.endings.push(ending{conn: c, outcome: outcome})
	o.node.due = true
}

// giveUp ends a batch between epochs.
func (o *origin) giveUp(c *Conn) {
	if o.unlink(c); c.pending.doubtful {
		o.endSoon(c, Unknown)
	} else {
		o.endSoon(c, ClusterDown)
	}
}

// timeOut gives a batch its outcome between epochs. One that may have messages stays, to ask for its record.
func (o *origin) timeOut(c *Conn) {
	switch b := &c.pending; {
	case b.traced:
	case b.doubtful && b.Publishes:
		b.Batch, b.interrupted, b.traced = Batch{}, true, true
		o.counts.InFlight--
		o.counts.Traced++
		o.counts.Unknown++
		o.endings.push(ending{conn: c, outcome: Unknown, traced: true})
		o.node.due = true
	default:
		o.giveUp(c)
	}
}

func (o *origin) healthy() bool { return o.stream != nil && o.majority }

func (o *origin) noteHeard(s *Stream) {
	if s == o.stream && o.majority {
		o.healthyAt = o.node.awake
	}
}

func (o *origin) tick() {
	n := o.node
	o.acknowledge()
	for c := o.first; c != nil && !o.healthy() && n.awake-max(c.pending.submitted, o.healthyAt) > n.config.Timeout; {
		if o.stream != nil {
			o.stream.close(nil)
		}
		next := c.next
		o.timeOut(c)
		c = next
	}
}

func (o *origin) flush() {
	n := o.node
	if o.reconsult {
		o.reconsult = false
		if s := n.finder.better(); s != nil {
			o.attach(s)
		}
	}
	for n.stopped && o.first != nil {
		o.giveUp(o.first)
	}
	if o.lost {
		if o.lost = false; o.stream == nil && !n.stopped {
			n.finder.refresh()
		}
		n.host.Lost()
	}
	for o.endings.len() > 0 {
		if e := o.endings.pop(); e.traced {
			e.conn.client.Done(Result{Outcome: e.outcome, Traced: true})
		} else {
			e.conn.finish(Result{Outcome: e.outcome})
		}
	}
	for o.stream != nil && o.unsent != nil && o.window < n.limits.window {
		o.acknowledge()
		o.send(o.unsent)
		o.unsent = o.unsent.next
	}
}

func (o *origin) send(c *Conn) {
	b, s := &c.pending, o.stream
	if c.epoch != o.epoch {
		c.epoch = o.epoch
		o.conns.Put(c.id, c)
	}
	if b.sentBefore && (b.leaving || b.Abandoned != nil && b.Abandoned()) {
		b.interrupted = true
	}
	b.sent, b.charged = true, b.size()
	o.window += b.charged

	flags := bit(b.ReadOnly, flagReadOnly) | bit(b.doubtful, flagDoubtful) | bit(b.interrupted, flagInterrupted) | bit(b.Blocking, flagBlocking)
	var waited time.Duration
	if b.Blocking {
		waited = o.node.transport.Now() - b.began
	}
	frame := beginFrame(s.output(), frameBatch, c.id, b.number, flags, b.since, uint64(waited.Microseconds()))
	s.out = endFrame(append(appendBytes(frame, b.State), b.Commands...), len(s.out))
}

func (o *origin) acknowledge() {
	if len(o.acknowledgements) > 0 {
		o.stream.send(frameAcknowledge, o.acknowledgements)
		o.acknowledgements, o.recordBytes = emptied(o.acknowledgements), 0
	}
}

func (o *origin) attach(s *Stream) {
	if o.stream != nil {
		o.detach(func(uint64) bool { return true })
	}
	var doubtful []byte
	for c := o.first; c != nil; {
		next := c.next
		if c.pending.doubtful && s.offer.cluster != o.offer.cluster {
			o.giveUp(c) // a recovered cluster may have lost the entry and its record
		} else if c.pending.doubtful {
			doubtful = appendNumbers(doubtful, c.pending.number)
		}
		c = next
	}
	o.epoch++
	o.stream, o.offer, o.majority, o.healthyAt = s, s.offer, true, o.node.awake
	s.send(frameAttach, doubtful, o.offer.term, uint64(o.epoch))
	o.node.config.Logger.Info("key commands go to the leader", zap.String("leader", s.name), zap.Uint64("term", o.offer.term))
}

// detach ends the epoch. Of the batches that were sent in it, those may have an effect for whose number doubt is true.
func (o *origin) detach(doubt func(number uint64) bool) {
	for c := o.first; c != nil && c.pending.sent; c = c.next {
		b := &c.pending
		if !b.doubtful && !b.ReadOnly && doubt(b.number) {
			b.doubtful, b.since = true, o.offer.position
		}
		b.sent, b.sentBefore, b.charged = false, true, 0
		o.counts.Resent++
	}
	o.stream, o.majority, o.conns, o.window, o.unsent = nil, false, shrinking.Map[uint64, *Conn]{}, 0, o.first
	o.acknowledgements, o.recordBytes = nil, 0
	o.lost, o.reconsult, o.node.due = true, true, true
}

func (o *origin) streamClosed(s *Stream) {
	if s == o.stream {
		o.detach(func(uint64) bool { return true })
	}
}

func (o *origin) handle(s *Stream, kind frameKind, f *fields) error {
	switch kind {
	case frameHeartbeat:
		h, err := parseHeartbeat(f)
		if err != nil {
			return err
		}
		if s == o.stream && h.term >= o.offer.term {
			o.majority = h.leads && h.term == o.offer.term
		}
		o.node.finder.learn(s, &h)
		return nil
	case frameLead:
		return o.handleLead(s, f)
	case frameEnded:
		return o.handleEnded(s, f)
	case frameAnswer, frameBlocked, frameNotice:
		// What comes late from an earlier epoch does not count: the batch may since have run again.
		if epoch := Epoch(f.number()); s != o.stream || epoch != o.epoch {
			return nil
		}
		return o.handleForConn(kind, f)
	}
	return errUnexpected
}

func (o *origin) handleLead(s *Stream, f *fields) error {
	claim := offer{cluster: f.number(), term: f.number(), position: f.number()}
	if err := f.end(); err != nil {
		return err
	}
	if s.offer = claim; s == o.stream && claim.term == o.offer.term && claim.cluster == o.offer.cluster {
		o.offer = claim
	} else {
		o.reconsult, o.node.due = true, true
	}
	return nil
}

func (o *origin) handleEnded(s *Stream, f *fields) error {
	term, epoch, doubtful := f.number(), Epoch(f.number()), f.numbers()
	if err := f.end(); err != nil {
		return err
	}
	if s.offer.term == term {
		s.offer = offer{}
	}
	if s == o.stream && epoch == o.epoch {
		slices.Sort(doubtful)
		o.detach(func(number uint64) bool {
			_, found := slices.BinarySearch(doubtful, number)
			return found
		})
	}
	return nil
}

func (o *origin) handleForConn(kind frameKind, f *fields) error {
	c, known := o.conns.Get(f.number())
	if kind == frameNotice {
		if known && !c.closed {
			c.client.Notice(f.tail())
		}
		return nil
	}
	if number := f.number(); !known || !c.pending.sent || number != c.pending.number {
		return errUnexpected
	}
	if kind == frameAnswer {
		return o.handleAnswer(c, f)
	}
	b := &c.pending
	if b.doubtful, b.since, b.blocked = false, 0, true; b.leaving {
		c.withdraw()
	}
	if o.refund(b); f.more() {
		b.Commands = bytes.Clone(f.tail())
	}
	return nil
}

func (o *origin) handleAnswer(c *Conn, f *fields) error {
	outcome, recorded, answer := f.number(), Epoch(f.number()), f.tail()
	if f.end() != nil || outcome > uint64(Unknown) {
		return errMalformed
	}
	result := Result{Outcome: Outcome(outcome)}
	if result.Outcome == Answered {
		result.Answer, result.Epoch = answer, o.epoch
	}
	if recorded != 0 {
		result.Epoch, result.Replayed = recorded, recorded != o.epoch
		o.acknowledgements = appendNumbers(o.acknowledgements, c.pending.number)
		if o.recordBytes += len(answer) + overhead; o.recordBytes > o.node.limits.entry {
			o.acknowledge()
		}
	}
	o.unlink(c)
	c.finish(result)
	return nil
}

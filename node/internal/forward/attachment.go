package forward

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// attachment is the leader's side of an epoch.
type attachment struct {
	leader *leader
	stream *Stream
	epoch  Epoch
	ended  bool

	remotes     shrinking.Map[uint64, *Remote]
	batches     queue[*Remote] // that have yet to run
	queuedBytes int
	room        []byte // holds the latest of them
	heldBytes   int
	excess      int  // what was held for it since it was last not full
	overrun     bool // a frame for it was dropped
}

func (s *Stream) handleAttach(f *fields) error {
	term, epoch, needed := f.number(), Epoch(f.number()), f.numbers()
	if f.end() != nil || epoch == 0 {
		return errMalformed
	}
	n := s.node
	l := n.leader
	if s.attachment != nil {
		return errUnexpected
	}
	if l == nil || l.term != term {
		s.send(frameEnded, nil, term, uint64(epoch))
		return nil
	}
	// What is still on its way on an earlier stream must never run, for its record may go once this one has
	// answered it. An origin attaches only where its hello was answered, so all such streams are known here.
	for _, other := range slices.Clone(n.callers) {
		if other != s && other.greeted && other.boot == s.boot {
			other.close(nil)
		}
	}
	s.attachment = &attachment{leader: l, stream: s, epoch: epoch}
	for _, number := range n.replica.records.allBut(s.boot, needed) {
		s.attachment.acknowledge(number)
	}
	return nil
}

func (a *attachment) handle(kind frameKind, f *fields) error {
	switch kind {
	case frameBatch:
		return a.handleBatch(f)
	case frameInterrupt:
		id, number := f.number(), f.number()
		if r, known := a.remotes.Get(id); known && r.number == number {
			r.interrupt()
		}
	case frameClose:
		r, known := a.remotes.Get(f.number())
		if !known || r.stage != idle {
			return errUnexpected
		}
		a.remotes.Delete(r.id)
		r.close()
	case frameAcknowledge:
		for _, number := range f.numbers() {
			a.acknowledge(number)
		}
	default:
		return errUnexpected
	}
	return f.end()
}

func (a *attachment) handleBatch(f *fields) error {
	id, number, flags, since, waited := f.number(), f.number(), f.number(), f.number(), f.number()
	f.rest = a.keep(f.rest, flags)
	batch := Batch{State: f.bytes(), Commands: f.tail()}
	r, known := a.remotes.Get(id)
	switch {
	case f.end() != nil || waited > math.MaxInt64/uint64(time.Microsecond):
		return errMalformed
	case known && r.stage != idle:
		return errors.New("a connection has two batches in flight")
	case a.queuedBytes >= a.leader.node.limits.window:
		return errors.New("the origin has sent more than its window")
	case !known && a.remotes.Len() >= maxRemotes:
		return errors.New("the origin has too many connections")
	case !known:
		r = &Remote{attachment: a, id: id}
		a.remotes.Put(id, r)
	}
	r.stage, r.number, r.flags, r.since, r.size = queued, number, flags, since, batch.size()
	r.request = Request{State: batch.State, Commands: batch.Commands, Epoch: a.epoch, Waited: time.Duration(waited) * time.Microsecond}
	if a.batches.len() == 0 {
		a.leader.waiting.push(a)
	}
	a.batches.push(r)
	a.queuedBytes += r.size
	return nil
}

// keep copies a batch until it has run. One that may block gets memory of its own, or it would pin that of the others.
func (a *attachment) keep(batch []byte, flags uint64) []byte {
	if flags&flagBlocking != 0 || len(batch) > keptBuffer/4 {
		return bytes.Clone(batch)
	}
	if cap(a.room)-len(a.room) < len(batch) {
		a.room = make([]byte, 0, min(2*(cap(a.room)+len(batch)), keptBuffer))
	}
	start := len(a.room)
	a.room = append(a.room, batch...)
	return slices.Clip(a.room[start:])
}

func (a *attachment) runNext() {
	r := a.batches.pop()
	a.queuedBytes -= r.size
	switch r.run(); {
	case r.stage == blocked && r.flags&flagBlocking == 0:
		a.room = nil
	case a.batches.len() == 0:
		a.room = a.room[:0]
	}
}

// acknowledge drops a record here, and on the other voters with the next entry.
func (a *attachment) acknowledge(number uint64) {
	if l := a.leader; l.node.replica.records.remove(a.stream.boot, number) {
		l.entry.addRemoval(a.stream.boot, number)
	}
}

// full reports that the origin must read some answers before it gets more.
func (a *attachment) full() bool {
	return a.heldBytes+a.stream.backlog() >= a.leader.node.limits.output
}

// hold queues a frame for the origin. If that is far behind, it gets no more, and Flush closes its stream.
func (a *attachment) hold(h held) {
	l := a.leader
	switch {
	case a.overrun:
		return
	case !a.full():
		a.excess = 0
	case a.excess > l.node.limits.excess:
		a.overrun, l.overrun, l.node.due = true, append(l.overrun, a), true
		return
	default:
		a.excess += len(h.data) + overhead
	}
	h.to = a
	l.hold(h)
}

func (a *attachment) end() {
	a.ended, a.stream.attachment, a.batches = true, nil, queue[*Remote]{}
	remotes := maps.Collect(a.remotes.All())
	a.remotes = shrinking.Map[uint64, *Remote]{}
	for _, id := range slices.Sorted(maps.Keys(remotes)) {
		remotes[id].close()
	}
}

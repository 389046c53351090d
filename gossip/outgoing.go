package gossip

import (
	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// maxReusedSpans is the longest list of spans that is kept for reuse.
const maxReusedSpans = 1024

// outgoingRecord is the record before a link's cursor, on its way to the peer. First
// the messages that the peer wants are selected, and then they are sent from where
// they lie. Either may take several holds of the lock.
type outgoingRecord struct {
	data     []byte // nil if there is no such record
	lasting  bool   // data outlives this hold of the lock
	examined int    // bytes of data that the selection has passed
	spans    []span // of the selected messages
	nextSpan int
	unsent   int    // bytes in the spans from nextSpan on
	scratch  []byte // holds data where the log cannot
}

type span struct{ start, end int }

func (r *outgoingRecord) active() bool { return r.data != nil }

// preserve lets the record outlive this hold of the lock. It copies at most one segment of the log.
func (r *outgoingRecord) preserve() {
	if r.active() && !r.lasting {
		r.scratch = append(r.scratch[:0], r.data...)
		r.data, r.lasting = r.scratch, true
	}
}

func (r *outgoingRecord) finish() {
	if r.spans = r.spans[:0]; cap(r.spans) > maxReusedSpans {
		r.spans = nil
	}
	r.data, r.examined, r.nextSpan = nil, 0, 0
}

// selectMessages examines at least one more message of the outgoing record, if it has
// any, and reports whether the selection is complete. The peer's interest must not
// change before it is, or a subscriber could get a part of a transaction.
func (l *link) selectMessages() (complete bool) {
	m, r := l.mesh, &l.outgoing
	for r.examined < len(r.data) {
		kind, channel, _, rest, _ := wire.CutMessage(r.data[r.examined:])
		message := span{r.examined, len(r.data) - len(rest)}
		r.examined = message.end
		if m.interest.wants(l.peer, Kind(kind), channel) {
			m.stats.MessagesSent++
			r.unsent += message.end - message.start
			if last := len(r.spans) - 1; last >= 0 && r.spans[last].end == message.start {
				r.spans[last].end = message.end
			} else {
				r.spans = append(r.spans, message)
			}
		}
		if len(rest) > 0 && m.lock.Spent() {
			return false
		}
	}
	return true
}

// sendPiece sends the next frame of the selected messages, if they need any.
func (l *link) sendPiece() {
	r, seq := &l.outgoing, l.cursor.Seq-1
	if size := min(r.unsent, wire.MaxData); size > 0 {
		frame := l.out.Room(wire.Overhead + size)
		if r.unsent -= size; r.unsent > 0 {
			frame = wire.AppendFrameStart(frame, wire.TypePart, size)
		} else {
			frame = wire.AppendFrameStart(frame, wire.TypeRecord, size, seq)
		}
		l.mesh.lock.Charge(size)
		for size > 0 {
			s := &r.spans[r.nextSpan]
			n := min(size, s.end-s.start)
			frame = append(frame, r.data[s.start:s.start+n]...)
			if s.start, size = s.start+n, size-n; s.start == s.end {
				r.nextSpan++
			}
		}
		l.out.Keep(frame)
	}
	if r.unsent == 0 {
		l.sent = seq
		r.finish()
	}
}

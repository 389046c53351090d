package presence

import (
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

const (
	// roundSize is the number of rooms, changes and listed members at which TakeDue takes no further room.
	roundSize = 2048
	// firstSerial keeps the serials of these pushes apart from those of the broker's messages.
	firstSerial = 1 << 63
)

// noteChange follows a join or a leave. One cancels the other, so a room has at most one for each user.
func (t *Table) noteChange(r *room, user string) {
	r.changed++
	if _, opposite := r.changes[user]; opposite {
		delete(r.changes, user)
	} else if r.watched() {
		if r.changes == nil {
			r.changes = map[string]uint64{}
		}
		r.changes[user] = r.changed
		t.markDue(r)
	}
}

// watched reports whether anybody has, or is about to get, a list of the members that a change outdates.
func (r *room) watched() bool { return len(r.watchers) > 0 || r.listing }

func (t *Table) markDue(r *room) {
	if !r.due {
		r.due = true
		t.due = append(t.due, r)
		t.options.OnDue()
	}
}

// Batch is what one room has to tell at one moment: its watchers get the changes up to then, and its
// newcomers the members as of then. Encode follows TakeDue, and then HandOut until it is done.
type Batch struct {
	room    *room
	number  uint32
	members Members
	changed uint64
	changes map[string]uint64
	account *socket.Account

	unserved  int // the watchers below this place
	newcomers []*Seat

	events, list encodings
}

// TakeDue returns the batches of some rooms, or none if no room has anything to tell. It costs nothing
// for each member. All must have been handed out before the next call.
func (t *Table) TakeDue() (batches []*Batch) {
	for size := 0; len(t.due) > 0 && size < roundSize; size += 4 {
		r := t.due[0]
		t.due[0], t.due = nil, t.due[1:]
		r.batches++
		b := &Batch{
			room: r, number: r.batches, members: Members{r.members.Clone()}, changed: r.changed, changes: r.changes, account: t.options.Account,
			unserved: len(r.watchers), newcomers: r.newcomers,
		}
		if size += len(b.changes); len(b.newcomers) > 0 {
			size += b.members.Len()
		}
		r.due, r.listing, r.changes, r.newcomers = false, len(b.newcomers) > 0, nil, nil
		batches = append(batches, b)
	}
	if len(t.due) == 0 {
		t.due = nil
	}
	return batches
}

// HandOut serves a batch's clients until the budget is spent, and reports whether it has served all.
func (t *Table) HandOut(b *Batch) (done bool) {
	r := b.room
	// The walk goes down, since a seat that ends is replaced by the last: one that has been served, if it came from above.
	for b.unserved = min(b.unserved, len(r.watchers)); b.unserved > 0 && len(b.changes) > 0; {
		b.unserved--
		if s := r.watchers[b.unserved]; s.batch != b.number {
			s.batch = b.number
			t.push(s, &b.events)
		}
		if t.options.Budget.Spent() {
			return false
		}
	}
	for len(b.newcomers) > 0 {
		s := b.newcomers[0]
		if b.newcomers = b.newcomers[1:]; s.room != nil {
			s.batch = b.number
			s.addTo(&r.watchers)
			t.push(s, &b.list)
		}
		if t.options.Budget.Spent() {
			return false
		}
	}
	r.listing = false
	b.events.release()
	b.list.release()
	return true
}

// push counts all the frames as one message, so that however large a room is, it closes no client that keeps up.
func (t *Table) push(s *Seat, e *encodings) {
	f := e.in(s.style)
	t.serial++
	t.options.Budget.Charge(2 * budget.Step)
	switch out := s.client.Out.Messages(outbox.Delivery{Size: f.len(), Largest: f.len(), Serial: firstSerial + t.serial}); {
	case out == nil:
	case f.shared != nil:
		out.Share(f.shared)
	default:
		out.Append(f.small)
	}
}

package presence

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// membershipOverhead estimates the memory of a seat, its member, its share of a room and the mesh's entry.
const membershipOverhead = 320

func memberBytes(channel, user string, info []byte) int64 {
	return int64(membershipOverhead + len(channel) + len(user) + len(info))
}

// Client is one connection's seats.
type Client struct {
	Out   *outbox.Outbox
	first *Seat
	bytes int64
}

// Bytes estimates the memory that the seats would take if nobody shared their members.
func (c *Client) Bytes() int64 { return c.bytes }

// Seat is one client's membership of one channel, by which it also watches that channel's members.
type Seat struct {
	room           *room // nil once it has ended
	client         *Client
	previous, next *Seat // of that client
	user           string
	place          int32  // among the room's watchers or newcomers
	batch          uint32 // the last that it was served from, as a watcher
	bytes          int32
	style          jsonpush.Style
}

// Bytes estimates the memory of all seats.
func (t *Table) Bytes() int64 { return t.bytes }

// Join makes a user a member of a channel until Leave. The table keeps info, which must not change.
// The client is sent the members in the channel's next batch.
func (t *Table) Join(c *Client, style jsonpush.Style, channel, user string, info []byte) *Seat {
	r := t.room(channel)
	m := t.admit(r, user, info)
	if m.seats++; m.seats == 1 {
		m.claims++
	}
	r.members.Set(user, m)
	t.options.Claim(r.channel, user, info)

	s := &Seat{room: r, client: c, next: c.first, user: user, bytes: int32(memberBytes(channel, user, info)), style: style}
	if c.first != nil {
		c.first.previous = s
	}
	c.first = s
	t.count(s, 1)
	s.addTo(&r.newcomers)
	t.markDue(r)
	return s
}

// Leave ends a seat, unless it has ended. Nothing more is sent for it.
func (t *Table) Leave(s *Seat) {
	r := s.room
	if r == nil {
		return
	}
	t.options.Budget.Charge(changeWork)
	s.removeFrom(&r.watchers)
	s.removeFrom(&r.newcomers)
	if s.previous != nil {
		s.previous.next = s.next
	} else {
		s.client.first = s.next
	}
	if s.next != nil {
		s.next.previous = s.previous
	}
	s.room, s.previous, s.next = nil, nil, nil
	t.count(s, -1)

	m, _ := r.members.Get(s.user)
	if m.seats--; m.seats > 0 {
		r.members.Set(s.user, m)
		return
	}
	t.options.Withdraw(r.channel, s.user)
	t.dropClaim(r, s.user, m, 0)
}

// LeaveAny ends one of a client's seats, and reports whether it had one.
func (t *Table) LeaveAny(c *Client) bool {
	if c.first == nil {
		return false
	}
	t.Leave(c.first)
	return true
}

func (t *Table) count(s *Seat, by int) {
	t.stats.Seats += by
	t.bytes += int64(by) * int64(s.bytes)
	s.client.bytes += int64(by) * int64(s.bytes)
}

func (s *Seat) addTo(list *[]*Seat) {
	s.place = int32(len(*list))
	*list = append(*list, s)
}

// removeFrom moves the last seat of a list to this one's place, if it is in that list.
func (s *Seat) removeFrom(list *[]*Seat) {
	seats := *list
	last := len(seats) - 1
	if int(s.place) > last || seats[s.place] != s {
		return
	}
	seats[last].place = s.place
	seats[s.place] = seats[last]
	seats[last] = nil
	if *list = seats[:last]; last < cap(seats)/8 {
		*list = slices.Clone(*list)
	}
}

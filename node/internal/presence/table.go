// Package presence keeps who is in each channel, on all nodes, and tells this node's watchers of
// each join and leave. It is passive, and runs under the engine's lock except where it says otherwise.
//
// A user is a member for as long as some node claims it, and for a grace period after the last claim.
// Every node keeps that period for itself, so it also covers a user whose node has stopped.
package presence

import (
	"bytes"
	"strings"
	"time"
	"weak"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/ordered"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

// changeWork is the work, for the time budget, of one change to a room's members.
const changeWork = 8 * budget.Step

// Options are what a Table needs.
type Options struct {
	// Claim hears that a user has taken a seat in a channel on this node.
	Claim func(channel, user string, info []byte)
	// Withdraw hears that the last has ended.
	Withdraw func(channel, user string)
	// OnDue hears that TakeDue has something new.
	OnDue func()
	// Now reads a clock that never goes back, and whose start means nothing.
	Now    func() time.Duration
	Budget budget.Meter
	// Account counts the output that watchers share.
	Account *socket.Account
}

// Table is the members of all channels, and the seats of this node's clients.
type Table struct {
	// Grace is how long a member stays without a claim.
	Grace time.Duration

	options Options
	rooms   shrinking.Map[string, *room]
	due     []*room // those with something to tell, each once, the longest waiting first
	absent  absentees
	serial  uint64 // of the latest push
	bytes   int64  // of all seats
	stats   Stats
}

// Stats describes a table.
type Stats struct {
	// Channels and Members cover the cluster, and Seats this node.
	Channels, Members, Seats int
	Joins, Leaves            uint64
}

// room is one channel.
type room struct {
	channel string
	members ordered.Map[member]

	watchers  []*Seat // those that have been sent the members
	newcomers []*Seat
	changed   uint64            // counts joins, leaves and changes of info
	changes   map[string]uint64 // who has joined or left since the last batch, with changed at that time
	batches   uint32            // how many have been taken; it may wrap around
	due       bool
	listing   bool // a batch with newcomers has been taken, and is not yet handed out

	lastList weak.Pointer[encodedList] // only for Batch.Encode
}

// member is a value, so that a snapshot of the tree never changes.
type member struct {
	info        []byte
	claims      int32         // the nodes on which it has a seat
	seats       int32         // on this node
	absentSince time.Duration // valid without claims
}

// New returns an empty table.
func New(options Options) *Table { return &Table{options: options, absent: newAbsentees()} }

// Stats returns the table's figures.
func (t *Table) Stats() Stats { return t.stats }

// ResetCounts starts Joins and Leaves anew.
func (t *Table) ResetCounts() { t.stats.Joins, t.stats.Leaves = 0, 0 }

// Members returns a channel's members as they are now.
func (t *Table) Members(channel string) Members {
	if r, found := t.rooms.Get(channel); found {
		return Members{r.members.Clone()}
	}
	return Members{}
}

// AddPeer counts another node's claim. The table keeps user and info.
func (t *Table) AddPeer(channel, user string, info []byte) {
	r := t.room(channel)
	m := t.admit(r, user, info)
	m.claims++
	r.members.Set(user, m)
}

// UpdatePeer takes in other info for a claim that has been counted.
func (t *Table) UpdatePeer(channel, user string, info []byte) {
	r := t.room(channel)
	r.members.Set(user, t.admit(r, user, info))
}

// RemovePeer undoes AddPeer. The time for which that node has been out of reach is part of the grace period.
func (t *Table) RemovePeer(channel, user string, unreachableFor time.Duration) {
	r := t.room(channel)
	m, _ := r.members.Get(user)
	t.dropClaim(r, user, m, unreachableFor)
}

func (t *Table) room(channel string) *room {
	t.options.Budget.Charge(changeWork + len(channel))
	r, found := t.rooms.Get(channel)
	if !found {
		r = &room{channel: strings.Clone(channel), members: ordered.NewMap[member]()}
		t.rooms.Put(r.channel, r)
	}
	return r
}

// admit returns a user's entry with the given info, for the caller to complete and store.
func (t *Table) admit(r *room, user string, info []byte) member {
	m, found := r.members.Get(user)
	switch {
	case !found:
		if r.members.Len() == 0 {
			t.stats.Channels++
		}
		t.stats.Members++
		t.stats.Joins++
		t.noteChange(r, user)
	case m.claims == 0:
		t.absent.remove(absentee{m.absentSince, r, user}, m)
	}
	if !bytes.Equal(m.info, info) {
		m.info = info
		r.changed++
	}
	return m
}

func (t *Table) dropClaim(r *room, user string, m member, ago time.Duration) {
	switch m.claims--; {
	case m.claims > 0:
	case ago >= t.Grace:
		t.expel(r, user)
		return
	default:
		m.absentSince = t.options.Now() - ago
		t.absent.add(absentee{m.absentSince, r, user}, m)
	}
	r.members.Set(user, m)
	for t.absent.bytes > maxAbsentBytes {
		t.expelLongestAbsent()
	}
}

func (t *Table) expel(r *room, user string) {
	r.members.Delete(user)
	t.stats.Members--
	t.stats.Leaves++
	t.noteChange(r, user)
	if r.members.Len() == 0 { // and so it has no seats
		t.stats.Channels--
		t.rooms.Delete(r.channel)
	}
}

package engine

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/presence"
)

// presenceState is the members of all channels.
type presenceState struct {
	presence        *presence.Table
	tellingWatchers bool // tellWatchers is running
}

func (s *State) initPresence() {
	s.presence = presence.New(presence.Options{
		Claim:    func(channel, user string, info []byte) { s.mesh.SetPresentLocked(channel, user, info) },
		Withdraw: func(channel, user string) { s.mesh.SetAbsentLocked(channel, user) },
		OnDue:    s.startTellingWatchers,
		Now:      s.budget.Now, Budget: &s.budget, Account: s.outboxes.Account(),
	})
}

// JoinPresence makes user a member of channel for as long as the seat lasts. The client is sent the
// presence event, with itself among the members, and then each join and leave, with no hole between.
// None of that is sent in this hold of the lock, and the client's output from this hold on waits until
// every node shows the user. info is compact JSON on one line or nil, and must never change.
func (s *State) JoinPresence(c *Client, style jsonpush.Style, channel, user string, info []byte) *presence.Seat {
	seat := s.presence.Join(&c.asMember().seats, style, channel, user, info)
	c.Out.Hold(outbox.Gate{Interest: s.mesh.VersionLocked()})
	return seat
}

// LeavePresence ends a seat, unless it has ended, as it does when its client closes. Nothing more is sent for it.
func (s *State) LeavePresence(seat *presence.Seat) { s.presence.Leave(seat) }

// Members returns a channel's members on all nodes. It costs nothing for each of them, and the result needs no lock.
func (s *State) Members(channel string) presence.Members { return s.presence.Members(channel) }

func (s *State) peerPresenceChanged(c gossip.PresenceChange) {
	switch {
	case c.Peers > 0:
		s.presence.AddPeer(c.Channel, c.User, c.Info)
	case c.Peers < 0:
		s.presence.RemovePeer(c.Channel, c.User, c.Down)
	default:
		s.presence.UpdatePeer(c.Channel, c.User, c.Info)
	}
}

func (s *State) startTellingWatchers() {
	if !s.tellingWatchers {
		s.tellingWatchers = true
		s.engine.helpers.Go(s.engine.tellWatchers)
	}
}

// tellWatchers is the goroutine that sends presence events, until none is due. It writes to the sockets
// as it releases the lock, so the longer a batch takes, the more changes and newcomers share the next.
func (e *Engine) tellWatchers() {
	s := e.acquire(duringScript, false)
	defer e.Release()
	for batches := s.presence.TakeDue(); len(batches) > 0; batches = s.presence.TakeDue() {
		e.Release()
		for _, b := range batches {
			b.Encode()
		}
		e.acquire(duringScript, true)
		for _, b := range batches {
			for !s.presence.HandOut(b) {
				e.YieldIfSpent()
			}
		}
	}
	s.tellingWatchers = false
}

func (e *Engine) expireMembers(s *State) {
	for s.presence.ExpireOne() {
		e.YieldIfSpent()
	}
}

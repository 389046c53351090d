package engine

import (
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// EventsChannel carries the mesh's events to this node's subscribers of exactly that name.
// Nothing else is ever delivered on it.
const EventsChannel = "__grapevine__:events"

// ErrReserved refuses a client's message for EventsChannel.
var ErrReserved = errors.New("channel '" + EventsChannel + "' is reserved for the node's own events")

// keptEvents is how many events the status page shows.
const keptEvents = 50

// MeshEvent is a change in the mesh, with its time.
type MeshEvent struct {
	Time time.Time `json:"time"`
	gossip.Event
}

// RecentEvents returns the latest events, the newest first. The list never changes.
func (s *State) RecentEvents() []MeshEvent { return s.recentEvents }

// MeshHost returns the node as its mesh sees it.
func (e *Engine) MeshHost() gossip.Subscribers { return meshHost{&e.state} }

type meshHost struct{ state *State }

func (h meshHost) Deliver(msg gossip.Message) {
	// A node of an earlier release lets its clients publish to the reserved channel.
	if string(msg.Channel) != EventsChannel {
		h.state.deliver(&msg)
	}
}

func (h meshHost) GainsByPrefetch() bool { return h.state.Broker.GainsByPrefetch() }

func (h meshHost) Prefetch(channels [][]byte) { h.state.Broker.Prefetch(channels) }

func (h meshHost) Report(event gossip.Event) {
	s := h.state
	s.recentEvents = append([]MeshEvent{{time.Now(), event}}, s.recentEvents[:min(len(s.recentEvents), keptEvents-1)]...)
	s.receipts.forMembers.wakeAll()
	payload, _ := json.Marshal(event) // it holds only strings
	s.Broker.PublishExact(&gossip.Message{Channel: []byte(EventsChannel), Payload: payload})
	if event.Type == gossip.EventGap && s.OnGap != nil {
		s.OnGap()
	}
	if event.Type != gossip.EventGap || !s.settings.DisconnectOnGap {
		return
	}
	// All in one hold, so that nobody gets a message from after the gap.
	for _, c := range s.clients.All() {
		if c.Subscribed() && !c.closing {
			s.Dismiss(c, ClosedForGap)
		}
	}
}

func (h meshHost) Interest() iter.Seq2[gossip.Topic, int] {
	return h.state.Broker.Topics(gossip.Channel, gossip.Shard, gossip.Pattern)
}

func (h meshHost) Congested() bool { return h.state.outboxes.Congested() }

// Keeps reports whether a channel's messages are in history.
func (s *State) Keeps(channel []byte) bool {
	return s.History != nil && string(channel) != EventsChannel && s.History.Keeps(channel)
}

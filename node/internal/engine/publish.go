package engine

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// Publish sends a message to its subscribers on every node, and returns their number.
// A lasting payload is never overwritten, so it need not be copied if it has to wait.
//
// A message that waits for the disk is counted here and finds its subscribers when it
// is released, just as one that crosses a link finds them when it arrives.
func (s *State) Publish(msg *gossip.Message, lasting bool) int {
	if s.batch.defers {
		if from := s.batch.from; from != nil && from.remote() != nil {
			from.remote().Publish(*msg)
		} else {
			s.batch.deferMessage(*msg, lasting)
		}
		return s.Broker.Reach(msg) + s.mesh.ReachLocked(*msg)
	}
	return s.send(msg, s.current)
}

// send is Publish for a message that waits for nothing. It comes from a client, or from nobody.
func (s *State) send(msg *gossip.Message, from *Client) int {
	s.Counters.Published++
	sampler := &s.traffic.own
	if from != nil {
		from.asWriter().published.add(s.mesh.HeadLocked() + 1)
		from.Totals.Published++
		sampler = &from.Totals.sampler
	}
	if s.traffic.meter.Due(sampler, len(msg.Channel)+len(msg.Payload)) {
		s.traffic.record(msg, from)
	}
	return s.deliver(msg) + s.clusterPropagatePublish(msg)
}

// deliver hands a message to this node's subscribers, and returns their number.
func (s *State) deliver(msg *gossip.Message) int {
	deliveries := s.Broker.Publish(msg)
	s.Counters.Delivered += uint64(deliveries)
	return deliveries
}

// clusterPropagatePublish forwards a message to the nodes that have subscribers
// for it, and returns the number of those subscribers.
func (s *State) clusterPropagatePublish(msg *gossip.Message) int {
	// A copy of the whole would stall the processor, by reading in wide words what was just written in narrow ones.
	return s.mesh.PublishLocked(gossip.Message{Kind: msg.Kind, Channel: msg.Channel, Payload: msg.Payload})
}

// HasManyChannels reports whether PrefetchChannels saves time.
func (s *State) HasManyChannels() bool {
	return s.Broker.GainsByPrefetch() || s.mesh.GainsByPrefetchLocked()
}

// PrefetchChannels is shrinking.Names.Prefetch for channels that are about to be published to.
func (s *State) PrefetchChannels(channels [][]byte) {
	s.Broker.Prefetch(channels)
	s.mesh.PrefetchLocked(channels)
}

// PublishersHeld reports whether whoever may publish should wait for a slow peer or disk.
func (s *State) PublishersHeld() bool {
	return s.mesh.FullLocked() || s.awaitingBytes > maxAwaitingBytes
}

// RoomToPublish is the end of PublishersHeld.
func (s *State) RoomToPublish() Event { return Event{pausesInput: true, watch: s.publishers.watch} }

func (s *State) wakePublishers() {
	if !s.publishers.empty() && !s.PublishersHeld() {
		s.publishers.wakeAll()
	}
}

// interestChanged tells the peers of a change of subscriptions. It is confirmed only when
// they all know. The output waits for that, not the reader, so pipelined changes share a round trip.
func (s *State) interestChanged(topic gossip.Topic, from, to int) {
	s.mesh.ChangeInterestLocked(topic, from, to)
	if c := s.current; c != nil {
		c.Out.Hold(outbox.Gate{Interest: s.mesh.VersionLocked()})
	}
}

// ClusterSubscribers returns the number of subscribers of exactly this name on all nodes.
func (s *State) ClusterSubscribers(kind gossip.Kind, name []byte) int {
	return s.Broker.Subscribers(kind, name) + s.mesh.SubscribersLocked(kind, name)
}

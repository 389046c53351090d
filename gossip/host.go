package gossip

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// Kind is a namespace of subscriptions.
type Kind uint8

const (
	// Channel subscriptions get the Channel messages of exactly their name.
	Channel Kind = wire.KindChannel
	// Shard is a second namespace of channels, which patterns do not reach.
	Shard Kind = wire.KindShard
	// Pattern subscriptions get the Channel messages that match, by Redis's rules.
	Pattern Kind = wire.KindPattern
)

// MaxTopicName is the longest name that a Topic may have, in bytes. The mesh logs
// an error for a longer one, and does not tell its peers of it.
const MaxTopicName = 64 << 10

// Topic is something that can be subscribed to.
type Topic struct {
	Kind Kind
	Name string
}

// Message is one published message, of kind Channel or Shard. Its bytes are
// valid only during the call that passes it.
type Message struct {
	Kind             Kind
	Channel, Payload []byte
}

// EventType says what happened to a peer.
type EventType string

const (
	// EventJoin reports a peer's first link, or its first since it failed.
	EventJoin EventType = "join"
	// EventLeave reports a goodbye. All of that peer's messages came before it.
	EventLeave EventType = "leave"
	// EventFail reports a peer that is dead, cut off or replaced by a namesake.
	EventFail EventType = "fail"
	// EventGap reports that messages published on a peer may have been lost.
	EventGap EventType = "gap"
)

// Reason says why there is a gap.
type Reason string

const (
	// ReasonOverrun means that the peer's replay log no longer had the messages.
	ReasonOverrun Reason = "overrun"
	// ReasonRestarted means that a new boot replaced one that said no goodbye.
	ReasonRestarted Reason = "restarted"
	// ReasonExpired means that the peer stayed out of reach for the replay age.
	ReasonExpired Reason = "expired"
	// ReasonUnconfirmed means that the node never learnt whether some writes were committed, and so
	// did not publish their messages. It is the one reason that a node also reports of itself.
	ReasonUnconfirmed Reason = "unconfirmed"
)

// Event is a change in the mesh, in order with the messages of its peer.
type Event struct {
	Type   EventType `json:"event"`
	Node   string    `json:"node"`
	Reason Reason    `json:"reason,omitempty"`
	// Boot is that of Member. It tells the run that the event is about from others of the same name.
	Boot string `json:"boot"`
}

// Subscribers is the node that a Mesh serves. Its methods are called with the
// lock held, and must not block.
type Subscribers interface {
	// Deliver hands over a peer's message. The messages of one record arrive
	// within one hold of the lock.
	Deliver(Message)
	// Report hands over an event.
	Report(Event)
	// Interest yields every topic that has subscribers here, with their number.
	// A mesh from NewWithLock may release the lock between two topics: one that is
	// there throughout must be yielded, and each with its number at that moment.
	Interest() iter.Seq2[Topic, int]
	// Congested reports whether a replay should pause for subscribers that are
	// behind and catching up.
	Congested() bool
}

// Host is a node that leaves the lock to its Mesh. Its Interest is read within one
// hold of the lock, so a node with many topics is better served by NewWithLock.
type Host interface {
	Subscribers
	// Settle is called before each release of the lock. It is the place to act
	// on Confirmed, Delivered and Full. A result other than nil is flushed after
	// the release.
	Settle() Flusher
}

// Flusher is work that must not be done under the lock, such as system calls.
type Flusher interface{ Flush() }

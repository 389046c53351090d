// Package broker keeps one node's subscriptions and delivers messages to them.
// It runs under the engine's lock.
package broker

import (
	"iter"
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Estimates of memory, beyond that of names.
const (
	topicOverhead        = 160
	subscriptionOverhead = 48
)

// Subscriber is one client's subscriptions.
type Subscriber struct {
	Out *outbox.Outbox
	// Browser is nil for a client that speaks RESP. It must be set before the first subscription.
	Browser *Browser
	places  places
	bytes   int64
}

// Count returns the number of subscriptions of one kind.
func (s *Subscriber) Count(kind gossip.Kind) int { return s.places.count(kind) }

// Total returns the number of subscriptions.
func (s *Subscriber) Total() int { return int(s.places.total) }

// Bytes estimates the memory that the subscriptions would take if nobody shared their topics.
func (s *Subscriber) Bytes() int64 { return s.bytes }

func (s *Subscriber) has(t *topic) bool {
	_, has := s.places.get(t)
	return has
}

type topic struct {
	gossip.Topic
	header      string        // how each delivery starts in RESP2; Name is part of it
	subscribers []*Subscriber // those that speak RESP
	browsers    *browserList  // nil if there are none
	// sole is the memory of the list that the first subscriber joins, until that grows. Most topics never have another.
	sole [1]*Subscriber
}

func (t *topic) count() int {
	if t.browsers == nil {
		return len(t.subscribers)
	}
	return len(t.subscribers) + len(t.browsers.subscribers)
}

// listOf returns the list in which a subscriber belongs, and counts it as coming or going.
func (t *topic) listOf(s *Subscriber, by int32) *[]*Subscriber {
	if s.Browser == nil {
		return &t.subscribers
	}
	if t.browsers == nil {
		t.browsers = new(browserList)
	}
	t.browsers.inStyle[s.Browser.Style] += by
	return &t.browsers.subscribers
}

func newTopic(kind gossip.Kind, name []byte) *topic {
	opening := [...]string{
		gossip.Channel: "*3\r\n$7\r\nmessage\r\n",
		gossip.Shard:   "*3\r\n$8\r\nsmessage\r\n",
		gossip.Pattern: "*4\r\n$8\r\npmessage\r\n",
	}[kind]
	header := string(resp.AppendBulk(append(make([]byte, 0, 128), opening...), name))
	end := len(header) - len("\r\n")
	return &topic{Topic: gossip.Topic{Kind: kind, Name: header[end-len(name) : end]}, header: header}
}

func (t *topic) bytes() int64 {
	if t.Kind == gossip.Pattern {
		return 2 * int64(topicOverhead+len(t.header)) // it is compiled and indexed too
	}
	return int64(topicOverhead + len(t.header))
}

// Options are what a Broker needs.
type Options struct {
	// OnChange hears each change in a topic's number of subscribers.
	OnChange func(topic gossip.Topic, from, to int)
	// Budget is charged for matching and delivering.
	Budget budget.Meter
	// Account counts the output that subscribers share.
	Account *socket.Account
	// Keeps reports whether a channel is kept, in which case browsers get its messages from Followers. It may be nil.
	Keeps func(channel []byte) bool
}

// Broker is a node's table of subscriptions.
type Broker struct {
	options       Options
	channels      [gossip.Pattern]shrinking.Names[*topic]
	patterns      pattern.Index[*topic]
	subscriptions int
	subscribers   int
	bytes         int64
	serial        uint64 // of the latest message

	prefetched int // a sum of what Prefetch has read, so that the compiler keeps the reads

	matches []*topic // scratch
	pending pendingDeliveries
	source  outbox.Source

	browsers *browserDeliveries // shared with Followers
	round    Round
}

// New returns an empty broker.
func New(options Options) *Broker {
	b := &Broker{options: options, browsers: new(browserDeliveries)}
	b.browsers.encoder.Account = options.Account
	b.source.FlushPending = b.FlushPending
	b.patterns.Meter = options.Budget
	return b
}

// Has reports whether the subscriber has a subscription.
func (b *Broker) Has(s *Subscriber, kind gossip.Kind, name []byte) bool {
	t := b.find(kind, name)
	return t != nil && s.has(t)
}

// Subscribe adds a subscription, unless the subscriber has it.
func (b *Broker) Subscribe(s *Subscriber, kind gossip.Kind, name []byte) {
	t := b.find(kind, name)
	if t != nil && s.has(t) {
		return
	}
	b.FlushPending()
	if t == nil {
		if t = newTopic(kind, name); kind == gossip.Pattern {
			b.patterns.Put(t.Name, t)
		} else {
			b.channels[kind].Put(t.Name, t)
		}
		b.bytes += t.bytes()
	}
	if s.Total() == 0 {
		b.subscribers++
		s.Out.SetSource(&b.source)
	}
	list := t.listOf(s, 1)
	if t.count() == 0 {
		*list = t.sole[:0]
	}
	before := *list
	s.places.add(t, len(before))
	if *list = append(before, s); cap(before) == 1 && len(before) == 1 {
		clear(before) // or sole would keep a subscriber that has gone
	}
	b.changed(s, t, 1)
}

// Unsubscribe removes a subscription, if the subscriber has it.
func (b *Broker) Unsubscribe(s *Subscriber, kind gossip.Kind, name []byte) {
	if t := b.find(kind, name); t != nil && s.has(t) {
		b.remove(s, t)
	}
}

// UnsubscribeAny removes one of a subscriber's subscriptions of a kind, if it has any, and returns its name.
func (b *Broker) UnsubscribeAny(s *Subscriber, kind gossip.Kind) (name string, found bool) {
	for t := range s.places.all(kind) {
		b.remove(s, t)
		return t.Name, true
	}
	return "", false
}

func (b *Broker) remove(s *Subscriber, t *topic) {
	b.FlushPending()
	list := t.listOf(s, -1)
	last := len(*list) - 1
	place, _ := s.places.get(t)
	moved := (*list)[last]
	moved.places.move(t, place)
	(*list)[place] = moved
	(*list)[last] = nil
	if *list = (*list)[:last]; last > 0 && last < cap(*list)/8 {
		*list = slices.Clone(*list)
	} else if last == 0 && s.Browser != nil {
		t.browsers = nil
	}
	s.places.remove(t)
	if t.count() == 0 {
		if b.bytes -= t.bytes(); t.Kind == gossip.Pattern {
			b.patterns.Delete(t.Name)
		} else {
			b.channels[t.Kind].Delete(t.Name)
		}
	}
	if b.changed(s, t, -1); s.Total() == 0 {
		if b.subscribers--; s.Browser == nil { // a browser may be among the followers too
			s.Out.SetSource(nil)
		}
	}
}

func (b *Broker) changed(s *Subscriber, t *topic, by int) {
	s.bytes += int64(by) * (t.bytes() + subscriptionOverhead)
	b.subscriptions += by
	b.options.Budget.Charge(4*budget.Step + 4*len(t.Name))
	b.options.OnChange(t.Topic, t.count()-by, t.count())
}

func (b *Broker) find(kind gossip.Kind, name []byte) (t *topic) {
	if kind == gossip.Pattern {
		t, _ = b.patterns.Get(name)
	} else {
		t, _ = b.channels[kind].Get(name)
	}
	return t
}

// Subscribers returns the number of subscribers of exactly this name.
func (b *Broker) Subscribers(kind gossip.Kind, name []byte) int {
	if t := b.find(kind, name); t != nil {
		return t.count()
	}
	return 0
}

// Topics yields the topics of the given kinds, with their numbers of subscribers.
// The table may change between two of them, as in shrinking.Map.All.
func (b *Broker) Topics(kinds ...gossip.Kind) iter.Seq2[gossip.Topic, int] {
	return func(yield func(gossip.Topic, int) bool) {
		for _, kind := range kinds {
			all := b.patterns.All()
			if kind != gossip.Pattern {
				all = b.channels[kind].All()
			}
			for _, t := range all {
				if !yield(t.Topic, t.count()) {
					return
				}
			}
		}
	}
}

// TopicCount returns the number of topics of one kind.
func (b *Broker) TopicCount(kind gossip.Kind) int {
	if kind == gossip.Pattern {
		return b.patterns.Len()
	}
	return b.channels[kind].Len()
}

// Subscriptions returns the number of subscriptions of all subscribers.
func (b *Broker) Subscriptions() int { return b.subscriptions }

// SubscribedClients returns the number of subscribers that have a subscription.
func (b *Broker) SubscribedClients() int { return b.subscribers }

// Bytes estimates the memory that all subscriptions take.
func (b *Broker) Bytes() int64 { return b.bytes + int64(b.subscriptions)*subscriptionOverhead }

// Package broker keeps one node's subscriptions and delivers messages to them.
// It runs under the node's lock.
package broker

import (
	"iter"
	"maps"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Subscriber is one client's subscriptions.
type Subscriber struct {
	Out *outbox.Outbox
	// places gives, by kind, the subscriber's index in each of its topics.
	places [gossip.Pattern + 1]map[*topic]int
	total  int
}

// Count returns the number of subscriptions of one kind.
func (s *Subscriber) Count(kind gossip.Kind) int { return len(s.places[kind]) }

// Total returns the number of subscriptions.
func (s *Subscriber) Total() int { return s.total }

// Names yields the subscriptions of one kind. The caller may unsubscribe meanwhile.
func (s *Subscriber) Names(kind gossip.Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for t := range s.places[kind] {
			if !yield(t.Name) {
				return
			}
		}
	}
}

type topic struct {
	gossip.Topic
	header      string // how each delivery starts in RESP2; Name is part of it
	subscribers []*Subscriber
}

func newTopic(kind gossip.Kind, name []byte) *topic {
	opening := [...]string{
		gossip.Channel: "*3\r\n$7\r\nmessage\r\n",
		gossip.Shard:   "*3\r\n$8\r\nsmessage\r\n",
		gossip.Pattern: "*4\r\n$8\r\npmessage\r\n",
	}[kind]
	header := string(resp.AppendBulk([]byte(opening), name))
	end := len(header) - len("\r\n")
	return &topic{Topic: gossip.Topic{Kind: kind, Name: header[end-len(name) : end]}, header: header}
}

// Broker is a node's table of subscriptions.
type Broker struct {
	onChange      func(gossip.Topic, int)
	channels      [gossip.Pattern]map[string]*topic
	patterns      pattern.Index[*topic]
	subscriptions int
	serial        uint64 // of the latest message

	matches []*topic // scratch
	run     run
}

// New returns an empty broker that reports each change in a topic's number of subscribers.
func New(onChange func(topic gossip.Topic, subscribers int)) *Broker {
	return &Broker{onChange: onChange, channels: [...]map[string]*topic{{}, {}}}
}

// Has reports whether the subscriber has a subscription.
func (b *Broker) Has(s *Subscriber, kind gossip.Kind, name []byte) bool {
	_, has := s.places[kind][b.find(kind, name)]
	return has
}

// Subscribe adds a subscription, unless the subscriber has it.
func (b *Broker) Subscribe(s *Subscriber, kind gossip.Kind, name []byte) {
	t := b.find(kind, name)
	if _, has := s.places[kind][t]; has {
		return
	}
	b.Settle()
	if t == nil {
		if t = newTopic(kind, name); kind == gossip.Pattern {
			b.patterns.Put(t.Name, t)
		} else {
			b.channels[kind][t.Name] = t
		}
	}
	if s.places[kind] == nil {
		s.places[kind] = map[*topic]int{}
	}
	s.places[kind][t] = len(t.subscribers)
	t.subscribers = append(t.subscribers, s)
	b.changed(s, t, 1)
}

// Unsubscribe removes a subscription, if the subscriber has it.
func (b *Broker) Unsubscribe(s *Subscriber, kind gossip.Kind, name []byte) {
	if b.Has(s, kind, name) {
		b.remove(s, b.find(kind, name))
	}
}

// UnsubscribeSome removes subscriptions of a subscriber, limit of them at most.
func (b *Broker) UnsubscribeSome(s *Subscriber, limit int) {
	for _, places := range s.places {
		for t := range places {
			if limit--; limit < 0 {
				return
			}
			b.remove(s, t)
		}
	}
}

func (b *Broker) remove(s *Subscriber, t *topic) {
	b.Settle()
	place, last := s.places[t.Kind][t], len(t.subscribers)-1
	moved := t.subscribers[last]
	t.subscribers[place], moved.places[t.Kind][t] = moved, place
	t.subscribers[last] = nil
	t.subscribers = t.subscribers[:last]
	if delete(s.places[t.Kind], t); len(s.places[t.Kind]) == 0 {
		s.places[t.Kind] = nil
	}
	if last == 0 && t.Kind == gossip.Pattern {
		b.patterns.Delete(t.Name)
	} else if last == 0 {
		delete(b.channels[t.Kind], t.Name)
	}
	b.changed(s, t, -1)
}

func (b *Broker) changed(s *Subscriber, t *topic, by int) {
	s.total += by
	b.subscriptions += by
	b.onChange(t.Topic, len(t.subscribers))
}

func (b *Broker) find(kind gossip.Kind, name []byte) *topic {
	if kind == gossip.Pattern {
		t, _ := b.patterns.Get(name)
		return t
	}
	return b.channels[kind][string(name)]
}

// Subscribers returns the number of subscribers of exactly this name.
func (b *Broker) Subscribers(kind gossip.Kind, name []byte) int {
	if t := b.find(kind, name); t != nil {
		return len(t.subscribers)
	}
	return 0
}

// Topics yields the topics of the given kinds, with their numbers of subscribers.
func (b *Broker) Topics(kinds ...gossip.Kind) iter.Seq2[gossip.Topic, int] {
	return func(yield func(gossip.Topic, int) bool) {
		for _, kind := range kinds {
			all := b.patterns.All()
			if kind != gossip.Pattern {
				all = maps.All(b.channels[kind])
			}
			for _, t := range all {
				if !yield(t.Topic, len(t.subscribers)) {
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
	return len(b.channels[kind])
}

// Subscriptions returns the number of subscriptions of all subscribers.
func (b *Broker) Subscriptions() int { return b.subscriptions }

package broker

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	// maxRun is the size at which a run is handed out without waiting for more.
	maxRun = 240 << 10
	// shareAbove is the size from which subscribers share a run's memory rather
	// than get a copy each.
	shareAbove = 2 << 10
)

// run is consecutive deliveries for one topic with several subscribers, encoded
// once and not yet handed out. Anything else that one of them is sent must wait
// until it has been, which keeps each subscriber's order across topics.
type run struct {
	topic   *topic
	bytes   []byte
	starts  []int // of each delivery, whose first byte is all that RESP3 changes
	largest int
	serial  uint64 // of the last
}

// Publish delivers a message to each matching subscription and returns their number.
func (b *Broker) Publish(msg *gossip.Message) (deliveries int) {
	b.serial++
	for _, t := range b.match(msg) {
		b.deliver(t, msg)
		deliveries += len(t.subscribers)
	}
	return deliveries
}

// PublishExact is Publish without patterns.
func (b *Broker) PublishExact(msg *gossip.Message) {
	b.serial++
	if t := b.find(msg.Kind, msg.Channel); t != nil {
		b.deliver(t, msg)
	}
}

// Reach returns what Publish would, and delivers nothing.
func (b *Broker) Reach(msg *gossip.Message) (deliveries int) {
	for _, t := range b.match(msg) {
		deliveries += len(t.subscribers)
	}
	return deliveries
}

func (b *Broker) match(msg *gossip.Message) []*topic {
	b.matches = b.matches[:0]
	if t := b.channels[msg.Kind][string(msg.Channel)]; t != nil {
		b.matches = append(b.matches, t)
	}
	if msg.Kind == gossip.Channel {
		b.matches = b.patterns.AppendMatches(b.matches, msg.Channel)
	}
	return b.matches
}

func (b *Broker) deliver(t *topic, msg *gossip.Message) {
	r := &b.run
	if len(t.subscribers) == 1 {
		b.deliverAlone(t, msg)
		return
	}
	if r.topic != t || len(r.bytes)+len(msg.Payload) > maxRun {
		b.Settle()
	}
	start := len(r.bytes)
	r.topic, r.starts, r.bytes = t, append(r.starts, start), t.encode(r.bytes, msg)
	r.largest, r.serial = max(r.largest, len(r.bytes)-start), b.serial
}

// deliverAlone encodes straight into the output of a topic's only subscriber.
func (b *Broker) deliverAlone(t *topic, msg *gossip.Message) {
	s := t.subscribers[0]
	if open := b.run.topic; open != nil {
		if _, shares := s.places[open.Kind][open]; shares {
			b.Settle()
		}
	}
	size := len(t.header) + bulkSize(len(msg.Payload))
	if t.Kind == gossip.Pattern {
		size += bulkSize(len(msg.Channel))
	}
	out := s.Out.Messages(outbox.Delivery{Size: size, Largest: size, Serial: b.serial})
	room := out.Room(size)
	encoded := t.encode(room, msg)
	if s.Out.Version() == resp.RESP3 {
		encoded[len(room)] = '>'
	}
	out.Keep(encoded)
}

// bulkSize returns the encoded size of a string of n bytes.
func bulkSize(n int) int {
	size := n + len("$0\r\n\r\n")
	for ; n >= 10; n /= 10 {
		size++
	}
	return size
}

func (t *topic) encode(dst []byte, msg *gossip.Message) []byte {
	dst = append(dst, t.header...)
	if t.Kind == gossip.Pattern {
		dst = resp.AppendBulk(dst, msg.Channel)
	}
	return resp.AppendBulk(dst, msg.Payload)
}

// Settle hands out the deliveries gathered so far. It must be called before
// anything else is sent to a subscriber, and before the lock is released.
func (b *Broker) Settle() {
	if b.run.topic != nil {
		b.run.end()
	}
}

func (r *run) end() {
	if others := r.handOut(resp.RESP2); others {
		for _, start := range r.starts {
			r.bytes[start] = '>'
		}
		r.handOut(resp.RESP3)
	}
	if cap(r.bytes) > 4*maxRun {
		r.bytes = nil
	}
	*r = run{bytes: r.bytes[:0], starts: r.starts[:0]}
}

// handOut serves the subscribers of one protocol, and reports whether there are others.
func (r *run) handOut(version resp.Version) (others bool) {
	var shared *socket.Chunk
	for _, s := range r.topic.subscribers {
		if s.Out.Version() != version {
			others = true
			continue
		}
		out := s.Out.Messages(outbox.Delivery{Size: len(r.bytes), Largest: r.largest, Serial: r.serial})
		if len(r.bytes) < shareAbove {
			out.Append(r.bytes)
			continue
		}
		if shared == nil {
			shared = socket.CopyChunk(r.bytes)
		}
		out.Share(shared)
	}
	if shared != nil {
		shared.Release()
	}
	return others
}

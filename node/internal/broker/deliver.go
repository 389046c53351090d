package broker

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	// maxPending is the size at which gathered deliveries are handed out without waiting for more.
	maxPending = 240 << 10
	// shareAbove is the size from which subscribers share memory rather than get a copy each.
	shareAbove = 2 << 10
	// largePayload is the size from which a payload is shared among different topics too.
	largePayload = 16 << 10
)

// pendingDeliveries is consecutive deliveries for one topic with several subscribers,
// encoded once and not yet handed out. Anything else that one of them is sent must
// wait until they have been, which keeps each subscriber's order across topics.
type pendingDeliveries struct {
	topic   *topic
	bytes   []byte
	starts  []int // of each delivery, whose first byte is all that RESP3 changes
	largest int
	serial  uint64 // of the last
}

// Publish delivers a message to each matching subscription and returns their number.
func (b *Broker) Publish(msg *gossip.Message) (deliveries int) {
	b.serial++
	if b.patterns.Len() == 0 && len(msg.Payload) <= budget.Step { // the common case, without a list of matches
		t, found := b.channels[msg.Kind].Get(msg.Channel)
		if !found {
			return 0
		} else if len(t.subscribers) == 1 && t.browsers == nil {
			b.deliverAlone(t, msg)
			return 1
		}
		b.matches = append(b.matches[:0], t)
	} else {
		b.match(msg)
	}
	matches := b.matches
	if len(msg.Payload) >= largePayload && (len(matches) > 1 || len(matches) == 1 && matches[0].count() > 1) {
		return b.deliverLarge(matches, msg) + b.deliverLive(matches, msg)
	}
	hasBrowsers := false
	for _, t := range matches {
		b.deliver(t, msg)
		deliveries, hasBrowsers = deliveries+len(t.subscribers), hasBrowsers || t.browsers != nil
	}
	if hasBrowsers {
		deliveries += b.deliverLive(matches, msg)
	}
	if len(matches) > 1 || len(msg.Payload) > budget.Step {
		b.options.Budget.Charge(len(matches) * (budget.Step + len(msg.Payload)))
	}
	return deliveries
}

// GainsByPrefetch reports whether Prefetch saves time.
func (b *Broker) GainsByPrefetch() bool {
	return b.channels[gossip.Channel].GainsByPrefetch() || b.channels[gossip.Shard].GainsByPrefetch()
}

// Prefetch is shrinking.Names.Prefetch for channels that are about to be published to.
func (b *Broker) Prefetch(channels [][]byte) {
	var topics [shrinking.MaxPrefetch]*topic
	for kind := range b.channels {
		for _, t := range b.channels[kind].Prefetch(channels, &topics) {
			b.prefetched += len(t.header) + len(t.subscribers)
			if t.browsers != nil {
				b.prefetched++
			}
		}
	}
}

// PublishExact is Publish without patterns.
func (b *Broker) PublishExact(msg *gossip.Message) {
	b.serial++
	if t := b.find(msg.Kind, msg.Channel); t != nil {
		b.deliver(t, msg)
		b.deliverLive([]*topic{t}, msg)
	}
}

// Reach returns what Publish would, and delivers nothing.
func (b *Broker) Reach(msg *gossip.Message) (deliveries int) {
	for _, t := range b.match(msg) {
		deliveries += t.count()
	}
	return deliveries
}

func (b *Broker) match(msg *gossip.Message) []*topic {
	b.matches = b.matches[:0]
	if channels := &b.channels[msg.Kind]; channels.Len() > 0 {
		if t, found := channels.Get(msg.Channel); found {
			b.matches = append(b.matches, t)
		}
	}
	if msg.Kind == gossip.Channel && b.patterns.Len() > 0 {
		b.matches = b.patterns.AppendMatches(b.matches, msg.Channel)
	}
	return b.matches
}

func (b *Broker) deliver(t *topic, msg *gossip.Message) {
	p := &b.pending
	if len(t.subscribers) == 1 {
		b.deliverAlone(t, msg)
	}
	if len(t.subscribers) <= 1 {
		return
	}
	if p.topic != t || len(p.bytes)+len(msg.Payload) > maxPending {
		b.FlushPending()
	}
	start := len(p.bytes)
	p.topic, p.starts, p.bytes = t, append(p.starts, start), resp.AppendBulk(t.appendHead(p.bytes, msg, resp.RESP2), msg.Payload)
	p.largest, p.serial = max(p.largest, len(p.bytes)-start), b.serial
}

// deliverAlone encodes straight into the output of a topic's only subscriber.
func (b *Broker) deliverAlone(t *topic, msg *gossip.Message) {
	s := t.subscribers[0]
	if open := b.pending.topic; open != nil && s.has(open) {
		b.FlushPending()
	}
	size := t.headSize(msg) + bulkSize(len(msg.Payload))
	if out := s.Out.Messages(outbox.Delivery{Size: size, Largest: size, Count: 1, Serial: b.serial}); out != nil {
		out.Keep(resp.AppendBulk(t.appendHead(out.Room(size), msg, s.Out.Reply.Version()), msg.Payload))
	}
}

// deliverLarge gives every subscription its own head and one copy of the payload to share.
func (b *Broker) deliverLarge(topics []*topic, msg *gossip.Message) (deliveries int) {
	if !slices.ContainsFunc(topics, func(t *topic) bool { return len(t.subscribers) > 0 }) {
		return 0
	}
	b.FlushPending()
	payload := socket.NewChunk(bulkSize(len(msg.Payload)), b.options.Account, func(room []byte) []byte { return resp.AppendBulk(room, msg.Payload) })
	defer payload.Release()
	for _, t := range topics {
		head := t.headSize(msg)
		delivery := outbox.Delivery{Size: head + payload.Len(), Largest: head + payload.Len(), Count: 1, Serial: b.serial}
		for _, s := range t.subscribers {
			if out := s.Out.Messages(delivery); out != nil {
				out.Keep(t.appendHead(out.Room(head), msg, s.Out.Reply.Version()))
				out.Share(payload)
			}
		}
		deliveries += len(t.subscribers)
	}
	b.options.Budget.Charge(payload.Len() + deliveries*budget.Step)
	return deliveries
}

// bulkSize returns the encoded size of a string of n bytes.
func bulkSize(n int) int {
	size := n + len("$0\r\n\r\n")
	for ; n >= 10; n /= 10 {
		size++
	}
	return size
}

// headSize returns the size of a delivery without its payload.
func (t *topic) headSize(msg *gossip.Message) int {
	if t.Kind == gossip.Pattern {
		return len(t.header) + bulkSize(len(msg.Channel))
	}
	return len(t.header)
}

func (t *topic) appendHead(dst []byte, msg *gossip.Message, version resp.Version) []byte {
	start := len(dst)
	if dst = append(dst, t.header...); version == resp.RESP3 {
		dst[start] = '>'
	}
	if t.Kind == gossip.Pattern {
		dst = resp.AppendBulk(dst, msg.Channel)
	}
	return dst
}

// FlushPending hands out the deliveries gathered so far. The engine calls it before
// it releases its lock, and a subscriber's outbox before it takes anything else.
func (b *Broker) FlushPending() {
	if b.pending.topic != nil {
		b.flush()
	}
	if b.browsers.topic != nil {
		b.browsers.flush()
	}
}

func (b *Broker) flush() {
	p := &b.pending
	if others := b.handOut(resp.RESP2); others {
		for _, start := range p.starts {
			p.bytes[start] = '>'
		}
		b.handOut(resp.RESP3)
	}
	b.options.Budget.Charge(len(p.topic.subscribers) * budget.Step)
	*p = pendingDeliveries{bytes: p.bytes[:0], starts: p.starts[:0]}
}

// handOut serves the subscribers of one protocol, and reports whether there are others.
func (b *Broker) handOut(version resp.Version) (others bool) {
	var shared *socket.Chunk
	p := &b.pending
	delivery := outbox.Delivery{Size: len(p.bytes), Largest: p.largest, Count: uint64(len(p.starts)), Serial: p.serial}
	for _, s := range p.topic.subscribers {
		if s.Out.Reply.Version() != version {
			others = true
			continue
		}
		b.addGathered(s.Out.Messages(delivery), p.bytes, &shared)
	}
	if shared != nil {
		shared.Release()
	}
	return others
}

// addGathered adds deliveries to an output, unless that is nil. If they are worth sharing, it makes a
// chunk of them for the first, which the caller releases.
func (b *Broker) addGathered(out *socket.Buffer, gathered []byte, shared **socket.Chunk) {
	switch {
	case out == nil:
	case len(gathered) < shareAbove:
		out.Append(gathered)
	default:
		if *shared == nil {
			*shared = socket.NewChunk(len(gathered), b.options.Account, func(room []byte) []byte { return append(room, gathered...) })
		}
		out.Share(*shared)
	}
}

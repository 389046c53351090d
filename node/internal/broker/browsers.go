package broker

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// Browser describes a subscriber that is sent JSON.
type Browser struct {
	Style jsonpush.Style
	// HoldsToken keeps the node's own channels from its patterns; see token.Withholds.
	HoldsToken bool
	// Round is for Followers, which serves only the subscribers of its current one.
	Round Round
	// OnLag is called by Followers for a subscriber that it has stopped serving. It may be nil in a Broker.
	OnLag func()

	lastSerial uint64 // of the last message that it got on its own
}

// browserList is the browsers among a topic's subscribers.
type browserList struct {
	subscribers []*Subscriber
	inStyle     [jsonpush.Styles]int32
}

// pattern returns nil unless the topic is one.
func (t *topic) pattern() *string {
	if t.Kind == gossip.Pattern {
		return &t.Name
	}
	return nil
}

// browserDeliveries is pendingDeliveries for browsers, with an encoding for each style.
type browserDeliveries struct {
	encoder jsonpush.Encoder
	lagging []*Subscriber // followers that have too much waiting

	topic    *topic
	of       *Broker
	bytes    [jsonpush.Styles][]byte
	delivery outbox.Delivery // of the longest encoding
}

// deliverLive serves the browsers among the subscribers, and returns their number.
func (b *Broker) deliverLive(topics []*topic, msg *gossip.Message) (deliveries int) {
	for _, t := range topics {
		deliveries += t.count() - len(t.subscribers)
	}
	if keeps := b.options.Keeps; deliveries > 0 && (keeps == nil || !keeps(msg.Channel)) {
		b.deliverJSON(topics, jsonpush.Message{Channel: msg.Channel, Payload: msg.Payload})
	}
	return deliveries
}

func (b *Broker) deliverJSON(topics []*topic, msg jsonpush.Message) {
	d := b.browsers
	d.encoder.Begin(msg)
	defer d.encoder.End()
	b.options.Budget.Charge(4 * len(msg.Payload))
	for _, t := range topics {
		if t.browsers == nil {
			continue
		}
		withheld := t.Kind == gossip.Pattern && token.Withholds(t.Name, msg.Channel)
		// What is gathered goes to all of a topic's subscribers alike.
		if len(t.browsers.subscribers) > 1 && !d.encoder.Shared() && !withheld && (len(topics) == 1 || t.browsers.inStyle[jsonpush.MergedEvents] == 0) {
			d.gather(b, t)
		} else {
			d.deliverSingly(b, t, withheld)
		}
	}
}

func (d *browserDeliveries) gather(b *Broker, t *topic) {
	if d.topic != nil && (d.topic != t || d.delivery.Size+d.delivery.Largest > maxPending) {
		d.flush()
	}
	d.topic, d.of, d.delivery.Serial = t, b, b.serial
	d.delivery.Count++
	for style, count := range t.browsers.inStyle {
		if count > 0 {
			frame := d.encoder.Frame(jsonpush.Style(style), t.pattern()).Bytes()
			d.bytes[style] = append(d.bytes[style], frame...)
			d.delivery.Size, d.delivery.Largest = max(d.delivery.Size, len(d.bytes[style])), max(d.delivery.Largest, len(frame))
		}
	}
}

func (d *browserDeliveries) deliverSingly(b *Broker, t *topic, withheld bool) {
	if d.topic != nil {
		d.flush()
	}
	var frames [jsonpush.Styles]*jsonpush.Frame
	for _, s := range t.browsers.subscribers {
		browser := s.Browser
		style := browser.Style
		if browser.Round != b.round || withheld && browser.HoldsToken || style == jsonpush.MergedEvents && browser.lastSerial == b.serial {
			continue
		}
		if browser.lastSerial = b.serial; frames[style] == nil {
			frames[style] = d.encoder.Frame(style, t.pattern())
		}
		size := frames[style].Len()
		if out := s.Out.Messages(outbox.Delivery{Size: size, Largest: size, Count: 1, Serial: b.serial}); out != nil {
			frames[style].AddTo(out)
		}
		d.noteLag(s)
	}
	b.options.Budget.Charge(len(t.browsers.subscribers) * budget.Step)
}

func (d *browserDeliveries) flush() {
	b, subscribers := d.of, d.topic.browsers.subscribers
	var shared [jsonpush.Styles]*socket.Chunk
	for _, s := range subscribers {
		if s.Browser.Round == b.round {
			encoded := d.bytes[s.Browser.Style]
			d.delivery.Size = len(encoded)
			b.addGathered(s.Out.Messages(d.delivery), encoded, &shared[s.Browser.Style])
			d.noteLag(s)
		}
	}
	for style, chunk := range shared {
		if d.bytes[style] = d.bytes[style][:0]; chunk != nil {
			chunk.Release()
		}
	}
	b.options.Budget.Charge(len(subscribers) * budget.Step)
	d.topic, d.delivery = nil, outbox.Delivery{}
}

func (d *browserDeliveries) noteLag(s *Subscriber) {
	if s.Browser.OnLag != nil && s.Out.Lagging() {
		d.lagging = append(d.lagging, s)
	}
}

package broker

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

// Round numbers a stretch of time in which Followers is told of every kept message.
type Round uint64

// NoRound is that of a follower that reads history by itself.
const NoRound Round = 0

// Followers is the browsers' subscriptions to kept channels. It counts as no subscriber, and its messages
// come from history, with a cursor that is good for all who have had everything before.
type Followers struct {
	table  *Broker
	cursor []byte // scratch
}

// NewFollowers returns an empty table, whose deliveries keep their order with the broker's.
func (b *Broker) NewFollowers() *Followers {
	options := b.options
	options.OnChange = func(gossip.Topic, int, int) {}
	table := New(options)
	table.browsers, table.round = b.browsers, NoRound+1
	return &Followers{table: table}
}

// Add is Broker.Subscribe.
func (f *Followers) Add(s *Subscriber, topic gossip.Topic) {
	f.table.Subscribe(s, topic.Kind, []byte(topic.Name))
}

// Remove is Broker.Unsubscribe.
func (f *Followers) Remove(s *Subscriber, topic gossip.Topic) {
	f.table.Unsubscribe(s, topic.Kind, []byte(topic.Name))
}

// Serve has a subscriber sent the messages from here on, until it lags or the round ends.
func (f *Followers) Serve(s *Subscriber) {
	f.table.FlushPending()
	s.Browser.Round = f.table.round
}

// Serves reports whether Serve still holds.
func (f *Followers) Serves(s *Subscriber) bool { return s.Browser.Round == f.table.round }

// EndRound stops serving everybody.
func (f *Followers) EndRound() {
	f.table.FlushPending()
	f.table.round++
}

// Publish delivers a kept message. It calls appendCursor only if somebody wants that message.
// Those whose OnLag it calls have had this message, and get no more.
func (f *Followers) Publish(channel, payload []byte, appendCursor func([]byte) []byte) {
	b, d := f.table, f.table.browsers
	b.serial++
	if topics := b.match(&gossip.Message{Channel: channel}); len(topics) > 0 {
		f.cursor = appendCursor(f.cursor[:0])
		b.deliverJSON(topics, jsonpush.Message{Channel: channel, Payload: payload, Cursor: f.cursor})
	}
	if len(d.lagging) == 0 {
		return
	}
	b.FlushPending()
	for _, s := range d.lagging {
		if f.Serves(s) && s.Out.Lagging() {
			s.Browser.Round = NoRound
			s.Browser.OnLag()
		}
	}
	clear(d.lagging)
	d.lagging = d.lagging[:0]
}

package broker_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// Peers learn of a node's interest from the table when a link opens, and from
// the changes afterwards, so the two must always agree.
func TestReportedChangesAddUpToTheTable(t *testing.T) {
	kinds := []gossip.Kind{gossip.Channel, gossip.Shard, gossip.Pattern}
	reported := map[gossip.Topic]int{}
	b := broker.New(broker.Options{Budget: budget.Unlimited{}, OnChange: func(topic gossip.Topic, from, to int) {
		if from != reported[topic] {
			t.Fatalf("%v changed from %d, but the last report was %d", topic, from, reported[topic])
		}
		if reported[topic] = to; to == 0 {
			delete(reported, topic)
		}
	}})
	type subscription struct {
		who   int
		topic gossip.Topic
	}
	var subscribers [6]broker.Subscriber
	for i := range subscribers {
		subscribers[i].Out = new(outbox.Outbox)
	}
	model, random := map[subscription]bool{}, rand.New(rand.NewPCG(1, 0))
	for step := range 5000 {
		who := random.IntN(len(subscribers))
		topic := gossip.Topic{Kind: kinds[random.IntN(3)], Name: []string{"", "a", "a*", "*b"}[random.IntN(4)]}
		name := []byte(topic.Name)
		switch roll := random.IntN(20); {
		case roll == 0:
			for _, kind := range kinds {
				for found := true; found; {
					_, found = b.UnsubscribeAny(&subscribers[who], kind)
				}
			}
			maps.DeleteFunc(model, func(s subscription, _ bool) bool { return s.who == who })
		case roll < 10:
			b.Unsubscribe(&subscribers[who], topic.Kind, name)
			delete(model, subscription{who, topic})
		default:
			b.Subscribe(&subscribers[who], topic.Kind, name)
			model[subscription{who, topic}] = true
		}
		clear(name) // as the next read would

		want := map[gossip.Topic]int{}
		for s := range model {
			want[s.topic]++
			if !b.Has(&subscribers[s.who], s.topic.Kind, []byte(s.topic.Name)) {
				t.Fatalf("step %d: %v is missing", step, s)
			}
		}
		if table := maps.Collect(b.Topics(kinds...)); !maps.Equal(table, want) || !maps.Equal(reported, want) || b.Subscriptions() != len(model) {
			t.Fatalf("step %d: the table is %v and the changes give %v, want %v", step, table, reported, want)
		}
		if len(model) == 0 && (b.Bytes() != 0 || b.SubscribedClients() != 0) {
			t.Fatalf("step %d: an empty table has %d bytes and %d subscribers", step, b.Bytes(), b.SubscribedClients())
		}
		reach := want[gossip.Topic{Kind: gossip.Channel, Name: "a"}] + want[gossip.Topic{Kind: gossip.Pattern, Name: "a"}] + want[gossip.Topic{Kind: gossip.Pattern, Name: "a*"}]
		if got := b.Reach(&gossip.Message{Kind: gossip.Channel, Channel: []byte("a")}); got != reach {
			t.Fatalf("step %d: a message would reach %d, want %d", step, got, reach)
		}
	}
}

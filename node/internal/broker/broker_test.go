package broker_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
)

// Peers learn of a node's interest from the table when a link opens, and from
// the changes afterwards, so the two must always agree.
func TestReportedChangesAddUpToTheTable(t *testing.T) {
	kinds := []gossip.Kind{gossip.Channel, gossip.Shard, gossip.Pattern}
	reported := map[gossip.Topic]int{}
	b := broker.New(func(topic gossip.Topic, subscribers int) {
		if reported[topic] = subscribers; subscribers == 0 {
			delete(reported, topic)
		}
	})
	type subscription struct {
		who   int
		topic gossip.Topic
	}
	var subscribers [6]broker.Subscriber
	model, random := map[subscription]bool{}, rand.New(rand.NewPCG(1, 0))
	for step := range 5000 {
		who := random.IntN(len(subscribers))
		topic := gossip.Topic{Kind: kinds[random.IntN(3)], Name: []string{"", "a", "a*", "*b"}[random.IntN(4)]}
		name := []byte(topic.Name)
		switch roll := random.IntN(20); {
		case roll == 0:
			b.UnsubscribeSome(&subscribers[who], subscribers[who].Total())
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
			if !slices.Contains(slices.Collect(subscribers[s.who].Names(s.topic.Kind)), s.topic.Name) {
				t.Fatalf("step %d: %v is missing", step, s)
			}
		}
		if table := maps.Collect(b.Topics(kinds...)); !maps.Equal(table, want) || !maps.Equal(reported, want) || b.Subscriptions() != len(model) {
			t.Fatalf("step %d: the table is %v and the changes give %v, want %v", step, table, reported, want)
		}
		reach := want[gossip.Topic{Kind: gossip.Channel, Name: "a"}] + want[gossip.Topic{Kind: gossip.Pattern, Name: "a"}] + want[gossip.Topic{Kind: gossip.Pattern, Name: "a*"}]
		if got := b.Reach(&gossip.Message{Kind: gossip.Channel, Channel: []byte("a")}); got != reach {
			t.Fatalf("step %d: a message would reach %d, want %d", step, got, reach)
		}
	}
}

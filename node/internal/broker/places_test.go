package broker

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

func TestPlacesBehaveAsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var topics []*topic
	for i := range 5 {
		topics = append(topics, newTopic(gossip.Kind(i%3), []byte{byte(i)}))
	}
	var p places
	model := map[*topic]int{}
	for step := range 5000 {
		changed := topics[random.IntN(len(topics))]
		if _, has := model[changed]; !has {
			p.add(changed, step)
			model[changed] = step
		} else if random.IntN(4) == 0 {
			p.move(changed, step)
			model[changed] = step
		} else {
			p.remove(changed)
			delete(model, changed)
		}
		for _, one := range topics {
			want, has := model[one]
			listed := slices.Collect(p.all(one.Kind))
			if got, found := p.get(one); found != has || has && got != want || slices.Contains(listed, one) != has || len(listed) != p.count(one.Kind) {
				t.Fatalf("step %d: got %d, %v among %d; want %d, %v", step, got, found, len(listed), want, has)
			}
		}
		if int(p.total) != len(model) || len(model) == 0 && p.others != nil {
			t.Fatalf("step %d: %d topics are counted as %d, with maps %v", step, len(model), p.total, p.others)
		}
	}
}

package broker

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// Topics yields what the subscriber subscribes to. That may change between two of them, as in shrinking.Map.All.
func (s *Subscriber) Topics() iter.Seq[gossip.Topic] {
	return func(yield func(gossip.Topic) bool) {
		for kind := range gossip.Pattern + 1 {
			for t := range s.places.all(kind) {
				if !yield(t.Topic) {
					return
				}
			}
		}
	}
}

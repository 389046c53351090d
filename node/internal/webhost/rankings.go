package webhost

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

const (
	// rankingSize is the length of the status page's tables.
	rankingSize = 10
	// reuseFactor is for how many times its own duration a scan's result is reused, up
	// to maxReuse. That bounds the cost however many people watch.
	reuseFactor = 200
	maxReuse    = time.Minute
)

// Top implements web.Node.
func (h *Host) Top(ctx context.Context, q top.Query) (top.Report, error) {
	round := h.engine.AskTop()
	select {
	case <-round.Done():
		return round.Report(q), nil
	case <-ctx.Done():
		return top.Report{}, ctx.Err()
	}
}

// rankings are the tables of the status page, which take a scan of all topics and clients.
type rankings struct {
	// mu is held throughout a scan, so that requests which come meanwhile share its
	// result. It is taken before the engine's lock.
	mu       sync.Mutex
	channels []web.Channel
	slowest  []web.Laggard
	staleAt  time.Time
}

// get returns lists that never change afterwards.
func (r *rankings) get(e *engine.Engine) ([]web.Channel, []web.Laggard) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !time.Now().Before(r.staleAt) {
		s := e.AcquireAfterOthers()
		began := time.Now()
		r.channels = largestChannels(e, s)
		e.Release()
		r.slowest = slowestSubscribers(e)
		r.staleAt = time.Now().Add(min(reuseFactor*time.Since(began), maxReuse))
	}
	return r.channels, r.slowest
}

// largestChannels yields the lock as it goes, and gives up if the node stops.
func largestChannels(e *engine.Engine, s *engine.State) (largest []web.Channel) {
	var name []byte
	for kind, label := range [...]string{gossip.Channel: "channel", gossip.Shard: "shard", gossip.Pattern: "pattern"} {
		kind := gossip.Kind(kind)
		consider := func(topic string) (goOn bool) {
			name = append(name[:0], topic...)
			s.Budget().Charge(len(name))
			largest = rankChannel(largest, web.Channel{Name: topic, Kind: label, Subscribers: s.ClusterSubscribers(kind, name)})
			e.YieldIfSpent()
			return !s.Stopping()
		}
		for topic := range s.Broker.Topics(kind) {
			if !consider(topic.Name) {
				return largest
			}
		}
		for topic := range s.Peers().TopicCountsLocked(kind) {
			if !consider(topic) {
				return largest
			}
		}
	}
	return largest
}

// rankChannel allows for a scan that meets a channel more than once.
func rankChannel(largest []web.Channel, c web.Channel) []web.Channel {
	if c.Subscribers == 0 || slices.ContainsFunc(largest, func(ranked web.Channel) bool { return ranked.Name == c.Name && ranked.Kind == c.Kind }) {
		return largest
	}
	return rank(largest, c, func(a, b web.Channel) bool {
		return a.Subscribers > b.Subscribers || a.Subscribers == b.Subscribers && a.Name < b.Name
	})
}

func slowestSubscribers(e *engine.Engine) (slowest []web.Laggard) {
	all := e.SlowestSubscribers()
	for _, s := range all[:min(len(all), rankingSize)] {
		slowest = append(slowest, web.Laggard{ID: s.ID, Addr: string(s.Addr), Name: string(s.Name), PendingBytes: s.PendingBytes})
	}
	return slowest
}

// rank inserts an item in a sorted list that it holds to rankingSize.
func rank[T any](ranked []T, item T, before func(a, b T) bool) []T {
	place := len(ranked)
	for place > 0 && before(item, ranked[place-1]) {
		place--
	}
	if place == rankingSize {
		return ranked
	}
	return slices.Insert(ranked[:min(len(ranked), rankingSize-1)], place, item)
}

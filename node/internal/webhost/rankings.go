package webhost

import (
	"slices"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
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
		defer e.Release()
		began := time.Now()
		r.channels, r.slowest = busiestChannels(e, s), slowestSubscribers(e, s)
		r.staleAt = time.Now().Add(min(reuseFactor*time.Since(began), maxReuse))
	}
	return r.channels, r.slowest
}

// busiestChannels yields the lock as it goes, and gives up if the node stops.
func busiestChannels(e *engine.Engine, s *engine.State) (top []web.Channel) {
	var name []byte
	for kind, label := range [...]string{gossip.Channel: "channel", gossip.Shard: "shard", gossip.Pattern: "pattern"} {
		kind := gossip.Kind(kind)
		consider := func(topic string) (goOn bool) {
			name = append(name[:0], topic...)
			s.Budget().Charge(len(name))
			top = rankChannel(top, web.Channel{Name: topic, Kind: label, Subscribers: s.ClusterSubscribers(kind, name)})
			e.YieldIfSpent()
			return !s.Stopping()
		}
		for topic := range s.Broker.Topics(kind) {
			if !consider(topic.Name) {
				return top
			}
		}
		for topic := range s.Peers().TopicCountsLocked(kind) {
			if !consider(topic) {
				return top
			}
		}
	}
	return top
}

// rankChannel allows for a scan that meets a channel more than once.
func rankChannel(top []web.Channel, c web.Channel) []web.Channel {
	if c.Subscribers == 0 || slices.ContainsFunc(top, func(ranked web.Channel) bool { return ranked.Name == c.Name && ranked.Kind == c.Kind }) {
		return top
	}
	return rank(top, c, func(a, b web.Channel) bool {
		return a.Subscribers > b.Subscribers || a.Subscribers == b.Subscribers && a.Name < b.Name
	})
}

// slowestSubscribers yields the lock as it goes.
func slowestSubscribers(e *engine.Engine, s *engine.State) (top []web.Laggard) {
	for c := range s.Clients() {
		pending := c.Out.Pending()
		if pending > 0 && c.Subscribed() && !slices.ContainsFunc(top, func(ranked web.Laggard) bool { return ranked.ID == c.ID }) {
			top = rank(top, web.Laggard{ID: c.ID, Addr: c.Conn.RemoteAddr().String(), Name: c.Name, PendingBytes: pending},
				func(a, b web.Laggard) bool { return a.PendingBytes > b.PendingBytes })
		}
		e.YieldIfSpent()
	}
	return top
}

// rank inserts an item in a sorted list that it holds to rankingSize.
func rank[T any](top []T, item T, before func(a, b T) bool) []T {
	place := len(top)
	for place > 0 && before(item, top[place-1]) {
		place--
	}
	if place == rankingSize {
		return top
	}
	return slices.Insert(top[:min(len(top), rankingSize-1)], place, item)
}

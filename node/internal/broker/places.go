package broker

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// places gives a subscriber's index in each of its topics. Most subscribers have one, which takes no map.
type places struct {
	first      *topic // may be nil, even if there are others
	firstPlace int32
	total      int32
	others     *[gossip.Pattern + 1]shrinking.Map[*topic, int] // by kind; nil while there are none
}

func (p *places) count(kind gossip.Kind) (n int) {
	if p.first != nil && p.first.Kind == kind {
		n++
	}
	if p.others != nil {
		n += p.others[kind].Len()
	}
	return n
}

func (p *places) get(t *topic) (place int, found bool) {
	if t == p.first || p.others == nil {
		return int(p.firstPlace), t == p.first
	}
	return p.others[t.Kind].Get(t)
}

// add is for a topic that is not there yet, and move for one that is.
func (p *places) add(t *topic, place int) {
	if p.total++; p.first == nil {
		p.first = t
	} else if p.others == nil {
		p.others = new([gossip.Pattern + 1]shrinking.Map[*topic, int])
	}
	p.move(t, place)
}

func (p *places) move(t *topic, place int) {
	if t == p.first {
		p.firstPlace = int32(place)
	} else {
		p.others[t.Kind].Put(t, place)
	}
}

func (p *places) remove(t *topic) {
	if p.total--; t == p.first {
		p.first = nil
		return
	}
	all := p.others
	if all[t.Kind].Delete(t); all[gossip.Channel].Len()+all[gossip.Shard].Len()+all[gossip.Pattern].Len() == 0 {
		p.others = nil
	}
}

// all yields the topics of a kind, on the terms of shrinking.Map.All.
func (p *places) all(kind gossip.Kind) iter.Seq[*topic] {
	return func(yield func(*topic) bool) {
		if p.first != nil && p.first.Kind == kind && !yield(p.first) || p.others == nil {
			return
		}
		for t := range p.others[kind].All() {
			if !yield(t) {
				return
			}
		}
	}
}

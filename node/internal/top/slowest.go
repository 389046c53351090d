package top

import (
	"cmp"
	"slices"
)

// Slowest keeps the MaxRows subscribers with most output waiting, of those that it is offered.
type Slowest struct{ ranked []laggard }

type laggard struct {
	Identity
	pending int64
}

// Offer takes a subscriber. A scan may meet one twice.
func (s *Slowest) Offer(who Identity, pendingBytes int64) {
	place, _ := slices.BinarySearchFunc(s.ranked, pendingBytes, func(l laggard, pending int64) int { return cmp.Compare(pending, l.pending) })
	full := len(s.ranked) == MaxRows
	if pendingBytes == 0 || full && pendingBytes <= s.ranked[MaxRows-1].pending ||
		slices.ContainsFunc(s.ranked, func(l laggard) bool { return l.ID == who.ID }) {
		return
	}
	s.ranked = slices.Insert(first(s.ranked, MaxRows-1), place, laggard{who, pendingBytes})
}

// Subscribers returns them, the slowest first.
func (s *Slowest) Subscribers() (subscribers []Subscriber) {
	for _, l := range s.ranked {
		subscribers = append(subscribers, Subscriber{l.client(), l.pending})
	}
	return subscribers
}

package history

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/ordered"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// maxLookupWork bounds one lookup in an index of readers' patterns, to about a millisecond.
const maxLookupWork = 1 << 20

// Selection is the channels that a reader wants. It must be complete before its
// first read, and from then on is guarded by the mesh's lock.
type Selection struct {
	channels shrinking.Map[string, struct{}]
	patterns pattern.Index[struct{}]
	prefixes ordered.Map[struct{}] // of the patterns
}

// NewSelection returns a selection of no channels.
func NewSelection() *Selection { return &Selection{prefixes: ordered.NewMap[struct{}]()} }

// AddChannel selects a channel.
func (s *Selection) AddChannel(name string) { s.channels.Put(name, struct{}{}) }

// AddPattern selects the channels that match a pattern.
func (s *Selection) AddPattern(p string) {
	s.patterns.Put(p, struct{}{})
	s.prefixes.Set(pattern.OutlineOf(p).Prefix, struct{}{})
}

// Names yields the channels and then the patterns.
func (s *Selection) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range s.channels.All() {
			if !yield(name) {
				return
			}
		}
		for name := range s.patterns.All() {
			if !yield(name) {
				return
			}
		}
	}
}

// Select makes a selection of channels and of those that match patterns.
func Select(channels, patterns []string) *Selection {
	s := NewSelection()
	for _, name := range channels {
		s.AddChannel(name)
	}
	for _, p := range patterns {
		s.AddPattern(p)
	}
	return s
}

func (s *Selection) names(channel string) bool {
	_, named := s.channels.Get(channel)
	return named
}

// matcher tests channels against a selection in steps of bounded cost.
type matcher struct {
	*Selection
	hidden []string
	budget budget.Meter
	// While the index is too slow for a channel, its patterns are tried one at a step.
	slowChannel string
	untried     *pattern.Cursor[struct{}]
}

// selects reports whether a channel is selected. If that is not yet decided, the
// next call for the same channel goes on with it.
func (m *matcher) selects(channel string) (selected, decided bool) {
	if slices.Contains(m.hidden, channel) {
		return false, true
	}
	if m.untried != nil && channel == m.slowChannel {
		m.budget.Charge(budget.Unknown)
		p, _, more := m.untried.Next()
		if more && !pattern.Compile(p).MatchString(channel) {
			return false, false
		}
		m.untried = nil
		return more, true
	}
	if m.budget.Charge(len(channel)); m.names(channel) {
		return true, true
	}
	m.patterns.Meter = m.budget
	name := unsafe.Slice(unsafe.StringData(channel), len(channel)) // a lookup only reads it
	matches, complete := m.patterns.AppendMatchesWithin(nil, name, maxLookupWork)
	if len(matches) > 0 || complete {
		return len(matches) > 0, true
	}
	m.slowChannel, m.untried = channel, m.patterns.Cursor()
	return false, false
}

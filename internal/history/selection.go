package history

import (
	"container/heap"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// Selection is the channels that a reader wants. It is used under the mesh's lock.
type Selection struct {
	channels map[string]struct{}
	patterns pattern.Index[struct{}]
	prefixes btree.Set[string] // of the patterns
	name     []byte            // scratch
	matches  []struct{}
}

// NewSelection returns a selection of no channels. It must be complete before its first read.
func NewSelection() *Selection { return &Selection{channels: map[string]struct{}{}} }

// AddChannel selects a channel.
func (s *Selection) AddChannel(name string) { s.channels[name] = struct{}{} }

// AddPattern selects the channels that match a pattern.
func (s *Selection) AddPattern(p string) {
	s.patterns.Put(p, struct{}{})
	s.prefixes.Insert(pattern.OutlineOf(p).Prefix)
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
	_, named := s.channels[channel]
	return named
}

func (s *Selection) patternsMatch(channel string) bool {
	s.name = append(s.name[:0], channel...)
	s.matches = s.patterns.AppendMatches(s.matches[:0], s.name)
	return len(s.matches) > 0
}

// found is the first selected entries of a log, in whole records.
type found struct {
	entries []*entry
	limit   int
	more    bool // a selected entry follows them
}

// add takes the next selected entry, or reports that there is no room for it.
func (f *found) add(e *entry) bool {
	if f.more = len(f.entries) >= f.limit && e.seq != f.entries[len(f.entries)-1].seq; !f.more {
		f.entries = append(f.entries, e)
	}
	return !f.more
}

// find looks for about limit selected entries from an ordinal on. Walking the
// log is quick when many entries are selected or few are left, and going by
// channel when few channels could be. It gives both a doubling budget, so that
// it costs about what the better one does.
func (s *Selection) find(log *messageLog, ordinal uint64, limit int) found {
	f := found{limit: limit}
	for budget := 64; ; budget *= 2 {
		for stop := min(log.end, ordinal+uint64(budget)); ordinal < stop; ordinal++ {
			e := log.at(ordinal)
			if (s.names(e.channel.name) || s.patternsMatch(e.channel.name)) && !f.add(e) {
				return f
			}
		}
		if ordinal == log.end {
			return f
		}
		if lanes, withinBudget := s.lanes(log, ordinal, budget); withinBudget {
			for heap.Init(&lanes); len(lanes) > 0 && f.add(log.at(lanes[0][0])); {
				if lanes[0] = lanes[0][1:]; len(lanes[0]) == 0 {
					heap.Pop(&lanes)
				} else {
					heap.Fix(&lanes, 0)
				}
			}
			return f
		}
	}
}

// lanes returns the ordinals from a given one on of each selected channel,
// unless that means looking at more channels than the budget.
func (s *Selection) lanes(log *messageLog, from uint64, budget int) (all lanes, withinBudget bool) {
	add := func(c *channel) {
		if i, _ := slices.BinarySearch(c.kept(), from); i < len(c.kept()) {
			all = append(all, c.kept()[i:])
		}
	}
	if budget -= len(s.channels) + s.prefixes.Len(); budget < 0 {
		return nil, false
	}
	for name := range s.channels {
		if c, kept := log.channels.Get(name); kept {
			add(c)
		}
	}
	prefixes := s.prefixes.Keys()
	for i, outer := 0, 0; i < len(prefixes); i++ {
		prefix := prefixes[i]
		if i > 0 && strings.HasPrefix(prefix, prefixes[outer]) {
			continue
		}
		outer = i
		log.channels.Ascend(prefix, func(name string, c *channel) bool {
			if budget--; budget < 0 || !strings.HasPrefix(name, prefix) {
				return false
			}
			if !s.names(name) && s.patternsMatch(name) {
				add(c)
			}
			return true
		})
	}
	return all, budget >= 0
}

// lanes is a heap of lists of ordinals, by their first.
type lanes [][]uint64

func (l lanes) Len() int           { return len(l) }
func (l lanes) Less(i, j int) bool { return l[i][0] < l[j][0] }
func (l lanes) Swap(i, j int)      { l[i], l[j] = l[j], l[i] }
func (l *lanes) Push(lane any)     { *l = append(*l, lane.([]uint64)) }

func (l *lanes) Pop() any {
	*l = (*l)[:len(*l)-1]
	return nil
}

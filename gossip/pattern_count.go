package gossip

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// patternCount counts the distinct patterns that have subscribers on peers. It groups
// them by the set of tables that subscribe, so that after a table is dropped the new
// total takes a look at each group rather than at each pattern.
type patternCount struct {
	groups  shrinking.Map[uint64, *patternGroup] // by the sum of their tables' ids
	counted int
	stale   bool // a table has been dropped since counted was right
}

type patternGroup struct {
	tables   []*peerTable
	patterns int
}

func (g *patternGroup) counts() bool {
	return slices.ContainsFunc(g.tables, func(t *peerTable) bool { return t.peer != nil })
}

// add counts a topic's list of entries in or out, if the topic is a pattern.
func (c *patternCount) add(kind Kind, first *tableEntry, by int) {
	if kind != Pattern || first == nil {
		return
	}
	var key uint64
	for h := first; h != nil; h = h.next {
		if h.subscribers > 0 {
			key += h.table.id
		}
	}
	g, _ := c.groups.Get(key)
	if g == nil {
		g = new(patternGroup)
		for h := first; h != nil; h = h.next {
			if h.subscribers > 0 {
				g.tables = append(g.tables, h.table)
			}
		}
		c.groups.Put(key, g)
	}
	if g.counts() {
		c.counted += by
	}
	if g.patterns += by; g.patterns == 0 {
		c.groups.Delete(key)
	}
}

func (c *patternCount) total() int {
	if c.stale {
		c.counted, c.stale = 0, false
		for _, g := range c.groups.All() {
			if g.counts() {
				c.counted += g.patterns
			}
		}
	}
	return c.counted
}

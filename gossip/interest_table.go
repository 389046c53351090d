package gossip

import (
	"iter"
	"math/rand/v2"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// maxReusedMatches is the longest list of matches that is kept for reuse.
const maxReusedMatches = 4096

// interestTable holds what all peers want, by topic, so that a publish costs
// one lookup however many peers there are. Each topic has a list of entries.
type interestTable struct {
	channels     [Pattern]shrinking.Names[*tableEntry]
	patterns     pattern.Index[*tableEntry]
	patternCount patternCount
	dropped      [Pattern + 1]int // entries whose table is dropped, by kind
	matches      []*tableEntry    // scratch for match
}

// peerTable is what a peer has said on one link. A topic that it repeats on the
// next link moves to that link's table, so the stale ones can be dropped together.
type peerTable struct {
	peer            *peer  // nil once the table is dropped
	id              uint64 // random, for patternCount
	kept            bool   // it lists kept patterns, which have no subscribers
	entries         [Pattern + 1]int
	subscribers     int
	present         int  // entries of the peer's presence
	presenceDropped bool // they are being removed
	// single ends every list in which this table comes last with one subscriber. Most
	// topics have one subscriber in the whole cluster, and so need no entry of their own.
	single tableEntry
}

func newPeerTable(p *peer, kept bool) *peerTable {
	t := &peerTable{peer: p, id: rand.Uint64(), kept: kept}
	t.single = tableEntry{table: t, subscribers: 1}
	return t
}

// entry returns an entry of the table that leads to next. It reuses spare, unless that is nil or shared.
func (t *peerTable) entry(subscribers uint32, next, spare *tableEntry) *tableEntry {
	if subscribers == 1 && next == nil {
		return &t.single
	}
	if spare == nil || spare == &spare.table.single {
		spare = new(tableEntry)
	}
	*spare = tableEntry{table: t, next: next, subscribers: subscribers}
	return spare
}

func (t *peerTable) empty() bool { return t.entries == [Pattern + 1]int{} && t.present == 0 }

// tableEntry is one table's entry for a topic.
type tableEntry struct {
	table       *peerTable
	next        *tableEntry
	subscribers uint32
}

// total returns the subscribers that count in the list that starts at h, which may be nil.
func (h *tableEntry) total() (subscribers int) {
	for ; h != nil; h = h.next {
		if h.table.peer != nil {
			subscribers += int(h.subscribers)
		}
	}
	return subscribers
}

// match returns the lists of the topics that a message reaches, valid until the next call.
func (t *interestTable) match(kind Kind, channel []byte) []*tableEntry {
	t.matches = t.matches[:0]
	if channels := &t.channels[kind]; channels.Len() > 0 {
		if first, ok := channels.Get(channel); ok {
			t.matches = append(t.matches, first)
		}
	}
	if kind == Channel && t.patterns.Len() > 0 {
		t.matches = t.patterns.AppendMatches(t.matches, channel)
	}
	return t.matches
}

func (t *interestTable) wants(p *peer, kind Kind, channel []byte) bool {
	for _, h := range t.match(kind, channel) {
		for ; h != nil; h = h.next {
			if h.table.peer == p {
				return true
			}
		}
	}
	return false
}

func (t *interestTable) find(kind Kind, name []byte) (first *tableEntry) {
	if kind == Pattern {
		first, _ = t.patterns.Get(name)
	} else {
		first, _ = t.channels[kind].Get(name)
	}
	return first
}

// all may be used across changes to the table.
func (t *interestTable) all(kind Kind) iter.Seq2[string, *tableEntry] {
	if kind == Pattern {
		return t.patterns.All()
	}
	return t.channels[kind].All()
}

// set records a topic in a table, in place of what its peer said before.
func (t *interestTable) set(table *peerTable, kind Kind, name []byte, subscribers uint32) {
	was := t.find(kind, name)
	t.patternCount.add(kind, was, -1)
	// A new entry goes first, since the last may be shared and cannot lead to another.
	first := was
	place, next := &first, was
	var old *tableEntry
	for at := &first; *at != nil; at = &(*at).next {
		if h := *at; h.table.peer == table.peer && h.table.kept == table.kept {
			h.table.entries[kind]--
			h.table.subscribers -= int(h.subscribers)
			place, next, old = at, h.next, h
			break
		}
	}
	if *place = next; subscribers > 0 || table.kept {
		*place = table.entry(subscribers, next, old)
		table.entries[kind]++
		table.subscribers += int(subscribers)
	}
	t.patternCount.add(kind, first, 1)
	if first != was {
		t.store(kind, string(name), first)
	}
}

// drop stops a table from counting. Its entries stay until removeDropped.
func (t *interestTable) drop(table *peerTable) {
	table.peer = nil
	for kind, entries := range table.entries {
		t.dropped[kind] += entries
	}
	if table.entries[Pattern] > 0 {
		t.patternCount.stale = true
	}
}

func (t *interestTable) hasDropped() bool { return t.dropped != [Pattern + 1]int{} }

// removeDropped removes the entries of dropped tables from a topic's list.
func (t *interestTable) removeDropped(kind Kind, name string, was *tableEntry) {
	first, changed := was, false
	for place := &first; *place != nil; {
		if (*place).table.peer != nil {
			place = &(*place).next
			continue
		}
		if !changed {
			t.patternCount.add(kind, was, -1)
		}
		*place, changed = (*place).next, true
		t.dropped[kind]--
	}
	if changed {
		t.patternCount.add(kind, first, 1)
	}
	if first != was {
		t.store(kind, name, first)
	}
}

// store sets the start of a topic's list. nil removes the topic.
func (t *interestTable) store(kind Kind, name string, first *tableEntry) {
	switch {
	case kind == Pattern && first != nil:
		t.patterns.Put(name, first)
	case kind == Pattern:
		t.patterns.Delete(name)
		if cap(t.matches) > maxReusedMatches {
			t.matches = nil
		}
	case first != nil:
		t.channels[kind].Put(name, first)
	default:
		t.channels[kind].Delete(name)
	}
}

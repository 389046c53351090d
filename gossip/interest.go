package gossip

import (
	"iter"
	"maps"
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// SetInterestLocked tells the peers how many subscribers a topic now has here.
func (m *Mesh) SetInterestLocked(topic Topic, subscribers int) {
	m.version++
	for _, l := range m.links {
		l.sendInterest(topic, subscribers)
		l.requestMark()
		if l.awaitedSince == 0 {
			l.awaitedSince = m.nowLocked()
		}
	}
}

// VersionLocked numbers the last SetInterestLocked.
func (m *Mesh) VersionLocked() uint64 { return m.version }

// ConfirmedLocked returns the version that every open link has acknowledged.
// Up to it, a later publish on any member honours the changes: a peer with no
// open link learns of them before it replays.
func (m *Mesh) ConfirmedLocked() uint64 {
	confirmed := m.version
	for _, l := range m.links {
		confirmed = min(confirmed, l.confirmed)
	}
	return confirmed
}

// SubscribersLocked returns the number of subscribers that a topic has on peers.
func (m *Mesh) SubscribersLocked(kind Kind, name []byte) int {
	if e := m.interest.find(kind, name); e != nil {
		return e.total
	}
	return 0
}

// TopicsLocked yields the names of one kind that have subscribers on peers.
func (m *Mesh) TopicsLocked(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, e := range m.interest.all(kind) {
			if e.total > 0 && !yield(name) {
				return
			}
		}
	}
}

// PatternsLocked returns the number of distinct patterns that have subscribers on peers.
func (m *Mesh) PatternsLocked() int {
	onlyKept := map[*interestEntry]struct{}{}
	for _, p := range m.peers {
		for _, pattern := range p.keeps {
			if e := m.interest.find(Pattern, []byte(pattern)); e.total == 0 {
				onlyKept[e] = struct{}{}
			}
		}
	}
	return m.interest.patterns.Len() - len(onlyKept)
}

// interestTable holds what all peers want, by topic, so that a publish costs
// one lookup however many peers there are.
type interestTable struct {
	channels [Pattern]map[string]*interestEntry
	patterns pattern.Index[*interestEntry]
	matches  []*interestEntry // scratch for match
}

type interestEntry struct {
	holders []holder // never empty
	total   int
}

type holder struct {
	peer        *peer
	subscribers int
	table       uint32 // the peer's table in which it last said so
	keeps       bool   // it wants the messages even with no subscriber
}

func (e *interestEntry) indexOf(p *peer) int {
	return slices.IndexFunc(e.holders, func(h holder) bool { return h.peer == p })
}

// match returns the entries that a message reaches, valid until the next call.
func (t *interestTable) match(kind Kind, channel []byte) []*interestEntry {
	t.matches = t.matches[:0]
	if e := t.channels[kind][string(channel)]; e != nil {
		t.matches = append(t.matches, e)
	}
	if kind == Channel {
		t.matches = t.patterns.AppendMatches(t.matches, channel)
	}
	return t.matches
}

func (t *interestTable) wants(p *peer, kind Kind, channel []byte) bool {
	return slices.ContainsFunc(t.match(kind, channel), func(e *interestEntry) bool { return e.indexOf(p) >= 0 })
}

func (t *interestTable) find(kind Kind, name []byte) *interestEntry {
	if kind == Pattern {
		e, _ := t.patterns.Get(name)
		return e
	}
	return t.channels[kind][string(name)]
}

func (t *interestTable) all(kind Kind) iter.Seq2[string, *interestEntry] {
	if kind == Pattern {
		return t.patterns.All()
	}
	return maps.All(t.channels[kind])
}

// set records a peer's number of subscribers for a topic.
func (t *interestTable) set(p *peer, kind Kind, name []byte, subscribers int) {
	e := t.find(kind, name)
	if e == nil {
		e = t.add(kind, string(name))
	}
	e.set(p, subscribers)
	if len(e.holders) == 0 {
		t.remove(kind, string(name))
	}
}

func (e *interestEntry) set(p *peer, subscribers int) {
	old := e.take(p)
	e.put(holder{p, subscribers, p.table, old.keeps})
}

// keep records a pattern whose messages a peer keeps.
func (t *interestTable) keep(p *peer, pattern string) {
	e := t.find(Pattern, []byte(pattern))
	if e == nil {
		e = t.add(Pattern, pattern)
	}
	e.put(holder{p, e.take(p).subscribers, p.table, true})
	p.keeps = append(p.keeps, pattern)
}

// take removes a peer from an entry, and returns what it held.
func (e *interestEntry) take(p *peer) (h holder) {
	if i := e.indexOf(p); i >= 0 {
		h = e.holders[i]
		e.holders = slices.Delete(e.holders, i, i+1)
		e.total -= h.subscribers
		p.subscriptions -= h.subscribers
	}
	return h
}

func (e *interestEntry) put(h holder) {
	if h.subscribers > 0 || h.keeps {
		e.holders = append(e.holders, h)
		e.total += h.subscribers
		h.peer.subscriptions += h.subscribers
	}
}

// drop forgets all that a peer wants.
func (t *interestTable) drop(p *peer) {
	p.table++
	t.dropStale(p)
}

// dropStale forgets a peer's kept patterns, and what is not in its latest table.
// It scans every entry, which is rare, rather than keep a second index by peer.
func (t *interestTable) dropStale(p *peer) {
	for kind := Channel; kind <= Pattern && (p.subscriptions > 0 || len(p.keeps) > 0); kind++ {
		for name, e := range t.all(kind) {
			if h := e.take(p); h.table == p.table && h.subscribers > 0 {
				e.put(holder{p, h.subscribers, h.table, false})
			} else if len(e.holders) == 0 {
				t.remove(kind, name)
			}
		}
	}
	p.keeps = nil
}

func (t *interestTable) add(kind Kind, name string) *interestEntry {
	e := new(interestEntry)
	switch {
	case kind == Pattern:
		t.patterns.Put(name, e)
	case t.channels[kind] == nil:
		t.channels[kind] = map[string]*interestEntry{name: e}
	default:
		t.channels[kind][name] = e
	}
	return e
}

func (t *interestTable) remove(kind Kind, name string) {
	if kind == Pattern {
		t.patterns.Delete(name)
	} else {
		delete(t.channels[kind], name)
	}
}

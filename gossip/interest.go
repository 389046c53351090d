package gossip

import (
	"iter"
	"slices"
)

// SubscribersLocked returns the number of subscribers that a topic has on peers.
func (m *Mesh) SubscribersLocked(kind Kind, name []byte) int {
	return m.interest.find(kind, name).total()
}

// TopicCountsLocked yields each name of one kind that the mesh holds, with its number
// of subscribers on peers. That is 0 for a pattern that peers only keep, and for what
// a departed peer left behind: they are yielded too, so that every step is short. The
// loop may release the lock between steps. A name that has subscribers throughout is
// then yielded once; one that comes and goes may be left out or repeated.
func (m *Mesh) TopicCountsLocked(kind Kind) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for name, first := range m.interest.all(kind) {
			if !yield(name, first.total()) {
				return
			}
		}
	}
}

// TopicsLocked yields the names of TopicCountsLocked that have subscribers. Just
// after a large peer has gone, one step may pass over many that have none.
func (m *Mesh) TopicsLocked(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, subscribers := range m.TopicCountsLocked(kind) {
			if subscribers > 0 && !yield(name) {
				return
			}
		}
	}
}

// PatternsLocked returns the number of distinct patterns that have subscribers on peers.
func (m *Mesh) PatternsLocked() int { return m.interest.patternCount.total() }

// TopicCountLocked returns the number of distinct topics that peers want, or wanted until lately.
func (m *Mesh) TopicCountLocked() int {
	return m.interest.channels[Channel].Len() + m.interest.channels[Shard].Len() + m.interest.patterns.Len()
}

// newTable starts an empty table of the peer's subscriptions, or of its kept patterns.
func (p *peer) newTable(kept bool) *peerTable {
	// Links that break before they have sent anything must not leave empty tables behind.
	p.tables = slices.DeleteFunc(p.tables, func(t *peerTable) bool { return t.empty() && (p.link == nil || t != p.link.table) })
	t := newPeerTable(p, kept)
	p.tables = append(p.tables, t)
	return t
}

func (p *peer) subscriptions() (total int) {
	for _, t := range p.tables {
		total += t.subscribers
	}
	return total
}

// dropTablesLocked takes a peer's tables, apart from those given, out of every count
// at once. Their entries are removed afterwards, over as many holds as that takes.
func (m *Mesh) dropTablesLocked(p *peer, except ...*peerTable) {
	for _, t := range p.tables {
		if !slices.Contains(except, t) {
			m.interest.drop(t)
			m.dropPresenceLocked(p, t)
		}
	}
	p.tables = slices.Clone(except)
	if m.interest.hasDropped() && !m.sweeping && m.ctx.Err() == nil {
		m.sweeping = true
		m.workers.Go(m.sweepInterest)
	}
}

// sweepInterest is the goroutine that removes the entries of dropped tables. It
// looks through all entries of their kind, which saves every entry an index by peer.
func (m *Mesh) sweepInterest() {
	m.Lock()
	defer m.Unlock()
	for m.interest.hasDropped() && m.ctx.Err() == nil {
		for kind := Channel; kind <= Pattern; kind++ {
			for name, first := range m.interest.all(kind) {
				if m.interest.dropped[kind] == 0 || m.ctx.Err() != nil {
					break
				}
				m.interest.removeDropped(kind, name, first)
				if m.lock.Charge(len(name)); m.lock.Spent() {
					m.yieldLocked()
				}
			}
		}
	}
	m.sweeping = false
}

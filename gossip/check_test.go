package gossip

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// check watches a cluster for violations of a promise. Its methods run under the
// cluster's lock and that of the node concerned, and call violateLocked.
type check interface {
	published(*simMessage)
	delivered(*simNode, *simMessage)
	reported(*simNode, Event)
	// holdEnded ends each hold of a node's lock.
	holdEnded(*simNode)
	// outstanding says what a node has yet to do, after the last fault is healed.
	outstanding(*simNode) []string
}

// allChecks watch every seed and scenario. To add one, embed noCheck and list it here.
var allChecks = []func(*cluster) check{newDeliveryCheck, newHoldCheck, newCountCheck, newVersionCheck, newQueueCheck, newAcksCheck, newPresenceCheck}

type noCheck struct{}

func (noCheck) published(*simMessage)           {}
func (noCheck) delivered(*simNode, *simMessage) {}
func (noCheck) reported(*simNode, Event)        {}
func (noCheck) holdEnded(*simNode)              {}
func (noCheck) outstanding(*simNode) []string   { return nil }

// gapCheck refuses gaps for which a run gives no cause.
type gapCheck struct {
	noCheck
	cluster *cluster
	caused  func(Event) bool
}

func (k gapCheck) reported(n *simNode, e Event) {
	if e.Type == EventGap && !k.caused(e) {
		k.cluster.violateLocked("needless gap: %v reported %+v", n, e)
	}
}

func (c *cluster) allowGapsOnly(caused func(Event) bool) {
	c.checks = append(c.checks, gapCheck{cluster: c, caused: caused})
}

func (c *cluster) forbidGaps() { c.allowGapsOnly(func(Event) bool { return false }) }

// holdCheck times the waits of confirmations and of publishers.
type holdCheck struct {
	noCheck
	cluster   *cluster
	fullSince map[*simNode]time.Duration
	flagged   map[*simNode]bool
	pacers    map[*peer]hold // which outlast a link if the next goes straight on from it
}

// hold is when a peer that is waited for was linked, and when it last moved.
type hold struct{ opened, progressAt time.Duration }

func newHoldCheck(c *cluster) check {
	return &holdCheck{cluster: c, fullSince: map[*simNode]time.Duration{}, flagged: map[*simNode]bool{}, pacers: map[*peer]hold{}}
}

func (k *holdCheck) holdEnded(n *simNode) {
	m := n.mesh
	if i := slices.IndexFunc(n.unconfirmed, func(c *change) bool { return c.version > m.ConfirmedLocked() }); i >= 0 {
		var holds []hold
		for _, l := range m.links {
			if l.confirmed < n.unconfirmed[i].version {
				holds = append(holds, hold{l.opened, l.progressAt})
			}
		}
		k.limit(n, "a confirmation", n.unconfirmed[i].made, holds)
	}
	if holds := k.followPacers(m); !m.FullLocked() {
		delete(k.fullSince, n)
	} else if since, held := k.fullSince[n]; held {
		k.limit(n, "publishers", since, holds)
	} else {
		k.fullSince[n] = m.nowLocked()
	}
}

// followPacers returns the holds on a log. Only a link that paces publishers
// counts as moving, so handshakes alone extend no wait.
func (k *holdCheck) followPacers(m *Mesh) (holds []hold) {
	for _, p := range m.peers {
		h, known := k.pacers[p]
		switch l := p.link; {
		case l != nil && l.pacesPublishers:
			if h.progressAt = l.progressAt; !known {
				h.opened = l.opened
			}
			if k.pacers[p] = h; l.released < m.HeadLocked() {
				holds = append(holds, h)
			}
		case !known || m.nowLocked() > p.keepUntil+m.tickInterval():
			delete(k.pacers, p)
		case p.keepAfter < m.HeadLocked():
			holds = append(holds, h)
		}
	}
	return holds
}

// limit allows a wait to pass the link timeout only for a slow but live peer:
// one that was linked when the wait began, and has moved within the timeout.
func (k *holdCheck) limit(n *simNode, whom string, since time.Duration, holds []hold) {
	// A node that is busy itself waits for nobody meanwhile.
	now := n.mesh.nowLocked()
	if now-max(since, n.busyUntil) <= simTimeout || k.flagged[n] {
		return
	}
	undue := func(h hold) bool { return h.opened > since || now-h.progressAt > simTimeout }
	if len(holds) == 0 || slices.ContainsFunc(holds, undue) {
		k.flagged[n] = true
		k.cluster.violateLocked("held: %v kept %s waiting for %v", n, whom, now-since)
	}
}

// countCheck wants each node to end up with the true counts of its peers.
type countCheck struct {
	noCheck
	cluster *cluster
}

func newCountCheck(c *cluster) check { return countCheck{cluster: c} }

func (k countCheck) outstanding(n *simNode) []string {
	want, got := map[Topic]int{}, map[Topic]int{}
	for _, other := range k.cluster.peersOfLocked(n) {
		for topic, s := range other.subscriptions {
			want[topic] += s.subscribers
		}
	}
	for kind := Channel; kind <= Pattern; kind++ {
		for name := range n.mesh.TopicsLocked(kind) {
			got[Topic{kind, name}] = n.mesh.SubscribersLocked(kind, []byte(name))
		}
	}
	patterns := 0
	for topic := range want {
		if topic.Kind == Pattern {
			patterns++
		}
	}
	if n.mesh.PatternsLocked() != patterns || n.mesh.interest.hasDropped() {
		return []string{fmt.Sprintf("counts: %v has %d patterns, want %d, and %v stale entries", n, n.mesh.PatternsLocked(), patterns, n.mesh.interest.dropped)}
	}
	if !maps.Equal(got, want) {
		return []string{fmt.Sprintf("counts: %v has %v, want %v", n, got, want)}
	}
	return nil
}

// peersOfLocked returns the other running nodes of a node's cluster.
func (c *cluster) peersOfLocked(n *simNode) []*simNode {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(other *simNode) bool {
		return other == n || other.phase != serving || other.mesh.config.ClusterName != n.mesh.config.ClusterName
	})
}

package gossip

import "slices"

// versionCheck asserts that a node which acknowledges a version of a peer's interest and presence
// has each change up to it, or a later one to the same topic.
type versionCheck struct {
	noCheck
	cluster *cluster
	checked map[*link]uint64
}

// announcement is one change of a node's interest. The first has version 2.
type announcement struct {
	topic Topic
	nth   int // its place among the counts that the topic has had
}

func newVersionCheck(c *cluster) check {
	return versionCheck{cluster: c, checked: map[*link]uint64{}}
}

func (k versionCheck) holdEnded(n *simNode) {
	for _, l := range n.mesh.links {
		from := max(k.checked[l], 1)
		if l.applied <= from {
			continue
		}
		k.checked[l] = l.applied
		origin := k.cluster.nodes[slices.IndexFunc(k.cluster.nodes, func(o *simNode) bool { return o.mesh.boot == l.peer.boot })]
		for _, a := range origin.announcements[from-1 : l.applied-1] {
			if a.topic.Kind == presenceKind && !l.takesPresence {
				continue
			}
			if got := countFrom(l, a.topic); !slices.Contains(origin.counts[a.topic][a.nth:], got) {
				k.cluster.violateLocked("false version: %v has %d subscribers of %v on %v at version %d", n, got, a.topic, origin, l.applied)
				return
			}
		}
	}
}

// countFrom returns the subscribers of a topic, or the state of a user, that a node has from a link's peer.
func countFrom(l *link, topic Topic) (count int) {
	if topic.Kind == presenceKind {
		if entry, found := l.peer.presence.entries.Get(topic.Name); found && !entry.table.presenceDropped {
			return stateOf(entry.info)
		}
		return 0
	}
	for h := l.mesh.interest.find(topic.Kind, []byte(topic.Name)); h != nil; h = h.next {
		if h.table.peer == l.peer {
			count += int(h.subscribers)
		}
	}
	return count
}

// queueCheck bounds what a link has queued for its socket.
type queueCheck struct {
	noCheck
	cluster *cluster
}

func newQueueCheck(c *cluster) check { return queueCheck{cluster: c} }

func (k queueCheck) holdEnded(n *simNode) {
	for _, l := range n.mesh.links {
		if l.room() < -controlWindow-1<<10 {
			k.cluster.violateLocked("long queue: %v has %d bytes for %s", n, sendWindow-l.room(), l.peer.name)
		}
	}
}

// acksCheck asserts that DeliveredLocked changes only together with AcksLocked.
type acksCheck struct {
	noCheck
	cluster *cluster
	last    map[*simNode]deliveredAt
}

type deliveredAt struct {
	acks, record uint64
	peers        int
}

func newAcksCheck(c *cluster) check { return acksCheck{cluster: c, last: map[*simNode]deliveredAt{}} }

func (k acksCheck) holdEnded(n *simNode) {
	m, last := n.mesh, k.last[n]
	if last.acks == m.AcksLocked() && last.peers != m.DeliveredLocked(last.record, last.record) {
		k.cluster.violateLocked("unannounced ack: %v changed its count for record %d", n, last.record)
	}
	k.last[n] = deliveredAt{m.AcksLocked(), m.HeadLocked(), m.DeliveredLocked(m.HeadLocked(), m.HeadLocked())}
}

package gossip

import (
	"fmt"
	"slices"
)

// deliveryCheck follows each message to each node. It asserts order, no
// duplicates, no subscribe race, whole records, no silent loss, and that
// DeliveredLocked never claims too much.
type deliveryCheck struct {
	cluster *cluster
	flows   map[[2]*simNode]*flow // by origin and receiver
	applied map[*simNode][]*flow  // those with deliveries in this hold of the receiver's lock
	claims  map[*simNode]uint64   // the sum of the peers' acks at the last audit
}

// flow is what one boot has published to another.
type flow struct {
	last     *simMessage
	lastHold uint64        // the last record delivered in an earlier hold of the lock
	owed     []owedMessage // oldest first
	lost     []owedMessage
	gaps     []Reason // reported for the origin's name since last
}

// owedMessage is a message published after subscriptions to it were confirmed. It
// is owed while any of them lasts.
type owedMessage struct {
	*simMessage
	to []*subscription
}

func (d owedMessage) stillOwed() bool {
	return slices.ContainsFunc(d.to, func(s *subscription) bool { return s.subscribers > 0 })
}

func newDeliveryCheck(c *cluster) check {
	return &deliveryCheck{c, map[[2]*simNode]*flow{}, map[*simNode][]*flow{}, map[*simNode]uint64{}}
}

func (k *deliveryCheck) flow(origin, receiver *simNode) *flow {
	key := [2]*simNode{origin, receiver}
	if k.flows[key] == nil {
		k.flows[key] = new(flow)
	}
	return k.flows[key]
}

func (k *deliveryCheck) published(m *simMessage) {
	for _, n := range k.cluster.peersOfLocked(m.origin) {
		d := owedMessage{simMessage: m}
		for topic, s := range n.subscriptions {
			if s.confirmed && m.reaches(topic) {
				d.to = append(d.to, s)
			}
		}
		if f := k.flow(m.origin, n); d.stillOwed() {
			f.owed = append(f.owed, d)
		}
	}
}

func (k *deliveryCheck) delivered(n *simNode, m *simMessage) {
	f := k.flow(m.origin, n)
	if f.last != nil && m.id <= f.last.id {
		k.cluster.violateLocked("repeated or out of order: %v got message %d after %d", n, m.id, f.last.id)
		return
	}
	if m.record == f.lastHold {
		k.cluster.violateLocked("split: %v got record %d of %v in two holds of the lock", n, m.record, m.origin)
	}
	for ; len(f.owed) > 0 && f.owed[0].id <= m.id; f.owed = f.owed[1:] {
		switch d := f.owed[0]; {
		case d.id == m.id || !d.stillOwed():
		case d.record == m.record || f.last != nil && d.record == f.last.record:
			k.cluster.violateLocked("split: %v got only part of record %d of %v", n, d.record, m.origin)
		case slices.Contains(f.gaps, ReasonOverrun):
			f.lost = append(f.lost, d)
		default:
			k.cluster.violateLocked("silent loss: %v missed record %d of %v", n, d.record, m.origin)
		}
	}
	f.last, f.gaps = m, nil
	k.applied[n] = append(k.applied[n], f)
}

func (k *deliveryCheck) reported(n *simNode, e Event) {
	for _, origin := range k.cluster.nodes {
		if f := k.flow(origin, n); e.Type == EventGap && origin.name == e.Node {
			f.gaps = append(f.gaps, e.Reason)
		}
	}
}

func (k *deliveryCheck) holdEnded(n *simNode) {
	for _, f := range k.applied[n] {
		f.lastHold = f.last.record
		if slices.ContainsFunc(f.owed, func(d owedMessage) bool { return d.record == f.lastHold && d.stillOwed() }) {
			k.cluster.violateLocked("split: %v got only the start of record %d of %v", n, f.lastHold, f.last.origin)
		}
	}
	delete(k.applied, n)

	var claims uint64
	for _, p := range n.mesh.peers {
		claims += p.acked
	}
	if claims != k.claims[n] {
		k.claims[n] = claims
		k.auditClaims(n)
	}
}

// auditClaims asks what WAIT would for each record that some peer lacks.
func (k *deliveryCheck) auditClaims(origin *simNode) {
	peers, lacking := 0, map[uint64]int{}
	for _, n := range k.cluster.nodes {
		if p := origin.mesh.peers[n.mesh.boot]; p != nil && p.state == joined {
			peers++
			f, counted := k.flow(origin, n), uint64(0)
			for _, d := range slices.Concat(f.lost, f.owed) {
				if d.stillOwed() && d.record != counted {
					counted = d.record
					lacking[d.record]++
				}
			}
		}
	}
	for record, missing := range lacking {
		if claimed := origin.mesh.DeliveredLocked(record, record); claimed > peers-missing {
			k.cluster.violateLocked("false WAIT: %v claims record %d for %d peers, and %d have it", origin, record, claimed, peers-missing)
		}
	}
}

func (k *deliveryCheck) outstanding(n *simNode) (unmet []string) {
	for _, origin := range k.cluster.nodes {
		f, p := k.flow(origin, n), n.mesh.peers[origin.mesh.boot]
		excused := slices.Contains(f.gaps, ReasonOverrun)
		if origin.phase != serving && (p == nil || p.state != left) {
			// A boot that came and went unheard of was never a member to this node.
			excused = len(f.gaps) > 0 || p == nil && f.last == nil
		}
		if i := slices.IndexFunc(f.owed, owedMessage.stillOwed); i >= 0 && !excused {
			unmet = append(unmet, fmt.Sprintf("silent loss: %v never got record %d of %v", n, f.owed[i].record, origin))
		}
	}
	head := n.mesh.HeadLocked()
	if got, want := n.mesh.DeliveredLocked(head+1, head), len(k.cluster.peersOfLocked(n)); got != want {
		unmet = append(unmet, fmt.Sprintf("WAIT: %d of the %d peers of %v have reached its head", got, want, n))
	}
	return unmet
}

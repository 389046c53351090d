package gossip

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// The simulation gives a user's state on a node as a number: 0 is absent, 1 present without info, and any other its info.

func infoOf(state int) []byte {
	if state == 1 {
		return nil
	}
	return strconv.AppendInt(nil, int64(state), 10)
}

func stateOf(info []byte) int {
	state, _ := strconv.Atoi(string(info))
	return max(state, 1)
}

// setUser changes a user's state on a node. The result closes when that is confirmed.
func (n *simNode) setUser(channel, user string, state int) <-chan struct{} {
	confirmed := make(chan struct{})
	n.locked(func() {
		n.setUserLocked(channel, user, state)
		n.unconfirmed = append(n.unconfirmed, &change{new(subscription), n.mesh.VersionLocked(), n.mesh.nowLocked(), confirmed})
	})
	return confirmed
}

func (n *simNode) setUserLocked(channel, user string, state int) {
	key := wire.PresenceKey(channel, user)
	if topic := (Topic{presenceKind, key}); n.users[key] != state {
		n.announcements = append(n.announcements, announcement{topic, len(n.counts[topic])})
		n.counts[topic] = append(n.counts[topic], state)
	}
	if n.users[key] = state; state == 0 {
		delete(n.users, key)
		n.mesh.SetAbsentLocked(channel, user)
	} else {
		n.mesh.SetPresentLocked(channel, user, infoOf(state))
	}
}

// residents is the channel in which a boot has a user named after it, from before its start to its end.
const residents = "residents"

func (n *simNode) addResident() { n.setUser(residents, n.mesh.boot.String(), 1) }

// shownUser is what a node's host has been told of a user.
type shownUser struct{ peers, state int }

func (n *simNode) presenceChanged(c PresenceChange) {
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	n.presenceChanges++
	key := wire.PresenceKey(c.Channel, c.User)
	shown := n.shown[key]
	if c.Peers <= 0 && shown.peers == 0 {
		n.cluster.violateLocked("unknown member: %v was told %+v", n, c)
	}
	if c.Peers < 0 && c.Channel == residents && n.inTouch[c.User] {
		n.cluster.violateLocked("false leave: %v dropped the users of %s, which was heard lately", n, c.User)
	}
	if shown.peers += c.Peers; c.Peers >= 0 {
		shown.state = stateOf(c.Info)
	}
	if n.shown[key] = shown; shown.peers == 0 {
		delete(n.shown, key)
	}
}

// usersOf returns the states of a peer's users, as a node has them.
func usersOf(p *peer) map[string]int {
	states := map[string]int{}
	for key, entry := range p.presence.entries.All() {
		states[key] = stateOf(entry.info)
	}
	return states
}

// presenceCheck wants each node to end up with the users of its peers: no ghost, and none missing.
type presenceCheck struct {
	noCheck
	cluster *cluster
}

func newPresenceCheck(c *cluster) check { return presenceCheck{cluster: c} }

func (presenceCheck) holdEnded(n *simNode) {
	for boot, p := range n.mesh.peers {
		if p.state != joined || p.link == nil && n.mesh.nowLocked()-p.heardAt > presenceSilence {
			delete(n.inTouch, boot.String())
		} else if p.link != nil && p.link.peerReady {
			n.inTouch[boot.String()] = true
		}
	}
}

func (k presenceCheck) outstanding(n *simNode) (unmet []string) {
	want := map[string]int{}
	for _, other := range k.cluster.peersOfLocked(n) {
		if min(n.mesh.revision, other.mesh.revision) < presenceRevision {
			continue
		}
		for key, state := range other.users {
			want[key]++
			// Nodes may have different info for a user, unless its name says that it is on one.
			if shown := n.shown[key]; strings.HasSuffix(key, other.mesh.boot.String()) && shown.peers == 1 && shown.state != state {
				unmet = append(unmet, fmt.Sprintf("stale info: %v shows %q as %d, want %d", n, key, shown.state, state))
			}
		}
		if p := n.mesh.peers[other.mesh.boot]; p != nil && !maps.Equal(usersOf(p), other.users) {
			unmet = append(unmet, fmt.Sprintf("presence: %v has other users for %v than that has", n, other))
		}
	}
	for key, peers := range want {
		if n.shown[key].peers < peers {
			unmet = append(unmet, fmt.Sprintf("missing member: %v has %q on %d peers, want %d", n, key, n.shown[key].peers, peers))
		}
	}
	for key, shown := range n.shown {
		if shown.peers > want[key] {
			unmet = append(unmet, fmt.Sprintf("ghost: %v has %q on %d peers, want %d", n, key, shown.peers, want[key]))
		}
	}
	return unmet
}

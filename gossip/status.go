package gossip

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// State is how a member stands as seen from this node.
type State string

const (
	// StateSelf is this node.
	StateSelf State = "self"
	// StateAlive is a peer whose link is up.
	StateAlive State = "alive"
	// StateLinking is a peer whose link is down or opening. Its subscribers count as last known.
	StateLinking State = "linking"
	// StateFailed is a peer that is dead or cut off. Its subscribers do not count.
	StateFailed State = "failed"
)

// Member describes one node of the cluster.
type Member struct {
	Name, Boot string
	Addr       netip.AddrPort
	ClientPort uint16
	State      State
	// Path is "direct", "via " and a member's name, or empty without a link.
	Path      string
	RoundTrip time.Duration
	// Links gives the path of each of the member's own links, by the other end's
	// boot, as it last said. It is nil without a link, and must not be modified.
	Links map[string]string
	// Lag counts this node's records that the member has not acknowledged.
	Lag uint64
	// Subscriptions is left 0 for this node, whose host knows it.
	Subscriptions int
	// Facts is what the member last said about itself with SetFactLocked. It is nil
	// for a member of an earlier release, and must not be modified.
	Facts map[string]string
	// Uptime is how long the member has run at least. It depends on no clock's setting.
	Uptime time.Duration
	// Unreachable means that it has no link, and that a try to open one has failed by every
	// route. After a crash this is known within milliseconds, and StateFailed within seconds.
	Unreachable bool
}

// Stats describes the mesh as seen from this node. The counters run from the start.
type Stats struct {
	// Links is the number of peers whose link is up, and Relayed of those not direct.
	Links, Relayed int
	// Relaying is the number of links of other members that pass through this node.
	Relaying int
	// LogRecords and LogBytes are the size of the replay log.
	LogRecords uint64
	LogBytes   int

	MessagesSent, MessagesReceived uint64
	BytesSent, BytesReceived       uint64
	// Replays counts links that opened with records to catch up on.
	LinksOpened, Replays, Gaps uint64
}

// MembersLocked lists this node and then its peers by name, without those that
// have left or been replaced.
func (m *Mesh) MembersLocked() []Member {
	now := m.uptime()
	peers := slices.AppendSeq(make([]*peer, 0, len(m.peers)), maps.Values(m.peers))
	slices.SortFunc(peers, func(a, b *peer) int { return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.boot, b.boot)) })
	members := append(make([]Member, 0, 1+len(peers)), Member{
		Name: m.config.Name, Boot: m.boot.String(), Addr: m.addr, ClientPort: m.config.ClientPort,
		State: StateSelf, Links: m.pathsLocked(), Facts: m.facts, Uptime: now,
	})
	for _, p := range peers {
		member := Member{
			Name: p.name, Boot: p.boot.String(), Addr: p.addr, ClientPort: p.clientPort,
			State: StateLinking, Lag: m.log.Head() - p.acked, Subscriptions: p.subscriptions(),
			Facts: p.facts, Uptime: now - p.startedBy, Unreachable: p.unreachable,
		}
		switch l := p.link; {
		case p.state >= retired:
			continue
		case l != nil && l.established:
			member.State, member.Path, member.RoundTrip, member.Links = StateAlive, l.path(), l.roundTrip, l.paths
		case p.state == failed:
			member.State = StateFailed
		}
		members = append(members, member)
	}
	return members
}

// MembersChangeLocked returns a channel that is closed when a member that has had a link
// next changes in its State, Facts or Unreachable, and sometimes without such a change.
func (m *Mesh) MembersChangeLocked() <-chan struct{} {
	if m.membersChange == nil {
		m.membersChange = make(chan struct{})
	}
	return m.membersChange
}

func (m *Mesh) membersChangedLocked() {
	if m.membersChange != nil {
		close(m.membersChange)
		m.membersChange = nil
	}
}

// StatsLocked returns the current figures.
func (m *Mesh) StatsLocked() Stats {
	stats := m.stats
	for _, l := range m.links {
		if l.established {
			stats.Links++
			if l.via != "" {
				stats.Relayed++
			}
		}
	}
	stats.BytesSent += m.keepaliveBytes.Load()
	stats.Relaying = len(m.relays)
	stats.LogRecords, stats.LogBytes = m.log.Head()+1-m.log.First(), m.log.Bytes()
	return stats
}

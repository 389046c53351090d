package gossip

import (
	"bytes"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// Presence is a second table beside interest, and shares its versions, its queue of changes and its
// place before Ready. It selects no message and counts as no subscriber.

const (
	// presenceRevision is the revision of the protocol that added wire.TypePresence.
	presenceRevision = 3
	// presenceKind marks a Topic in a link's queue of changes whose name is a wire.PresenceKey.
	presenceKind Kind = 255
	// presenceSilence is the longest that the users of an unreachable peer stay, unless the link timeout is long.
	// memberlist usually finds a death sooner, but it probes members at random and so promises no time.
	presenceSilence = 8 * time.Second
)

// PresenceChange is a change in the users that one peer has in a channel.
type PresenceChange struct {
	Channel, User string
	// Info is nil if there is none. It may be kept, and must not be changed.
	Info []byte
	// Peers is the change in the number of peers that have the user there: 1, -1, or 0 for other Info.
	Peers int
	// Down is how long that peer has had no link, if that is why the user goes.
	Down time.Duration
}

// WatchPresence has changed called, under the lock, as users come and go on peers. A peer's users
// count until it leaves, fails, restarts or has been out of reach for some seconds, and a link
// that reopens before that reports only what differs. It must be called before Start.
func (m *Mesh) WatchPresence(changed func(PresenceChange)) { m.onPresence = changed }

// SetPresentLocked tells the peers that a user is in a channel on this node, unless they have been told
// just that. The change has a version, like one of interest. The mesh keeps info, which must not change.
func (m *Mesh) SetPresentLocked(channel, user string, info []byte) {
	key := wire.PresenceKey(channel, user)
	switch old, had := m.present.Get(key); {
	case len(key)+len(info) > wire.MaxPresence:
		m.sampledLogger.Error("a member's channel, name and info are too long; peers will not show it",
			zap.Int("bytes", len(key)+len(info)), zap.Int("limit", wire.MaxPresence))
	case !had:
		m.present.Put(key, info)
		m.announcePresenceLocked(key, peerLacksTopic, 1)
	case !bytes.Equal(old, info):
		m.present.Put(key, info)
		m.announcePresenceLocked(key, peerHasTopic, 1)
	}
}

// SetAbsentLocked undoes SetPresentLocked.
func (m *Mesh) SetAbsentLocked(channel, user string) {
	key := wire.PresenceKey(channel, user)
	if _, had := m.present.Get(key); had {
		m.present.Delete(key)
		m.announcePresenceLocked(key, peerHasTopic, 0)
	}
}

func (m *Mesh) announcePresenceLocked(key string, before peerKnowledge, count int) {
	m.version++
	for _, l := range m.links {
		l.announce(Topic{presenceKind, key}, before, count)
	}
}

// sendPresenceTable is the part of sendTable that follows the topics. It reports whether the link is still open.
func (l *link) sendPresenceTable() bool {
	for key := range l.mesh.present.All() {
		if !l.changes.has(Topic{presenceKind, key}) {
			l.sendPresence(key)
		}
		if !l.awaitTurn() {
			return false
		}
	}
	return true
}

// sendPresence sends an entry as it is now, which is what the last change to it made it.
func (l *link) sendPresence(key string) {
	info, present := l.mesh.present.Get(key)
	l.out.Keep(wire.AppendPresence(l.out.Room(wire.Overhead+len(key)+len(info)), present, key, info))
	l.mesh.lock.Charge(len(key) + len(info))
}

// peerPresence is a peer's users, as the host has been told them.
type peerPresence struct {
	entries  shrinking.Map[string, presenceEntry] // by wire.PresenceKey
	dropped  bool                                 // a table with entries has been, since sweepPresence began a walk
	sweeping bool                                 // sweepPresence is running
}

// presenceEntry moves to a new link's table when the peer repeats it, as an entry of interest does.
type presenceEntry struct {
	table *peerTable
	info  []byte
}

func (l *link) receivePresence(data []byte) error {
	said, err := wire.DecodePresence(data)
	if err != nil {
		return err
	}
	m, entries, key := l.mesh, &l.peer.presence.entries, string(said.Key)
	m.lock.Charge(len(data))
	entry, had := entries.Get(key)
	if !said.Present {
		if had {
			m.removePresenceLocked(l.peer, key, entry)
		}
		return nil
	}
	change, differs := PresenceChange{Peers: 1}, !bytes.Equal(entry.info, said.Info)
	if had {
		change.Peers = 0
		entry.table.present--
	}
	if differs {
		entry.info = append([]byte(nil), said.Info...)
	}
	entry.table = l.table
	entry.table.present++
	if entries.Put(key, entry); differs || !had {
		change.Channel, change.User = wire.SplitPresenceKey(key)
		change.Info = entry.info
		m.onPresence(change)
	}
	return nil
}

func (m *Mesh) removePresenceLocked(p *peer, key string, entry presenceEntry) {
	p.presence.entries.Delete(key)
	entry.table.present--
	change := PresenceChange{Peers: -1}
	change.Channel, change.User = wire.SplitPresenceKey(key)
	if p.link == nil {
		change.Down = m.nowLocked() - p.downSince
	}
	m.onPresence(change)
}

// agePresenceLocked is for a peer whose link is down.
func (m *Mesh) agePresenceLocked(p *peer) {
	if p.unreachable && m.nowLocked()-p.heardAt > max(presenceSilence, 2*m.config.LinkTimeout) {
		for _, t := range p.tables {
			m.dropPresenceLocked(p, t)
		}
	}
}

// dropPresenceLocked has the users of a table removed, over as many holds as that takes.
func (m *Mesh) dropPresenceLocked(p *peer, t *peerTable) {
	if t.present == 0 || t.presenceDropped {
		return
	}
	t.presenceDropped = true
	if p.presence.dropped = true; !p.presence.sweeping && m.ctx.Err() == nil {
		p.presence.sweeping = true
		m.workers.Go(func() { m.sweepPresence(p) })
	}
}

// sweepPresence is the goroutine that does so.
func (m *Mesh) sweepPresence(p *peer) {
	m.Lock()
	defer m.Unlock()
	for p.presence.dropped {
		p.presence.dropped = false
		for key, entry := range p.presence.entries.All() {
			if entry.table.presenceDropped {
				m.removePresenceLocked(p, key, entry)
			}
			if m.lock.Charge(len(key)); m.lock.Spent() {
				if m.yieldLocked(); m.ctx.Err() != nil {
					return
				}
			}
		}
	}
	p.presence.sweeping = false
}

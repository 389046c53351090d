package gossip

import (
	"slices"
	"time"

	"go.uber.org/zap"
)

// tickInterval is the grain of every timeout in the mesh.
func (m *Mesh) tickInterval() time.Duration {
	return max(min(m.config.LinkTimeout/(4*heartbeatsPerTimeout), 25*time.Millisecond), time.Millisecond)
}

// maintain is the goroutine that applies time and memberlist's events.
func (m *Mesh) maintain() {
	ticker := time.NewTicker(m.tickInterval())
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.memberEvents.arrived:
		case <-ticker.C:
		}
		m.Lock()
		now := m.nowLocked()
		m.discountedTo = now
		m.tickedAt.Store(int64(now))
		m.applyMemberEventsLocked()
		for _, p := range m.peers {
			if p.link != nil {
				p.link.tick(now)
			} else {
				m.ageLocked(p, now-p.downSince)
			}
		}
		m.warnOfNamesakesLocked()
		m.announcePathsLocked()
		m.trimLocked()
		m.Unlock()
	}
}

// ageLocked gives up, by stages, on a peer whose link is down.
func (m *Mesh) ageLocked(p *peer, down time.Duration) {
	m.retireIfReplacedLocked(p)
	m.agePresenceLocked(p)
	if p.state < failed && !p.member && down > m.config.LinkTimeout {
		m.stopCountingLocked(p, failed)
	}
	if down <= m.config.ReplayAge {
		return
	}
	if p.state != left {
		// A refused connection proves no end while memberlist still hears from the boot.
		m.giveUpLocked(p, ReasonExpired, p.endedBeforeInterest && !p.member)
	}
	if p.state >= failed && !p.member {
		p.forgotten = true
		signal(p.redial)
		delete(m.peers, p.boot)
		if p.positioned && p.state != left {
			kept := m.forgotten[max(0, len(m.forgotten)+1-maxForgotten):]
			m.forgotten = append(kept, forgottenPeer{p.boot, p.positions})
		}
	}
}

// warnOfNamesakesLocked logs nodes that run at once under one name. The link to
// a boot that crashed can look open for the link timeout, so only a link that
// is older than that proves anything.
func (m *Mesh) warnOfNamesakesLocked() {
	for _, l := range m.links {
		if l.nameChecked || m.nowLocked()-l.opened <= m.config.LinkTimeout {
			continue
		}
		l.nameChecked = true
		name := l.peer.name
		if name == m.config.Name || slices.ContainsFunc(m.links, func(o *link) bool { return o != l && o.nameChecked && o.peer.name == name }) {
			m.logger.Error("two running nodes have one name; give each its own", zap.String("name", name), zap.Stringer("address", l.peer.addr))
		}
	}
}

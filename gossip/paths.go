package gossip

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// Each node tells its peers how its own links run, so that any of them can show people
// the whole mesh, and a restarted seed knows whom to wait for.

// pausePerPath is how long each path that is told to each peer puts off the next announcement.
// The work of one grows with the square of the links, and a mesh that is forming changes all the
// time. Three nodes therefore do not wait, and a hundred announce every five seconds at most.
const pausePerPath = 500 * time.Microsecond

// ownPaths is how this node's links run.
type ownPaths struct {
	byBoot      map[string]string // never changed in place
	unannounced bool
	pausedUntil time.Duration
}

// pathsLocked returns the path of each link that is up, by the peer's boot. It must not be modified.
func (m *Mesh) pathsLocked() map[string]string {
	if m.pathsChanged || m.paths.byBoot == nil {
		m.paths.byBoot = make(map[string]string, len(m.links))
		for _, l := range m.links {
			if l.established {
				m.paths.byBoot[l.peer.boot.String()] = l.path()
			}
		}
		m.paths.unannounced, m.pathsChanged = m.pathsChanged, false
	}
	return m.paths.byBoot
}

func (m *Mesh) announcePathsLocked() {
	if !m.pathsChanged && !m.paths.unannounced || m.nowLocked() < m.paths.pausedUntil {
		return
	}
	paths := m.pathsLocked()
	m.paths.unannounced = false
	m.paths.pausedUntil = m.nowLocked() + pausePerPath*time.Duration(len(paths)*len(m.links))
	if data, _ := json.Marshal(paths); len(data) <= wire.MaxData { // it holds only strings
		for _, l := range m.links {
			// A link that is still opening gets them when it is established.
			if l.readySent {
				l.send(wire.TypePaths, data)
			}
		}
	}
}

func (l *link) receivePaths(data []byte) error {
	l.paths = nil // the old map may have been handed out
	if err := json.Unmarshal(data, &l.paths); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrMalformed, err)
	}
	return nil
}

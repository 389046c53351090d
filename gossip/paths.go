package gossip

import (
	"encoding/json"
	"fmt"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// Each node tells its peers how its own links run, only so that any of them can
// show people the whole mesh.

// pathsLocked returns the path of each link that is up, by the peer's boot.
func (m *Mesh) pathsLocked() map[string]string {
	paths := map[string]string{}
	for _, l := range m.links {
		if l.established {
			paths[l.peer.boot.String()] = l.path()
		}
	}
	return paths
}

func (m *Mesh) announcePathsLocked() {
	if !m.pathsChanged {
		return
	}
	m.pathsChanged = false
	if data, _ := json.Marshal(m.pathsLocked()); len(data) <= wire.MaxData { // it holds only strings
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

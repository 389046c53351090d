package engine

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// Sharing is what the engine asks of shared keys. Its methods are called under the lock.
type Sharing interface {
	Status() SharingStatus
}

// SharingStatus is the shared keys as this node sees them.
type SharingStatus struct {
	// Log is this node's own part in consensus. A gateway has none, and knows no leader there.
	Log consensus.Status
	// View is what any node knows of the leader and the voters.
	View forward.View
}

// SharingStatus reports false if keys are not shared.
func (s *State) SharingStatus() (status SharingStatus, shared bool) {
	if s.sharing == nil {
		return status, false
	}
	return s.sharing.Status(), true
}

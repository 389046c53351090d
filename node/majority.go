package node

import (
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
)

const (
	majorityCheck = 500 * time.Millisecond
	// majorityGrace is how many checks in a row may fail without a word, as in a start or an election.
	majorityGrace = 8
)

// logMajority says when the shared keys go out of this node's reach and why, and when they are back.
func (n *Node) logMajority() {
	ticker := time.NewTicker(majorityCheck)
	defer ticker.Stop()
	for failed := 0; ; {
		select {
		case <-n.running.Done():
			return
		case <-ticker.C:
		}
		var keys *figures.SharedKeys
		n.engine.DoOrBusy(func(s *engine.State) { keys = s.SharedKeysFigures() })
		switch {
		case keys == nil:
		case keys.Majority:
			if failed >= majorityGrace {
				n.log.all.Info("the shared keys have a majority", zap.String("leader", keys.Leader))
			}
			failed = 0
		default:
			if failed++; failed == majorityGrace {
				n.log.all.Error("the shared keys have no majority, so commands on keys fail", zap.String("problem", keys.Problem))
			}
		}
	}
}

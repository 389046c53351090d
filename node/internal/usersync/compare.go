package usersync

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

const (
	compareInterval = 500 * time.Millisecond
	// digestFact is the name under which a node tells its peers the digest of its users.
	digestFact = "users"
	// agreeWithin is how long users may differ without a warning, as they do while a change reaches each node in turn.
	agreeWithin = 2 * time.Second
)

// Compare tells the peers the digest of this node's users, and warns while theirs is another, until ctx ends.
// A peer of an earlier release has none, and is passed over.
func Compare(ctx context.Context, e *engine.Engine, mesh *gossip.Mesh, logger *zap.Logger) {
	c := comparison{engine: e, mesh: mesh}
	ticker := time.NewTicker(compareInterval)
	defer ticker.Stop()
	var seen, reported []string
	for since := time.Now(); ; {
		if now := c.differing(); !slices.Equal(now, seen) {
			seen, since = now, time.Now()
		}
		if !slices.Equal(seen, reported) && (len(seen) == 0 || time.Since(since) >= agreeWithin) {
			reported = seen
			e.DoOrBusy(func(s *engine.State) { s.PeersWithOtherUsers = reported })
			if len(reported) == 0 {
				logger.Info("no peer has other users any more")
			} else {
				logger.Warn("peers have other users or passwords, so a client's rights depend on its node; compare ACL LIST", zap.Strings("peers", reported))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

type comparison struct {
	engine  *engine.Engine
	mesh    *gossip.Mesh
	digest  string
	version uint64 // of the users when the digest was made
}

// differing brings the digest up to date, and names the linked peers that have another.
func (c *comparison) differing() (peers []string) {
	var changed acl.Definitions
	c.engine.DoOrBusy(func(s *engine.State) {
		if c.digest == "" || c.version != s.Users.Version() {
			changed, c.version = s.Users.Definitions(), s.Users.Version()
		}
	})
	if changed != nil {
		c.digest = changed.Digest()
	}
	c.engine.DoOrBusy(func(*engine.State) {
		_ = c.mesh.SetFactLocked(digestFact, c.digest) // it is short, and one of few
		for _, m := range c.mesh.MembersLocked() {
			if theirs := m.Facts[digestFact]; m.State == gossip.StateAlive && theirs != "" && theirs != c.digest {
				peers = append(peers, m.Name)
			}
		}
	})
	return peers
}

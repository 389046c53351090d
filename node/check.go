package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// Check returns the error that Start would, as far as that is known without
// listening, writing or loading the keys. So it can be used beside a running node.
// It reads the files of secrets, users and certificates.
func (c Config) Check() error {
	if err := c.prepare(); err != nil {
		return err
	}
	var p ports
	if err := p.plan(&c, zap.NewNop()); err != nil {
		return err
	}
	mesh := gossip.Config{
		Name: cmp.Or(c.Name, "unnamed"), ClusterName: c.ClusterName, Bind: netip.AddrPortFrom(p.meshIP, uint16(c.GossipPort)), Advertise: c.Advertise, Join: c.Join, Keys: c.ClusterKey,
		LinkTimeout: c.LinkTimeout, ReplayBytes: int(c.ReplayBytes), ReplayAge: c.ReplayAge, Logger: zap.NewNop(),
	}
	if err := mesh.Check(); err != nil {
		return err
	}
	if err := consensus.CheckVoters(c.SharedKeys); err != nil {
		return fmt.Errorf("shared-keys: %w", err)
	}
	files := persist.Files{Dir: c.Dir, DBFilename: c.DBFilename, AppendDirname: c.AppendDirname, AppendFilename: c.AppendFilename}
	// A node that is no voter keeps nothing of the shared keys.
	voter := len(c.SharedKeys) > 0 && (c.Name == "" || slices.Contains(c.SharedKeys, c.Name))
	return files.Check(c.AppendOnly || len(c.Save.rules) > 0 || voter)
}

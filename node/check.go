package node

import (
	"cmp"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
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
	mesh := p.meshConfig(&c, zap.NewNop())
	mesh.Name = cmp.Or(c.Name, "unnamed")
	if err := mesh.Check(); err != nil {
		return err
	}
	if err := consensus.CheckVoters(c.SharedKeys); err != nil {
		return fmt.Errorf("shared-keys: %w", err)
	}
	// A node that is no voter keeps nothing of the shared keys.
	voter := len(c.SharedKeys) > 0 && (c.Name == "" || slices.Contains(c.SharedKeys, c.Name))
	return c.files().Check(c.AppendOnly || len(c.Save.rules) > 0 || voter)
}

package node

import (
	"errors"
	"fmt"
	"os"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/usersync"
)

// ChannelDefault is the channels that a new user has: resetchannels or allchannels.
type ChannelDefault string

const allChannels ChannelDefault = "allchannels"

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *ChannelDefault) UnmarshalText(text []byte) error {
	return setting.OneOf(d, text, allChannels, "resetchannels")
}

// firstUsers is the users with which a node starts.
type firstUsers struct {
	defined acl.Definitions
	file    []byte // the content of aclfile
}

func (c *Config) readUsers() (err error) {
	c.users = new(firstUsers)
	if c.ACLFile == "" && len(c.Users) == 0 {
		return nil
	}
	editor := acl.Editor{Catalog: commands.Table().Catalog(), AllChannels: c.ACLPubSubDefault == allChannels}
	if c.ACLFile == "" {
		c.users.defined, err = editor.ParseLines(c.Users)
		return err
	}
	if len(c.Users) > 0 {
		return errors.New("give users in aclfile or as user lines, not both")
	}
	if c.users.file, err = os.ReadFile(c.ACLFile); err == nil {
		c.users.defined, err = editor.ParseFile(c.ACLFile, c.users.file)
	}
	if err != nil {
		return fmt.Errorf("aclfile: %w", err)
	}
	return nil
}

// startsOpen reports whether a client of the new node would need no password.
func (c *Config) startsOpen() bool {
	return c.users.defined.WithDefault(c.RequirePass)[acl.DefaultName].Open()
}

// openUsers gives the engine its users.
func (n *Node) openUsers(c *Config, catalog *acl.Catalog) (err error) {
	if c.ACLFile != "" && len(c.users.defined) == 0 {
		n.log.all.Warn("the ACL file has no users, so there is only the default one", zap.String("file", c.ACLFile))
	}
	n.engine.Do(func(s *engine.State) {
		if _, err = s.ReplaceUsers(c.users.defined); err == nil && c.ACLFile != "" {
			n.users = usersync.NewFile(c.ACLFile, c.users.file, catalog, n.engine, n.log.all)
			s.UserFile = n.users
		}
	})
	return err
}

// followUsers starts to watch the file of users, and the peers' users.
func (n *Node) followUsers() {
	if n.users != nil {
		n.workers.Go(func() { n.users.Run(n.running) })
	}
	n.workers.Go(func() { usersync.Compare(n.running, n.engine, n.mesh, n.log.all) })
}

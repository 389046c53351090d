package node

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

func configCommands() []*commandEntry {
	return inGroup(command.Server,
		define("config", -2, 0, nil, "", "Reads and changes the settings of this node."),
		define("config|get", -3, command.Admin, configGet, "pattern [pattern ...]", "Returns the settings whose names match."),
		define("config|set", -4, command.Admin, configSet, "name value [name value ...]", "Changes settings until the node stops: all that are given, or none."),
		define("config|resetstat", 2, command.Admin, configResetStat, "", "Clears the counters of INFO stats."),
	)
}

func configGet(c *client, args [][]byte) {
	all := slices.DeleteFunc(setting.Of(&c.node.config), func(s setting.Setting) bool { return s.Secret })
	var found []string // names and values in turn
	for _, arg := range args[2:] {
		if !c.fits(gossip.Pattern, arg) {
			return
		}
		filter := pattern.Compile(string(bytes.ToLower(arg)))
		all = slices.DeleteFunc(all, func(s setting.Setting) bool {
			switch {
			case is(arg, s.Name): // Redis repeats an exact name as it was spelled
				found = append(found, string(arg), s.String())
			case filter.MatchString(s.Name):
				found = append(found, s.Name, s.String())
			default:
				return false
			}
			return true
		})
	}
	c.out.Map(len(found) / 2)
	for _, text := range found {
		c.out.BulkString(text)
	}
}

func configSet(c *client, args [][]byte) {
	if len(args)%2 != 0 {
		c.out.Error(errSyntax)
		return
	}
	n := c.node
	fail := func(name string, cause error) {
		c.out.Error(fmt.Sprintf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", name, cause))
	}
	changed := n.config
	var targets []setting.Setting
	for pair := range slices.Chunk(args[2:], 2) {
		s, found := changed.setting(string(pair[0]))
		switch {
		case !found:
			c.out.Error(fmt.Sprintf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", excerpt(pair[0], maxQuoted)))
			return
		case !s.Live:
			fail(string(pair[0]), redisError("can't set immutable config"))
			return
		case slices.ContainsFunc(targets, func(t setting.Setting) bool { return t.Name == s.Name }):
			fail(string(pair[0]), redisError("duplicate parameter"))
			return
		}
		targets = append(targets, s)
	}
	for i, s := range targets {
		if err := s.Set(string(args[3+2*i])); err != nil {
			fail(s.Name, err)
			return
		}
	}
	if name, err := n.reconfigure(changed); err != nil {
		fail(name, err)
		return
	}
	c.out.OK()
}

// reconfigure puts new live settings to use, or names the one that cannot be.
func (n *Node) reconfigure(changed Config) (name string, err error) {
	if err := checkClientCapacity(changed.MaxClients); err != nil {
		return "maxclients", err
	}
	if err := changed.checkProtection(); err != nil && !n.addr.Addr().IsLoopback() {
		return "protected-mode", err
	}
	n.config = changed
	n.applyConfig()
	n.disk.ConfigureLocked(changed.persistence())
	return "", nil
}

func configResetStat(c *client, _ [][]byte) {
	c.node.stats, c.node.keys.Stats = stats{}, keyspace.Stats{}
	c.out.OK()
}

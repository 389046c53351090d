package server

import (
	"bytes"
	"slices"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

var configCommands = []command.Spec{
	command.Define("config", nil, -2, command.NoScript, command.NoKeys, "", "Reads and changes the settings of this node."),
	command.Define("config|get", configGet, -3, command.Admin|command.OnLeader, command.NoKeys, "pattern [pattern ...]", "Returns the settings whose names match."),
	command.Define("config|set", configSet, -4, command.Admin|command.OnLeader, command.NoKeys, "name value [name value ...]", "Changes settings until the node stops: all that are given, or none."),
	command.Define("config|rewrite", configRewrite, 2, command.Admin, command.NoKeys, "", "Is refused: a node never writes to its configuration file."),
	command.Define("config|resetstat", configResetStat, 2, command.Admin, command.NoKeys, "", "Clears the counters of INFO stats."),
}

func configGet(c *command.Context) {
	all, _ := c.Config.Draft()
	all = slices.DeleteFunc(all, func(s setting.Setting) bool { return s.Secret })
	for _, s := range all {
		if s.Name = s.Alias; s.Name != "" {
			all = append(all, s)
		}
	}
	var found []string // names and values in turn
	take := func(arg []byte) bool {
		if !c.NameFits(gossip.Pattern, arg) {
			return false
		}
		c.State.Budget().Charge(len(all) * (budget.Step/8 + len(arg)))
		filter := pattern.Compile(string(bytes.ToLower(arg)))
		all = slices.DeleteFunc(all, func(s setting.Setting) bool {
			switch {
			case command.Is(arg, s.Name): // Redis repeats an exact name as it was spelled
				found = append(found, string(arg), s.String())
			case filter.MatchString(s.Name):
				found = append(found, s.Name, s.String())
			default:
				return false
			}
			return true
		})
		return true
	}
	answer := func(c *command.Context) {
		c.Reply.Map(len(found) / 2)
		for _, text := range found {
			c.Reply.BulkString(text)
		}
	}
	if c.State.Sharing() == nil {
		c.Each(c.Args[2:], take, answer)
	} else if !slices.ContainsFunc(c.Args[2:], func(arg []byte) bool { return !take(arg) }) { // the leader runs a command whole
		answer(c)
	}
}

func configSet(c *command.Context) {
	if len(c.Args)%2 != 0 {
		c.Fail(command.ErrSyntax)
		return
	}
	fail := func(name string, cause string) {
		c.Failf("ERR CONFIG SET failed (possibly related to argument '%s') - %s", name, cause)
	}
	settings, apply := c.Config.Draft()
	var targets []setting.Setting
	for pair := range slices.Chunk(c.Args[2:], 2) {
		s, found := setting.Find(settings, string(pair[0]))
		switch {
		case !found:
			c.Failf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", command.Excerpt(pair[0]))
			return
		case !s.Live:
			fail(string(pair[0]), "can't set immutable config")
			return
		case slices.ContainsFunc(targets, func(t setting.Setting) bool { return t.Name == s.Name }):
			fail(string(pair[0]), "duplicate parameter")
			return
		}
		targets = append(targets, s)
	}
	for i, s := range targets {
		if err := s.Set(string(c.Args[3+2*i])); err != nil {
			fail(s.Name, err.Error())
			return
		}
	}
	// The change may be of loglevel, and is logged if either the old or the new level has room for it.
	const message = "settings changed by CONFIG SET"
	entry := c.State.Logger().Check(zap.InfoLevel, message)
	if name, err := apply(c.State); err != nil {
		fail(name, err.Error())
		return
	}
	if entry == nil {
		entry = c.State.Logger().Check(zap.InfoLevel, message)
	}
	entry.Write(append(c.State.Who(c.Client), zap.Strings("settings", withoutSecrets(targets)))...)
	c.Reply.OK()
}

func configRewrite(c *command.Context) {
	if c.State.Settings().ConfigFile == "" {
		c.Fail("ERR The server is running without a config file")
		return
	}
	c.Fail("ERR Rewriting config file: a node never writes to it; make the same change in the file")
}

func withoutSecrets(settings []setting.Setting) (spelled []string) {
	for _, s := range settings {
		value := s.String()
		if s.Sensitive {
			value = "(redacted)"
		}
		spelled = append(spelled, s.Name+" "+value)
	}
	return spelled
}

func configResetStat(c *command.Context) {
	c.State.ResetCounters()
	c.Reply.OK()
}

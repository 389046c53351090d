package pubsub

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

var countCommands = []command.Spec{
	command.Define("pubsub", nil, -2, 0, command.NoKeys, "", "Reports on the subscriptions of the whole cluster."),
	command.Define("pubsub|channels", channels.list, -2, command.Messaging, command.NoKeys, "[pattern]", "Lists the channels that have subscribers on any node."),
	command.Define("pubsub|numsub", channels.numsub, -2, command.Messaging, command.NoKeys, "[channel ...]", "Counts each channel's subscribers on all nodes."),
	command.Define("pubsub|numpat", numpat, 2, command.Messaging, command.NoKeys, "", "Counts the distinct patterns on all nodes."),
	command.Define("pubsub|shardchannels", shards.list, -2, command.Messaging, command.NoKeys, "[pattern]", "Lists the shard channels that have subscribers on any node."),
	command.Define("pubsub|shardnumsub", shards.numsub, -2, command.Messaging, command.NoKeys, "[shardchannel ...]", "Counts each shard channel's subscribers on all nodes."),
}

func (ns namespace) list(c *command.Context) {
	if len(c.Args) > 3 {
		c.Failf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", c.Args[1], strings.ToUpper(string(c.Args[0])))
		return
	}
	matches := func(string) bool { return true }
	if len(c.Args) == 3 {
		if !c.NameFits(gossip.Pattern, c.Args[2]) {
			return
		}
		matches = pattern.Compile(string(c.Args[2])).MatchString
	}
	var names []string
	for topic := range c.State.Broker.Topics(ns.kind) {
		if matches(topic.Name) {
			names = append(names, topic.Name)
		}
	}
	for name := range c.State.Peers().TopicsLocked(ns.kind) {
		if matches(name) && c.State.Broker.Subscribers(ns.kind, []byte(name)) == 0 {
			names = append(names, name)
		}
	}
	c.Reply.Strings(names)
}

func (ns namespace) numsub(c *command.Context) {
	names := c.Args[2:]
	c.Reply.Array(2 * len(names))
	for _, name := range names {
		c.Reply.Bulk(name)
		c.Reply.Count(c.State.ClusterSubscribers(ns.kind, name))
	}
}

// numpat finds the patterns that are both here and on peers from the side that has fewer.
func numpat(c *command.Context) {
	broker, peers := c.State.Broker, c.State.Peers()
	here, there := broker.TopicCount(gossip.Pattern), peers.PatternsLocked()
	distinct := here + there
	if here <= there {
		for topic := range broker.Topics(gossip.Pattern) {
			distinct -= min(peers.SubscribersLocked(gossip.Pattern, []byte(topic.Name)), 1)
		}
	} else {
		for name := range peers.TopicsLocked(gossip.Pattern) {
			distinct -= min(broker.Subscribers(gossip.Pattern, []byte(name)), 1)
		}
	}
	c.Reply.Count(distinct)
}

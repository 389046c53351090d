package node

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// clusterTopics yields, once each, the names of one kind with subscribers on any node.
func (n *Node) clusterTopics(kind gossip.Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for topic := range n.broker.Topics(kind) {
			if !yield(topic.Name) {
				return
			}
		}
		for name := range n.mesh.TopicsLocked(kind) {
			if n.broker.Subscribers(kind, []byte(name)) == 0 && !yield(name) {
				return
			}
		}
	}
}

func (n *Node) clusterSubscribers(kind gossip.Kind, name []byte) int {
	return n.broker.Subscribers(kind, name) + n.mesh.SubscribersLocked(kind, name)
}

func (ns namespace) list(c *client, args [][]byte) {
	if len(args) > 3 {
		c.out.Error(errSubcommandSyntax(args))
		return
	}
	var filter *pattern.Pattern
	if len(args) == 3 {
		if !c.fits(gossip.Pattern, args[2]) {
			return
		}
		filter = pattern.Compile(string(args[2]))
	}
	var names []string
	for name := range c.node.clusterTopics(ns.kind) {
		if filter == nil || filter.MatchString(name) {
			names = append(names, name)
		}
	}
	c.out.Array(len(names))
	for _, name := range names {
		c.out.BulkString(name)
	}
}

func (ns namespace) numsub(c *client, args [][]byte) {
	n := c.node
	c.out.Array(2 * len(args[2:]))
	for _, name := range args[2:] {
		c.out.Bulk(name)
		c.out.Int(int64(n.clusterSubscribers(ns.kind, name)))
	}
}

// numpat finds the patterns that are both here and on peers from the side that has fewer.
func numpat(c *client, _ [][]byte) {
	n := c.node
	here, there := n.broker.TopicCount(gossip.Pattern), n.mesh.PatternsLocked()
	distinct := here + there
	if here <= there {
		for topic := range n.broker.Topics(gossip.Pattern) {
			distinct -= min(n.mesh.SubscribersLocked(gossip.Pattern, []byte(topic.Name)), 1)
		}
	} else {
		for name := range n.mesh.TopicsLocked(gossip.Pattern) {
			distinct -= min(n.broker.Subscribers(gossip.Pattern, []byte(name)), 1)
		}
	}
	c.out.Int(int64(distinct))
}

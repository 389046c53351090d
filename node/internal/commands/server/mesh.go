package server

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

var meshCommands = []command.Spec{
	command.InCategories(acl.Connection, command.Define("wait", wait, 3, 0, command.NoKeys, "numpeers timeout", "Waits until so many peers have delivered, or did not want, what this connection has published.")),
	command.Define("mesh", nil, -2, 0, command.NoKeys, "", "Reports on the cluster as this node sees it."),
	command.InCategories(acl.Dangerous, command.Define("mesh|nodes", meshNodes, 2, 0, command.NoKeys, "", "Lists the members with their state, path, round-trip time, lag and subscriptions.")),
	command.InCategories(acl.Dangerous, command.Define("mesh|info", meshInfo, 2, 0, command.NoKeys, "", "Counts links, traffic, replays and gaps.")),
	command.Define("mesh|top", meshTop, -2, command.Admin|command.NoScript|command.NoMulti, command.NoKeys, "[BY MESSAGES|BYTES] [COUNT count]",
		"Ranks the whole cluster's busiest channels and publishers, and its slowest subscribers."),
	command.InCategories(acl.Connection, command.Define("mesh|kick", meshKick, 3, command.Admin|command.NoScript|command.NoMulti, command.NoKeys, "sub",
		"Closes the connections of a token's user on every node, and returns their number.")),
}

func wait(c *command.Context) {
	wanted, ok := c.Integer(c.Args[1])
	if !ok {
		return
	}
	timeout, ok := c.TimeoutMillis(c.Args[2])
	if !ok {
		return
	}
	peers := c.State.Receipts(c.Client)
	if int64(peers) >= wanted || !c.Park(command.Wait{For: c.State.MoreReceipts(c.Client, int(min(wanted, math.MaxInt32))), Timeout: timeout}) {
		c.Reply.Count(peers)
	}
}

func meshNodes(c *command.Context) {
	members := c.State.Nodes()
	c.Reply.Array(len(members))
	for _, m := range members {
		c.Reply.Map(9)
		c.Reply.TextField("name", m.Name)
		c.Reply.TextField("boot", m.Boot)
		c.Reply.TextField("mesh-addr", m.MeshAddr)
		c.Reply.TextField("client-addr", m.ClientAddr)
		c.Reply.TextField("state", m.State)
		c.Reply.TextField("path", m.Path)
		c.Reply.IntField("rtt-us", m.RoundTripUS)
		c.Reply.IntField("lag", int64(m.Lag))
		c.Reply.IntField("subscriptions", int64(m.Subscriptions))
	}
}

func meshInfo(c *command.Context) {
	c.Reply.Verbatim(c.State.Figures().Info(func(section string) bool { return section == "mesh" }))
}

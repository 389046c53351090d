package node

import (
	"net/netip"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

func meshCommands() []*commandEntry {
	return inGroup(command.Server,
		define("wait", 3, 0, wait, "numpeers timeout", "Waits until so many peers have delivered, or did not want, what this connection has published."),
		define("mesh", -2, 0, nil, "", "Reports on the cluster as this node sees it."),
		define("mesh|nodes", 2, 0, meshNodes, "", "Lists the members with their state, path, round-trip time, lag and subscriptions."),
		define("mesh|info", 2, 0, meshInfo, "", "Counts links, traffic, replays and gaps."),
	)
}

// members lists the cluster, this node first.
func (n *Node) members() []gossip.Member {
	members := n.mesh.MembersLocked()
	members[0].Subscriptions = n.broker.Subscriptions()
	return members
}

func meshNodes(c *client, _ [][]byte) {
	members := c.node.members()
	c.out.Array(len(members))
	for _, m := range members {
		c.out.Map(9)
		c.textField("name", m.Name)
		c.textField("boot", m.Boot)
		c.textField("mesh-addr", m.Addr.String())
		c.textField("client-addr", netip.AddrPortFrom(m.Addr.Addr(), m.ClientPort).String())
		c.textField("state", string(m.State))
		c.textField("path", m.Path)
		c.intField("rtt-us", m.RoundTrip.Microseconds())
		c.intField("lag", int64(m.Lag))
		c.intField("subscriptions", int64(m.Subscriptions))
	}
}

func meshInfo(c *client, _ [][]byte) {
	var r report
	r.WriteString("# Mesh\r\n")
	c.node.infoMesh(&r)
	c.out.Verbatim(r.String())
}

func (n *Node) infoMesh(r *report) {
	s := n.mesh.StatsLocked()
	r.text("mesh_name", n.config.Name)
	r.text("mesh_cluster_name", n.config.ClusterName)
	number(r, "mesh_members", len(n.mesh.MembersLocked()))
	number(r, "mesh_links", s.Links)
	number(r, "mesh_links_relayed", s.Relayed)
	number(r, "mesh_links_opened", s.LinksOpened)
	number(r, "mesh_relaying", s.Relaying)
	number(r, "mesh_messages_sent", s.MessagesSent)
	number(r, "mesh_messages_received", s.MessagesReceived)
	number(r, "mesh_bytes_sent", s.BytesSent)
	number(r, "mesh_bytes_received", s.BytesReceived)
	number(r, "mesh_replays", s.Replays)
	number(r, "mesh_gaps", s.Gaps)
	number(r, "mesh_log_records", s.LogRecords)
	number(r, "mesh_log_bytes", s.LogBytes)
	if n.history != nil {
		messages, bytes := n.history.Size()
		number(r, "history_messages", messages)
		number(r, "history_bytes", bytes)
	}
}

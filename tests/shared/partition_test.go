//go:build linux

package shared

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/netlab"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// network is three voters and a gateway, each in a namespace. No cut comes between a node and its clients.
type network struct {
	*clustertest.Cluster
	*netlab.Lab
	hosts map[*clustertest.Node]*netlab.Host
}

func startNetwork(t *testing.T, flags ...string) network {
	t.Helper()
	w := network{Lab: netlab.New(t), hosts: map[*clustertest.Node]*netlab.Host{}}
	var hosts []*netlab.Host
	w.Cluster = clustertest.NewOn(t, func() clustertest.Host {
		h := w.AddHost()
		hosts = append(hosts, h)
		return clustertest.Host{IP: h.IP, Prefix: []string{"ip", "netns", "exec", h.Namespace}, Dial: h.Dial}
	}, 3, 1, append(flags, "--protected-mode", "no")...)
	for i, n := range w.Nodes {
		w.hosts[n] = hosts[i]
	}
	w.Start()
	return w
}

// drop loses all that some nodes send to others.
func (w network) drop(from, to []*clustertest.Node) {
	for _, sender := range from {
		for _, receiver := range to {
			w.hosts[receiver].DropFrom(w.hosts[sender])
		}
	}
}

// cutOff parts some nodes from all the others.
func (w network) cutOff(side ...*clustertest.Node) {
	rest := clustertest.Without(w.Nodes, side...)
	w.drop(side, rest)
	w.drop(rest, side)
}

func TestPartitions(t *testing.T) {
	t.Parallel()
	type nodes = []*clustertest.Node
	// Each returns the nodes that it will leave without a majority, and the way to do so.
	for name, plan := range map[string]func(w network, leader *clustertest.Node) (nodes, func()){
		"the leader is cut off": func(w network, leader *clustertest.Node) (nodes, func()) {
			return nodes{leader}, func() { w.cutOff(leader) }
		},
		"the leader keeps only the gateway": func(w network, leader *clustertest.Node) (nodes, func()) {
			side := append(w.Gateways(), leader)
			return side, func() { w.cutOff(side...) }
		},
		"only the gateway reaches both sides": func(w network, leader *clustertest.Node) (nodes, func()) {
			followers := w.Followers()
			return nodes{leader}, func() { w.drop(nodes{leader}, followers); w.drop(followers, nodes{leader}) }
		},
		// Its last writes commit, and it never learns of that.
		"the leader hears nothing": func(w network, leader *clustertest.Node) (nodes, func()) {
			return nodes{leader}, func() { w.drop(clustertest.Without(w.Nodes, leader), nodes{leader}) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startNetwork(t, "--shared-keys-timeout", "4s")
			tr := startTraffic(t, w.Cluster)
			minority, cut := plan(w, w.Leader())
			tr.during(minority, cut, w.Heal)
			tr.finish()
		})
	}
}

func TestADeposedLeaderAcknowledgesAndAnnouncesNothing(t *testing.T) {
	t.Parallel()
	w := startNetwork(t, "--shared-keys-timeout", "1s", "--notify-keyspace-events", "K$")
	leader, gateway := w.Leader(), w.Gateways()[0]
	listeners := []*redistest.Client{listen(leader), listen(gateway)}
	writer, reader := leader.Dial(), leader.Dial()
	w.cutOff(leader)
	writer.SendRaw(announcedWrite("script", "doomed"))
	reader.Send("GET", "doomed")
	for _, c := range []*redistest.Client{writer, reader} {
		if reply, err := c.Read(); err == nil && !reply.IsError("CLUSTERDOWN") {
			t.Errorf("a leader with no majority answered %s", reply)
		}
	}
	w.LeaderOf(clustertest.Without(w.Nodes, leader))
	w.Heal()
	w.AwaitSettled()
	// The write may have been sent again, and taken effect. If not, the deposed leader must have forgotten it.
	exists := gateway.Do("EXISTS", "doomed").String()
	leader.Dial().Check(exists, "EXISTS", "doomed")
	leader.Do("PUBLISH", "news", "end")
	for _, l := range listeners {
		for channel, text := nextMessage(l); text != "end"; channel, text = nextMessage(l) {
			if exists == ":0" {
				t.Errorf("%s announced %q, which never happened", channel, text)
			}
		}
	}
}

// Package clustertest runs clusters of grapevine processes that share their keys.
// Its methods belong to the test's goroutine unless they say otherwise.
package clustertest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Every node has an address of its own and these ports, so a restart finds them free.
const (
	clientPort = "16390"
	meshPort   = "17946"
	httpPort   = "18379"
)

// Host is where a node runs.
type Host struct {
	IP string
	// Prefix goes before the node's command line.
	Prefix []string
	// Dial connects from the host. Any goroutine may call it.
	Dial func(network, address string) (net.Conn, error)
}

// Cluster is a set of nodes named a, b, c and so on, whose processes end with the test.
type Cluster struct {
	// Nodes lists the first voters, and then the others.
	Nodes []*Node
	// Flags go to every node that starts from now on. They begin with --shared-keys and its value.
	Flags []string

	t       testing.TB
	name    string
	voters  int
	newHost func() Host
}

// Start runs a cluster on loopback, and waits until every node serves the keys.
func Start(t testing.TB, voters, gateways int, flags ...string) *Cluster {
	t.Helper()
	c := New(t, voters, gateways, flags...)
	c.Start()
	return c
}

// New lays out a cluster on loopback, and starts nothing.
func New(t testing.TB, voters, gateways int, flags ...string) *Cluster {
	t.Helper()
	network, hosts := fmt.Sprintf("127.%d.%d", 1+rand.IntN(254), rand.IntN(256)), 0
	probe, err := net.Listen("tcp", network+".1:0")
	if err != nil {
		t.Skipf("this system has only one loopback address: %v", err)
	}
	probe.Close()
	return NewOn(t, func() Host {
		hosts++
		return Host{IP: fmt.Sprint(network, ".", hosts), Dial: net.Dial}
	}, voters, gateways, flags...)
}

// NewOn is New with a host from newHost for each node.
func NewOn(t testing.TB, newHost func() Host, voters, gateways int, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, name: fmt.Sprint("test-", rand.Uint32()), voters: voters, newHost: newHost}
	var names []string
	for range voters + gateways {
		names = append(names, c.Add().Name)
	}
	c.Flags = append([]string{"--shared-keys", strings.Join(names[:voters], ",")}, flags...)
	return c
}

// Add lays out one more node, with an empty folder, and does not start it.
func (c *Cluster) Add() *Node {
	c.t.Helper()
	host := c.newHost()
	n := &Node{
		Name: string(rune('a' + len(c.Nodes))), Dir: c.t.TempDir(), cluster: c, host: host,
		Address: host.IP + ":" + clientPort, Mesh: host.IP + ":" + meshPort, HTTP: host.IP + ":" + httpPort,
	}
	c.Nodes = append(c.Nodes, n)
	return n
}

// Start starts the nodes that do not run, and waits until every node serves the keys.
func (c *Cluster) Start() {
	c.t.Helper()
	for _, n := range c.Nodes {
		if !n.running {
			n.Start()
		}
	}
	c.AwaitSettled()
}

// Voters returns the nodes that --shared-keys names.
func (c *Cluster) Voters() []*Node { return slices.Clone(c.Nodes[:c.voters]) }

// Gateways returns the other nodes.
func (c *Cluster) Gateways() []*Node { return slices.Clone(c.Nodes[c.voters:]) }

// Running returns the nodes that have been started, and not crashed or terminated since.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.running })
}

// Followers returns the first voters without the leader.
func (c *Cluster) Followers() []*Node { return Without(c.Voters(), c.Leader()) }

// Without returns a copy of nodes that lacks some.
func Without(nodes []*Node, unwanted ...*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return slices.Contains(unwanted, n) })
}

// Leader waits until all running nodes name the same one of them as their leader.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	return c.LeaderOf(c.Running())
}

// LeaderOf is Leader for some of the nodes.
func (c *Cluster) LeaderOf(nodes []*Node) (leader *Node) {
	c.t.Helper()
	redistest.Eventually(c.t, "the nodes to agree on a leader", func() bool {
		leader = nil
		name := nodes[0].Keys("leader")
		for _, n := range nodes {
			if n.Keys("leader") != name {
				return false
			}
			if n.Name == name {
				leader = n
			}
		}
		return leader != nil
	})
	return leader
}

// AwaitSettled waits until the running nodes are linked to each other, and all serve the keys.
func (c *Cluster) AwaitSettled() {
	c.t.Helper()
	running := c.Running()
	c.Leader()
	for _, n := range running {
		redistest.Eventually(c.t, n.Name+" to have its links and serve the keys", func() bool {
			return n.Do("MESH", "INFO").InfoField("mesh_links") == fmt.Sprint(len(running)-1) && !n.Do("DBSIZE").IsError("")
		})
	}
}

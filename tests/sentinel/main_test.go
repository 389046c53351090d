//go:build unix

package sentinel

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	service = "mymaster"
	// Every node of a cluster has an address of its own.
	sentinelPort = "26390"
)

func TestMain(m *testing.M) {
	proctest.Parallel(6)
	proctest.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is three processes with Sentinel ports.
type cluster struct {
	*clustertest.Cluster
	t      *testing.T
	shared bool
}

func startCluster(t *testing.T, shared bool) cluster {
	t.Helper()
	if shared {
		return cluster{clustertest.Start(t, 3, 0, "--sentinel-port", sentinelPort), t, true}
	}
	c := cluster{clustertest.New(t, 3, 0), t, false}
	c.Flags = []string{"--sentinel-port", sentinelPort}
	for _, n := range c.Nodes {
		n.Launch()
	}
	for _, n := range c.Nodes {
		n.AwaitReady()
	}
	return c
}

func withAndWithoutSharedKeys(t *testing.T, test func(*testing.T, cluster)) {
	t.Parallel()
	for name, shared := range map[string]bool{"own keys": false, "shared keys": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startCluster(t, shared))
		})
	}
}

func sentinelOf(n *clustertest.Node) string {
	host, _, _ := net.SplitHostPort(n.Address)
	return net.JoinHostPort(host, sentinelPort)
}

// sentinels begins with the Sentinel of a node, so that a client which takes the first loses that too.
func (c cluster) sentinels(first *clustertest.Node) []string {
	addresses := []string{sentinelOf(first)}
	for _, n := range clustertest.Without(c.Nodes, first) {
		addresses = append(addresses, sentinelOf(n))
	}
	return addresses
}

// named returns the master's address, or nothing.
func named(t *testing.T, sentinel string) string {
	t.Helper()
	client := redistest.Dial(t, sentinel)
	defer client.Close()
	reply := client.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", service)
	if reply.Null {
		return ""
	}
	return net.JoinHostPort(reply.Items[0].Text, reply.Items[1].Text)
}

// master waits until the running nodes know each other and name the same one of them: the leader, if there is one.
func (c cluster) master() (master *clustertest.Node) {
	c.t.Helper()
	running := c.Running()
	redistest.Eventually(c.t, "all to name one running node", func() bool {
		address := named(c.t, sentinelOf(running[0]))
		i := slices.IndexFunc(running, func(n *clustertest.Node) bool { return n.Address == address })
		if i < 0 || c.shared && c.Leader() != running[i] {
			return false
		}
		master = running[i]
		return !slices.ContainsFunc(running, func(n *clustertest.Node) bool {
			return named(c.t, sentinelOf(n)) != address || len(listed(c.t, sentinelOf(n), "SENTINELS")) != len(running)-1
		})
	})
	return master
}

// listed returns the sorted addresses of the replicas or the other Sentinels.
func listed(t *testing.T, sentinel, what string) (addresses []string) {
	t.Helper()
	client := redistest.Dial(t, sentinel)
	defer client.Close()
	for _, item := range client.Do("SENTINEL", what, service).Items {
		addresses = append(addresses, net.JoinHostPort(item.Field("ip").Text, item.Field("port").Text))
	}
	slices.Sort(addresses)
	return addresses
}

func watchSwitches(t *testing.T, n *clustertest.Node) *redistest.Client {
	t.Helper()
	client := redistest.Dial(t, sentinelOf(n))
	client.Check(`*["subscribe" "+switch-master" :1]`, "SUBSCRIBE", "+switch-master")
	return client
}

func switchMessage(from, to *clustertest.Node) string {
	return `*["message" "+switch-master" "` + strings.ReplaceAll(service+" "+from.Address+" "+to.Address, ":", " ") + `"]`
}

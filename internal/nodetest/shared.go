package nodetest

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Shared runs a Cluster with the voters a, b and c, and any further nodes as gateways. It returns once all know the leader.
func Shared(t testing.TB, size int, settings ...string) []*Node {
	t.Helper()
	nodes := Cluster(t, size, append([]string{"shared-keys", "a,b,c"}, settings...)...)
	Leader(t, nodes...)
	return nodes
}

// Leader waits until these nodes agree that one of them leads the shared keys, and returns its index.
func Leader(t testing.TB, nodes ...*Node) (leader int) {
	t.Helper()
	var clients []*redistest.Client
	for _, n := range nodes {
		c := n.Dial()
		defer c.Close()
		clients = append(clients, c)
	}
	redistest.Eventually(t, "a leader of the shared keys", func() bool {
		leader = -1
		named := map[string]bool{}
		for i, c := range clients {
			status := c.Do("MESH", "KEYS")
			named[status.Field("leader").Text] = true
			if status.Field("role").Text == "leader" {
				leader = i
			}
		}
		return leader >= 0 && len(named) == 1 && !named[""]
	})
	return leader
}

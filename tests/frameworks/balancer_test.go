package frameworks

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// haproxyConfig takes the address to listen on. It knows nothing of Redis, or of which node leads.
const haproxyConfig = `global
	maxconn 400
	nbthread 1
listen redis
	bind %s
	mode tcp
	balance roundrobin
	option redispatch 1
	retries 3
	timeout connect 5s
	timeout client 1h
	timeout server 1h
`

// startBalancer runs an HAProxy that gives each connection to the next of the nodes, and returns its address.
func startBalancer(t testing.TB, nodes []*clustertest.Node) string {
	t.Helper()
	address := fmt.Sprint("127.0.0.1:", redistest.FreePort(t))
	config := fmt.Appendf(nil, haproxyConfig, address)
	for _, n := range nodes {
		config = fmt.Appendf(config, "\tserver %s %s\n", n.Name, n.Address)
	}
	file := filepath.Join(t.TempDir(), "haproxy.cfg")
	must(t, os.WriteFile(file, config, 0o600))
	proctest.Start(t, nil, redistest.Tool(t, "/usr/sbin/haproxy"), "-db", "-f", file)
	redistest.AwaitServer(t, address)
	return address
}

// startBalancedCluster runs three voters and a gateway behind a balancer.
func startBalancedCluster(t testing.TB) string {
	t.Helper()
	return startBalancer(t, clustertest.Start(t, 3, 1).Nodes)
}

func TestTheBalancerUsesEveryNode(t *testing.T) {
	t.Parallel()
	address, nodes := startBalancedCluster(t), map[string]bool{}
	for i := range 4 {
		client := redistest.Dial(t, address)
		client.Check(fmt.Sprint(":", i+1), "INCR", "count")
		nodes[client.Do("CONFIG", "GET", "name").Field("name").Text] = true
	}
	if len(nodes) != 4 {
		t.Errorf("four connections reached only %v", nodes)
	}
}

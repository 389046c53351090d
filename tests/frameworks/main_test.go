package frameworks

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var (
	againstRedis = flag.Bool("redis", false, "start a redis-server for each test, in place of a node")
	sharedKeys   = flag.Bool("shared", false, "start three voters and a gateway behind HAProxy for each test, in place of a node")
)

func TestMain(m *testing.M) { proctest.Main(m) }

// startServer runs an empty server until the test ends, and returns the address for a
// framework. The test fails if the server answers the framework with an unexpected error.
func startServer(t *testing.T) string {
	t.Helper()
	start := startNode
	if *againstRedis {
		start = func(t testing.TB) string { return redistest.StartRedis(t) }
	} else if *sharedKeys {
		start = startBalancedCluster
	}
	return watchErrors(t, start(t))
}

func watchErrors(t *testing.T, server string) string {
	t.Helper()
	return startProxy(t, server, func(reply string) { t.Errorf("the server answered -%s", reply) })
}

func startNode(t testing.TB) string {
	t.Helper()
	process := proctest.Start(t, nil, proctest.Binary(t), "--port", "0", "--gossip-port", "0", "--http-port", "0")
	var ready struct{ Address string }
	redistest.Eventually(t, "the node to be ready", func() bool {
		for line := range strings.Lines(process.Output()) {
			if strings.Contains(line, "ready for clients") {
				return json.Unmarshal([]byte(line), &ready) == nil
			}
		}
		return false
	})
	return ready.Address
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

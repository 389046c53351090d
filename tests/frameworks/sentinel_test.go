//go:build unix

package frameworks

import (
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const sentinelPort = "26390"

// sentinelApp gives a framework the Sentinel ports of a cluster and nothing else, the master's first.
func sentinelApp(t *testing.T, cluster *clustertest.Cluster, master *clustertest.Node) app {
	t.Helper()
	var urls []string
	for _, n := range append([]*clustertest.Node{master}, clustertest.Without(cluster.Nodes, master)...) {
		host, _, _ := net.SplitHostPort(n.Address)
		sentinel := net.JoinHostPort(host, sentinelPort)
		client := redistest.Dial(t, sentinel)
		redistest.Eventually(t, "the master to be named", func() bool {
			described := client.Do("SENTINEL", "MASTER", "mymaster")
			return net.JoinHostPort(described.Field("ip").Text, described.Field("port").Text) == master.Address
		})
		urls = append(urls, "sentinel://"+sentinel)
	}
	return newAppAt(t, strings.Join(urls, ";"))
}

func TestRedisPyGoesOnAfterItsNodeIsKilled(t *testing.T) {
	needPython(t, "redis", "python3-redis")
	for name, shared := range map[string]bool{"own keys": false, "shared keys": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := clustertest.New(t, 3, 0, "--sentinel-port", sentinelPort)
			master := cluster.Nodes[0]
			if shared {
				cluster.Start()
				master = cluster.Leader()
			} else {
				cluster.Flags = []string{"--sentinel-port", sentinelPort}
				for _, n := range cluster.Nodes {
					n.Start()
				}
			}
			app := sentinelApp(t, cluster, master)
			app.env = append(app.env, "MASTER_PID="+strconv.Itoa(master.Pid), "SHARED_KEYS="+strconv.FormatBool(shared))
			app.check(python, "sentinel_checks.py")
		})
	}
}

func TestCeleryGoesOnAfterItsNodeIsKilled(t *testing.T) {
	needPython(t, "celery", "python3-celery")
	cluster := clustertest.Start(t, 3, 0, "--sentinel-port", sentinelPort)
	leader := cluster.Leader()
	app := sentinelApp(t, cluster, leader)
	app.env = append(app.env, "MASTER_PID="+strconv.Itoa(leader.Pid))
	app.start(python, "-m", "celery", "--app", "celery_sentinel_tasks", "worker", "--concurrency", "2")
	if proctest.Start(t, app.env, python, filepath.Join(app.folder, "celery_sentinel_checks.py")).Wait() != 0 {
		t.Error("the check of the tasks failed")
	}
}

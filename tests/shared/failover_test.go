//go:build linux

package shared

import (
	"flag"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var crashes = flag.Int("crashes", 3, "how often TestLeaderCrashes kills the leader")

// startBusyCluster runs three voters and a gateway, with traffic on them all.
func startBusyCluster(t testing.TB) *traffic {
	t.Helper()
	return startTraffic(t, clustertest.Start(t, 3, 1))
}

// restart ends a node, and starts it again once the others have gone on without it.
// Its first answer must show what was written meanwhile.
func (tr *traffic) restart(n *clustertest.Node, end func(*clustertest.Node)) {
	tr.t.Helper()
	tr.during([]*clustertest.Node{n}, func() { end(n) }, func() {
		mark := fmt.Sprint(tr.uniqueValue())
		tr.Running()[0].Dial().Check("+OK", "SET", "mark", mark)
		n.Start()
		n.Dial().Check(`"`+mark+`"`, "GET", "mark")
		awaitVoters(tr.t, tr.Cluster)
	})
}

// awaitVoters waits until the cluster can bear the loss of another voter.
func awaitVoters(t testing.TB, c *clustertest.Cluster) {
	t.Helper()
	for _, n := range c.Voters() {
		redistest.Eventually(t, n.Name+" to vote", func() bool { return slices.Contains([]string{"follower", "leader"}, n.Keys("role")) })
	}
}

func freeze(t testing.TB, nodes ...*clustertest.Node) {
	t.Helper()
	for _, n := range nodes {
		must(t, n.Signal(syscall.SIGSTOP))
		var status syscall.WaitStatus
		_, err := syscall.Wait4(n.Pid, &status, syscall.WUNTRACED, nil)
		must(t, err)
	}
}

func thaw(t testing.TB, nodes ...*clustertest.Node) {
	t.Helper()
	for _, n := range nodes {
		must(t, n.Signal(syscall.SIGCONT))
	}
}

func TestLeaderCrashes(t *testing.T) {
	t.Parallel()
	tr := startBusyCluster(t)
	for i := 0; i < *crashes && !t.Failed(); i++ {
		tr.restart(tr.Leader(), (*clustertest.Node).Crash)
	}
	tr.finish()
}

func TestRollingRestart(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	tr := startBusyCluster(t)
	tr.restart(tr.Leader(), (*clustertest.Node).Terminate)
	for _, n := range tr.Nodes {
		tr.restart(n, (*clustertest.Node).Terminate)
	}
	tr.finish()
}

func TestFollowerAndGatewayCrash(t *testing.T) {
	t.Parallel()
	tr := startBusyCluster(t)
	tr.restart(tr.Followers()[0], (*clustertest.Node).Crash)
	tr.restart(tr.Gateways()[0], (*clustertest.Node).Crash)
	tr.finish()
}

// A leader that thaws still believes that it leads, and has commands waiting in its sockets.
func TestFrozenNodes(t *testing.T) {
	t.Parallel()
	tr := startBusyCluster(t)
	leader := tr.Leader()
	reader := leader.Dial()
	reader.Check("+OK", "SET", "mark", "old")
	tr.during([]*clustertest.Node{leader}, func() { freeze(t, leader) }, func() {
		tr.Gateways()[0].Dial().Check("+OK", "SET", "mark", "new")
		reader.Send("GET", "mark")
		thaw(t, leader)
		reader.Expect(`"new"`)
	})
	for _, n := range []*clustertest.Node{tr.Followers()[0], tr.Gateways()[0]} {
		tr.during([]*clustertest.Node{n}, func() { freeze(t, n) }, func() { thaw(t, n) })
	}
	tr.finish()
}

func TestFiveVotersLoseTwo(t *testing.T) {
	t.Parallel()
	tr := startTraffic(t, clustertest.Start(t, 5, 0))
	victims := []*clustertest.Node{tr.Leader(), tr.Followers()[0]}
	tr.during(victims, func() { crashAll(t, victims) }, tr.Start)
	tr.finish()
}

// crashAll stops the nodes before it kills any, so that none outlives another.
func crashAll(t testing.TB, nodes []*clustertest.Node) {
	t.Helper()
	freeze(t, nodes...)
	for _, n := range nodes {
		n.Crash()
	}
}

func TestAConnectionKeepsItsStateThroughAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1)
	gateway, leader, other := c.Gateways()[0], c.Leader(), c.Followers()[0].Dial()
	selected, queued, watching, tracking, blocked := gateway.Dial(), gateway.Dial(), gateway.Dial(), gateway.Dial(), gateway.Dial()
	blocked.Send("BLPOP", "list", "0")
	selected.Check("+OK", "SELECT", "3")
	selected.Check("+OK", "SET", "key", "three", "EX", "1000")
	queued.Check("+OK", "MULTI")
	queued.Check("+QUEUED", "INCR", "count")
	watching.Check("+OK", "WATCH", "watched")
	tracking.Do("HELLO", "3")
	tracking.Check("+OK", "CLIENT", "TRACKING", "ON")
	tracking.Check("_", "GET", "cached")
	sha := leader.Do("SCRIPT", "LOAD", "return redis.call('INCR', 'count')").Text

	leader.Crash()
	other.Check("+OK", "SET", "watched", "changed")
	selected.Check(`"three"`, "GET", "key")
	if ttl := integer(selected.Do("TTL", "key")); ttl < 900 || ttl > 1000 {
		t.Errorf("the key has %d seconds left of 1000", ttl)
	}
	queued.Check("*[:1]", "EXEC")
	other.Check(":2", "EVALSHA", sha, "0")
	watching.SendRaw(pipeline([]string{"MULTI"}, []string{"DEL", "watched"}, []string{"EXEC"}))
	watching.Expect("+OK", "+QUEUED", "*-1")
	other.Check(":1", "RPUSH", "list", "job")
	blocked.Expect(`*["list" "job"]`)
	tracking.Expect(`>["invalidate" _]`)
	tracking.Check("_", "GET", "cached")
	other.Check("+OK", "SET", "cached", "new")
	tracking.Expect(`>["invalidate" *["cached"]]`)
}

// BenchmarkPause reports the longest wait of a client on a surviving node, each time that the leader goes and returns.
func BenchmarkPause(b *testing.B) {
	for name, fail := range map[string]func(*traffic, *clustertest.Node){
		"crash":   func(tr *traffic, n *clustertest.Node) { tr.restart(n, (*clustertest.Node).Crash) },
		"SIGTERM": func(tr *traffic, n *clustertest.Node) { tr.restart(n, (*clustertest.Node).Terminate) },
		// The others learn of a killed process from its closed sockets, but of a dead machine only from its silence.
		"silence": func(tr *traffic, n *clustertest.Node) {
			tr.during([]*clustertest.Node{n}, func() { freeze(tr.t, n) }, func() { thaw(tr.t, n) })
		},
	} {
		b.Run(name, func(b *testing.B) {
			tr := startBusyCluster(b)
			var pauses []time.Duration
			for b.Loop() {
				tr.takePause()
				fail(tr, tr.Leader())
				pauses = append(pauses, tr.takePause())
			}
			tr.finish()
			slices.Sort(pauses)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(pauses[len(pauses)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(slices.Max(pauses).Seconds()*1000, "worst-ms")
		})
	}
}

//go:build unix

package sentinel

import (
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestACrashIsAnnouncedByEverySurvivor(t *testing.T) {
	withAndWithoutSharedKeys(t, func(t *testing.T, c cluster) {
		old := c.master()
		survivors := clustertest.Without(c.Nodes, old)
		watchers := []*redistest.Client{watchSwitches(t, survivors[0]), watchSwitches(t, survivors[1])}
		old.Crash()
		next := c.master()
		for _, w := range watchers {
			w.Expect(switchMessage(old, next))
		}

		old.Start()
		if first := named(t, sentinelOf(old)); first != next.Address {
			t.Errorf("the restarted node first names %q, not %s", first, next.Address)
		}
		if c.master() != next {
			t.Error("the restart moved the role")
		}
		for _, w := range watchers {
			w.Check(`*["pong" ""]`, "PING")
		}
	})
}

func TestAStoppingMasterAnnouncesItsSuccessor(t *testing.T) {
	withAndWithoutSharedKeys(t, func(t *testing.T, c cluster) {
		old := c.master()
		var watchers []*redistest.Client
		for _, n := range c.Nodes {
			watchers = append(watchers, watchSwitches(t, n))
		}
		old.Terminate()
		next := c.master()
		for _, w := range watchers {
			w.Expect(switchMessage(old, next))
		}
	})
}

func TestOnlyNodesWithTheSameKeysAreReplicas(t *testing.T) {
	withAndWithoutSharedKeys(t, func(t *testing.T, c cluster) {
		master := c.master()
		var want []string
		if c.shared {
			gateway := c.Add()
			gateway.Start()
			for _, n := range clustertest.Without(c.Nodes, master) {
				want = append(want, n.Address)
			}
			c.Flags = []string{"--sentinel-port", sentinelPort}
		}
		c.Add().Start() // with keys of its own
		redistest.Eventually(t, "the right replicas", func() bool {
			return len(listed(t, sentinelOf(master), "SENTINELS")) == len(c.Nodes)-1 && slices.Equal(listed(t, sentinelOf(master), "REPLICAS"), want)
		})
	})
}

func TestTheRoleGoesToTheLongestRunning(t *testing.T) {
	t.Parallel()
	port, seedPort := strconv.Itoa(redistest.FreePort(t)), strconv.Itoa(redistest.FreePort(t))
	sentinel := "127.0.0.1:" + port
	start := func(name string, flags ...string) *proctest.Node {
		return proctest.StartNode(t, t.TempDir(), append(flags, "--name", name)...)
	}
	seed := start("seed", "--gossip-port", seedPort) // none of the three has a Sentinel port
	second := start("z", "--join", seed.Mesh)
	third := start("a", "--join", seed.Mesh)
	seed.Crash()

	// It joins nobody, so it has to be found.
	seed = start("seed", "--gossip-port", seedPort, "--sentinel-port", port)
	if first := named(t, sentinel); first != second.Address {
		t.Errorf("the restarted seed first names %q, not %s", first, second.Address)
	}
	second.Crash()
	redistest.Eventually(t, "the third to be named", func() bool { return named(t, sentinel) == third.Address })
	third.Crash()
	redistest.Eventually(t, "the last to be named", func() bool { return named(t, sentinel) == seed.Address })
}

func TestAFrozenMasterIsReplaced(t *testing.T) {
	redistest.Long(t)
	withAndWithoutSharedKeys(t, func(t *testing.T, c cluster) {
		old := c.master()
		others := clustertest.Without(c.Nodes, old)
		must(t, old.Signal(syscall.SIGSTOP))
		redistest.Eventually(t, "the others to name one of themselves", func() bool {
			address := named(t, sentinelOf(others[0]))
			return address == named(t, sentinelOf(others[1])) && (address == others[0].Address || address == others[1].Address)
		})
		must(t, old.Signal(syscall.SIGCONT))
		c.master()
	})
}

func TestWithoutAMajorityPubSubStillHasAMaster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, true)
	leader := c.master()
	last := clustertest.Without(c.Nodes, leader)[0]
	client := redistest.Dial(t, sentinelOf(last))
	client.Check("+OK 3 usable Sentinels. Quorum and failover authorization can be reached", "SENTINEL", "CKQUORUM", service)
	clustertest.Without(c.Nodes, leader, last)[0].Crash()
	leader.Crash()
	redistest.Eventually(t, "the last node to be named", func() bool { return named(t, sentinelOf(last)) == last.Address })
	client.Check("-NOQUORUM 1 usable Sentinels. The shared keys have no leader with a majority", "SENTINEL", "CKQUORUM", service)
}

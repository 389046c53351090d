package consensus_test

import (
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

func (c *cluster) staysWithoutLeader() {
	c.t.Helper()
	if c.RunUntil(5*time.Second, func() bool { return c.Leader() != nil }) {
		c.fatalf("there is a leader")
	}
}

func TestFoundingWaitsForEveryVoter(t *testing.T) {
	c := newCluster(t, 1, "abcg", "abc")
	c.start(c.Node("a"), c.Node("b"), c.Node("g"))
	c.staysWithoutLeader()
	c.awaitProblem("a", "founding waits for c:")
	c.found()
	if gateway := c.Node("g"); gateway.Disk.Size() != 0 || gateway.Status().Role != consensus.RoleNone || c.machines["g"].restored {
		c.fatalf("the gateway took part")
	}
}

func TestNoCrashWhileFoundingLosesTheSeedOrFoundsTwice(t *testing.T) {
	eachSeed(func(number uint64) {
		c := newCluster(t, number, "abc", "abc")
		if number%4 > 0 {
			c.Nodes()[number%4-1].HasKeys, c.history[0] = true, seed
		}
		c.Loss = c.Rand.Float64() * 0.2
		c.load(20 * time.Millisecond)
		clusters := map[uint64]bool{0: true}
		for range 30 {
			node := c.Nodes()[c.Rand.IntN(3)]
			if !node.Up() {
				node.HasKeys = node.HasKeys && !consensus.HasLogIn(node.Disk) // as the host does
				c.start(node)
			}
			switch c.Rand.IntN(8) {
			case 0:
				node.Crash()
			case 1:
				node.Kill()
			case 2, 3, 4:
				node.CrashSoon()
			}
			c.RunUntil(c.Between(0, 150*time.Millisecond), func() bool {
				clusters[node.Status().Cluster] = true
				return false
			})
		}
		c.Loss = 0
		for _, node := range c.Nodes() {
			node.Crash()
		}
		c.found()
		if clusters[c.Leader().Status().Cluster] = true; len(clusters) != 2 {
			c.fatalf("there were these clusters: %v", clusters)
		}
	})
}

func TestSeveralVotersWithKeysAreRefusedByName(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc")
	c.Node("a").HasKeys, c.Node("c").HasKeys = true, true
	c.start(c.Nodes()...)
	c.staysWithoutLeader()
	for _, name := range letters("abc") {
		c.awaitProblem(name, "a, c each have keys", "move the snapshot")
	}
	c.Node("a").Kill()
	c.Node("a").HasKeys, c.history[0] = false, seed
	c.found()
}

func TestListsOfVotersThatDisagree(t *testing.T) {
	for _, other := range []string{"ab", "b", "bcd", "ac"} {
		c := newCluster(t, 1, "abc", "abc")
		c.Node("b").Voters = letters(other)
		c.start(c.Nodes()...)
		c.staysWithoutLeader()
		c.awaitProblem("a", "b names the voters", "the same --shared-keys")
		c.Node("b").Kill()
		c.Node("b").Voters = letters("cba")
		c.found()
	}
}

func TestEmptyDisksNeverFoundOverASurvivor(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	c.Node("c").Crash()
	c.Node("a").Wipe()
	c.Node("b").Wipe()
	c.start(c.Node("a"), c.Node("b"))
	c.staysWithoutLeader()
	c.start(c.Node("c"))
	c.staysWithoutLeader()
	c.awaitProblem("a", "c already holds shared keys", "recover")
	c.awaitProblem("c", "a, b came back without", "recover")

	c.Node("c").Kill()
	found, err := consensus.RecoverIn(c.Node("c").Disk, 99)
	if err != nil || found.Name != "c" || len(found.Former) != 3 {
		c.fatalf("recovery gave %+v, %v", found, err)
	}
	c.found()
}

func TestFormerVotersFoundNoSecondCluster(t *testing.T) {
	for _, wiped := range []bool{false, true} {
		c := newCluster(t, 1, "abcdef", "abc").found()
		c.setVoters("def")
		c.Run(3 * time.Second)
		for _, node := range c.Nodes()[:3] {
			if node.Crash(); wiped {
				node.Wipe()
			}
		}
		if !wiped {
			c.Isolate("a", "b", "c")
		}
		c.start(c.Nodes()...)
		c.Run(5 * time.Second)
		for _, node := range c.Nodes()[:3] {
			if node.Status().Cluster != 0 {
				c.fatalf("%s is in a cluster", node.Name)
			}
		}
		c.Heal()
		c.setVoters("abc")
	}
}

func TestAWipedLoneFounderWaitsForItsJoin(t *testing.T) {
	c := newCluster(t, 1, "abc", "a")
	a := c.Node("a")
	a.JoinWait = 3 * time.Second
	c.found().setVoters("abc")
	a.Wipe()
	joined := c.Now() + 2*time.Second
	a.Members = func() []string {
		if c.Now() < joined {
			return nil
		}
		return c.running()
	}
	c.start(a)
	c.converge("abc")
}

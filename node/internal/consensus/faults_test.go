package consensus_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
)

var (
	seeds     = flag.Uint64("seeds", 40, "how many seeds each simulation runs")
	firstSeed = flag.Uint64("seed", 0, "the first seed")
)

func eachSeed(run func(seed uint64)) {
	for i := range *seeds {
		run(*firstSeed + i)
	}
}

// fault does one random harm. A crashed node starts again within two seconds.
func (c *cluster) fault() {
	nodes := c.Nodes()
	node := nodes[c.Rand.IntN(len(nodes))]
	if leader := c.Leader(); leader != nil && c.Rand.IntN(2) == 0 {
		node = leader
	}
	switch c.Rand.IntN(12) {
	case 0:
		node.Kill()
	case 1:
		node.Crash()
	case 2:
		node.CrashSoon()
	case 3:
		node.Stop()
	case 4:
		node.Freeze(c.Between(0, 3*time.Second))
	case 5:
		c.Isolate(node.Name)
	case 6:
		c.Cut(node.Name, nodes[c.Rand.IntN(len(nodes))].Name)
	case 7:
		for _, node := range nodes {
			node.Crash()
		}
	case 8:
		c.Loss = c.Rand.Float64() * 0.3
	case 9:
		node.Delays[c.Rand.IntN(int(consensus.Lanes))] = c.Between(0, 200*time.Millisecond)
	default:
		c.Heal()
		c.Loss = 0
	}
}

// storm runs faults under load, with extra called between them, and then mends everything.
func (c *cluster) storm(extra func()) {
	delays := c.Nodes()[0].Delays
	for _, node := range c.Nodes() {
		node.OnCrash = func() {
			if node.Failure != nil {
				c.violated(node.Failure.Error())
			}
			c.After(c.Between(0, 2*time.Second), func() { c.start(node) })
		}
	}
	stop := c.load(30 * time.Millisecond)
	for range 12 {
		c.fault()
		extra()
		c.Run(c.Between(0, 1500*time.Millisecond))
	}
	stop()
	c.Heal()
	c.Loss = 0
	for _, node := range c.Nodes() {
		node.Delays = delays
		node.Disk.FailAfter(0)
	}
	c.Run(3 * time.Second)
}

func TestNoFaultLosesACommittedEntry(t *testing.T) {
	eachSeed(func(seed uint64) {
		voters := []string{"abc", "abc", "abcde", "a"}[seed%4]
		c := newCluster(t, seed, voters, voters).found()
		c.storm(func() {})
		c.converge(voters)
	})
}

func TestVotersChangeThroughFaults(t *testing.T) {
	eachSeed(func(seed uint64) {
		c := newCluster(t, seed, "abcde", "abc").found()
		pick := func() []string {
			names := letters("abcde")
			c.Rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			return slices.Sorted(slices.Values(names[:1+c.Rand.IntN(5)]))
		}
		c.storm(func() {
			if leader := c.Leader(); leader != nil && c.Rand.IntN(3) == 0 {
				leader.SetVoters(pick(), nil)
			}
		})
		voters := pick()
		c.setVoters(strings.Join(voters, ""))
		for _, node := range c.Nodes() {
			if !slices.Contains(voters, node.Name) {
				c.awaitGateway(node)
			}
		}
	})
}

// setVoters asks until a leader agrees, and waits for the change.
func (c *cluster) setVoters(names string) {
	c.t.Helper()
	agreed := false
	for tries := 0; !agreed; tries++ {
		if leader := c.Leader(); leader != nil {
			leader.SetVoters(letters(names), func(err error) { agreed = agreed || err == nil })
		}
		if c.RunUntil(time.Second, func() bool { return agreed }); tries == 20 {
			c.fatalf("no leader took the voters %s", names)
		}
	}
	c.converge(names)
}

func TestAMinorityIsWipedThroughFaults(t *testing.T) {
	eachSeed(func(seed uint64) {
		voters := []string{"abc", "abcde"}[seed%2]
		c := newCluster(t, seed, voters, voters).found()
		victims := c.Nodes()[c.Rand.IntN(3):][:len(voters)/2]
		c.storm(func() {
			if c.Rand.IntN(3) == 0 {
				victims[c.Rand.IntN(len(victims))].Wipe()
			}
		})
		c.converge(voters)
	})
}

func TestASeedReplaysExactly(t *testing.T) {
	run := func() (ledger, time.Duration, uint64) {
		c := newCluster(t, 7, "abcde", "abc").found()
		c.storm(func() {})
		c.setVoters("bde")
		return c.history[len(c.history)-1], c.Now(), c.Rand.Uint64()
	}
	last, end, draw := run()
	for range 3 {
		if l, e, d := run(); l != last || e != end || d != draw {
			t.Fatalf("one run ended with %v at %v, and another with %v at %v", last, end, l, e)
		}
	}
}

func TestAnAcknowledgementBeforeSyncIsCaught(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc")
	for _, node := range c.Nodes() {
		node.SnapshotAfter = 1 << 20
	}
	c.found()
	for _, node := range c.Nodes() {
		node.Disk.SkipSync = true
	}
	caught := false
	c.violated = func(string) { caught = true }
	c.load(10 * time.Millisecond)
	c.Run(time.Second)
	for _, node := range c.Nodes() {
		node.Crash()
	}
	c.start(c.Nodes()...)
	c.await("the loss being noticed", 5*time.Second, func() bool { return caught })
}

func TestThePauseAfterTheLeaderGoes(t *testing.T) {
	for name, test := range map[string]struct {
		end   func(*sim.Node)
		limit time.Duration
	}{
		"power cut": {(*sim.Node).Crash, 1500 * time.Millisecond},
		"kill":      {(*sim.Node).Kill, 700 * time.Millisecond},
		"hand-over": {(*sim.Node).Stop, 50 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			var longest time.Duration
			eachSeed(func(seed uint64) {
				voters := []string{"abc", "abcde"}[seed%2]
				c := newCluster(t, seed, voters, voters).found()
				c.load(5 * time.Millisecond)
				c.Run(c.Between(0, 200*time.Millisecond))
				leader := c.Leader()
				test.end(leader)
				pause := c.pause(leader)
				if longest = max(longest, pause); pause > test.limit {
					c.fatalf("the pause was %v", pause)
				}
				c.await("the old leader's end", 50*time.Millisecond, func() bool { return !leader.Up() })
			})
			t.Logf("the longest pause was %v", longest)
		})
	}
}

func TestAHandOverCommitsAllThatWasProposed(t *testing.T) {
	eachSeed(func(seed uint64) {
		c := newCluster(t, seed, "abc", "abc").found()
		c.load(200 * time.Microsecond)
		c.Run(20 * time.Millisecond)
		leader := c.Leader()
		leader.Stop()
		c.pause(leader)
		if proposed := c.machines[leader.Name].ahead; !slices.Contains(c.history, proposed) {
			c.fatalf("%v was proposed and lost", proposed)
		}
	})
}

func TestTwoVotersOfFiveStopAtOnce(t *testing.T) {
	eachSeed(func(seed uint64) {
		c := newCluster(t, seed, "abcde", "abcde").found()
		leader := c.Leader()
		leader.Stop()
		c.follower().Stop()
		if pause := c.pause(leader); pause > 200*time.Millisecond {
			c.fatalf("the pause was %v", pause)
		}
	})
}

func TestALeaderWithNoSuccessorStopsAtOnce(t *testing.T) {
	c := newCluster(t, 1, "a", "a").found()
	c.Node("a").Stop()
	c.await("its end", time.Millisecond, func() bool { return !c.Node("a").Up() })
}

func TestLesserTroubleCostsNoElection(t *testing.T) {
	for name, trouble := range map[string]func(*cluster){
		"slow machines": func(c *cluster) {
			for _, node := range c.Nodes() {
				node.Delays[consensus.LaneMachine] = 5 * time.Second
			}
		},
		"slow disks": func(c *cluster) {
			for _, node := range c.Nodes() {
				node.Delays[consensus.LaneLog] = 3 * time.Second
			}
		},
		"everything frozen": func(c *cluster) {
			for _, node := range c.Nodes() {
				node.Freeze(5 * time.Second)
			}
		},
		"leader frozen briefly": func(c *cluster) { c.Leader().Freeze(600 * time.Millisecond) },
		"follower frozen":       func(c *cluster) { c.follower().Freeze(5 * time.Second) },
		"follower cut off":      func(c *cluster) { c.Isolate(c.follower().Name); c.After(5*time.Second, c.Heal) },
		"follower restarted":    func(c *cluster) { f := c.follower(); f.Kill(); c.start(f) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, "abc", "abc").found()
			term := c.Leader().Status().Term
			c.load(50 * time.Millisecond)
			trouble(c)
			c.Run(10 * time.Second)
			if leader := c.Leader(); leader == nil || leader.Status().Term != term {
				c.fatalf("term %d has ended", term)
			}
		})
	}
}

func TestALeaderThatIsCutOffConfirmsNothing(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	c.Run(100 * time.Millisecond)
	old := c.Leader()
	m := c.machines[old.Name]
	committed, confirmed := m.committed, m.confirmed
	c.Isolate(old.Name)
	c.load(10 * time.Millisecond)
	c.await("Follow", 2100*time.Millisecond, func() bool { return m.term == 0 })
	if m.committed != committed || m.confirmed != confirmed || old.Status().Majority {
		c.fatalf("it went on without a majority")
	}
	c.Heal()
	c.converge("abc")
}

func TestDiskAndMemoryStayLevel(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	c.follower().Crash() // an absent voter must not hold the log back
	c.load(2 * time.Millisecond)
	for range 100 {
		c.Run(100 * time.Millisecond)
		for _, node := range c.Nodes() {
			if limit := 8 * node.SnapshotAfter; node.Status().LogBytes > limit || int64(node.Disk.Size()) > limit {
				c.fatalf("%s has %d bytes on disk", node.Name, node.Disk.Size())
			}
		}
	}
	c.start(c.Nodes()...)
	c.converge("abc")
}

package consensus_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

func TestEachVoterIsWipedInTurn(t *testing.T) {
	eachSeed(func(seed uint64) {
		c := newCluster(t, seed, "abc", "abc").found()
		c.load(20 * time.Millisecond)
		for _, node := range c.Nodes() {
			node.Wipe()
			c.found()
		}
	})
}

func TestAWipedVoterDoesNotVoteUnderItsOldID(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	leader, behind := c.Leader(), c.follower()
	behind.Crash()
	c.write()
	c.Run(time.Second)
	wiped := c.follower()
	wiped.Wipe()
	leader.Crash()
	c.start(behind, wiped)
	c.staysWithoutLeader() // it would lack the last write
	c.found()
}

func TestASnapshotThatIsSlowToArriveStillCatchesUp(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	c.load(10 * time.Millisecond) // a snapshot every third of a second
	node := c.follower()
	node.Wipe()
	node.Delays[consensus.LaneReceive] = 900 * time.Millisecond
	c.found()
}

func TestARemovedVoterDropsItsKeys(t *testing.T) {
	c := newCluster(t, 1, "abcd", "abc").found()
	stop := c.load(5 * time.Millisecond)
	c.Run(time.Second)
	stop()
	old := c.Leader()
	c.setVoters(strings.Replace("abcd", old.Name, "", 1))
	c.Run(2 * time.Second)
	if status := old.Status(); status.Role != consensus.RoleNone || status.Cluster != 0 || old.Disk.Size() > 500 || c.machines[old.Name].committed != (ledger{}) {
		names, _ := old.Disk.List()
		c.fatalf("%s keeps %d bytes in %s", old.Name, old.Disk.Size(), names)
	}
	c.setVoters("abcd")
}

func (c *cluster) awaitGateway(node *sim.Node) {
	c.t.Helper()
	c.await(node.Name+" being a gateway", 5*time.Second, func() bool {
		status := node.Status()
		return status.Role == consensus.RoleNone && status.Cluster == 0 && status.Problem == ""
	})
}

func TestAVoterThatWasRemovedWhileCutOffBecomesAGateway(t *testing.T) {
	for _, voters := range []string{"ab", "ad", "d", "def"} {
		c := newCluster(t, 1, "abcdef", "abc").found()
		away := c.Node("c")
		c.Isolate("c")
		c.setVoters(voters)
		c.Run(2 * time.Second)

		// It first reaches only those who know of its removal and cannot tell it so.
		leader := c.Leader()
		c.Heal()
		c.Cut(leader.Name, "c")
		if c.RunUntil(3*time.Second, func() bool { return strings.Contains(away.Status().Problem, "recover") }) {
			c.fatalf("c advises a recovery from its old keys")
		}
		c.Heal()
		c.awaitGateway(away)
	}
}

func TestARemovedVoterThatLosesItsDiskIsStillAGateway(t *testing.T) {
	c := newCluster(t, 1, "abcd", "abc").found()
	c.setVoters("bcd")
	node := c.Node("a")
	c.awaitGateway(node)
	node.Wipe()
	c.start(node)
	c.awaitGateway(node)
	c.setVoters("abc")
}

func TestSetVotersRefusesWhatCannotWork(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	for _, test := range []struct {
		node  *sim.Node
		names []string
		want  string
	}{
		{c.follower(), letters("ab"), consensus.ErrNotLeader.Error()},
		{c.Leader(), nil, "at least one"},
		{c.Leader(), letters("aba"), `"a" is named twice`},
		{c.Leader(), []string{"a", ""}, `"" cannot be a voter`},
		{c.Leader(), letters("abx"), `no node is named "x"`},
		{c.Leader(), letters("abcdefghijklmnopq"), "too many"},
	} {
		var err error
		test.node.SetVoters(test.names, func(answer error) { err = answer })
		if c.Run(time.Second); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q gave %v, want %q", test.names, err, test.want)
		}
	}
	c.converge("abc")
}

func TestAChangeThatWouldLoseTheMajorityWaits(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	leader, down := c.Leader(), c.follower()
	down.Crash()
	c.Run(time.Second)
	leader.SetVoters([]string{leader.Name, down.Name}, nil)
	c.awaitProblem(leader.Name, "too few voters would answer")
	before := len(c.history)
	c.write()
	c.await("a write", time.Second, func() bool { return len(c.history) > before })
}

func TestANewVoterWithAnUnusableFolder(t *testing.T) {
	c := newCluster(t, 1, "abcd", "abc")
	c.Node("d").Disk.Err = syscall.EROFS
	leader := c.found().Leader()
	leader.SetVoters(letters("abcd"), nil)
	c.awaitProblem(leader.Name, "d cannot vote", syscall.EROFS.Error())
	c.Node("d").Disk.Err = nil
	c.converge("abcd")
}

func TestALeaderWithAFullDiskStopsAndTheOthersGoOn(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	leader := c.Leader()
	leader.Disk.Err = syscall.ENOSPC
	c.write()
	c.pause(leader)
	if !errors.Is(leader.Failure, syscall.ENOSPC) || leader.Status().Role != consensus.RoleFailed || c.machines[leader.Name].term != 0 {
		c.fatalf("it failed with %v", leader.Failure)
	}
	c.awaitProblem(c.Leader().Name, leader.Name+" cannot vote")
	leader.Kill()
	leader.Disk.Err = nil
	c.found()
}

func TestADiskFromAnEarlierTimeIsRefused(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	node, copied := c.follower(), sim.NewDisk(c.Rand)
	names, _ := node.Disk.List()
	for _, name := range names {
		copied.Replace(name, node.Disk.Bytes(name))
	}
	c.converge("abc")
	node.Crash()
	node.Disk = copied
	c.start(node)
	c.awaitProblem(node.Name, "had acknowledged", "move that folder away")
	node.Wipe()
	c.found()
}

func TestADamagedSnapshotDoesNotSpread(t *testing.T) {
	c := newCluster(t, 1, "abcde", "abcde").found()
	stop := c.load(5 * time.Millisecond)
	behind := c.follower()
	behind.Crash()
	c.Run(2 * time.Second)
	stop()
	c.Run(time.Second)
	leader := c.Leader()
	names, _ := leader.Disk.List()
	for _, name := range names {
		if data := leader.Disk.Bytes(name); strings.HasPrefix(name, "snapshot-") {
			data[len(data)/2+2]++
			leader.Disk.Replace(name, data)
		}
	}
	c.start(behind)
	c.await("the leader's refusal", 5*time.Second, func() bool { return errors.Is(leader.Failure, store.ErrDamaged) })
	leader.Wipe()
	c.found()
}

func TestARecoveredClusterRefusesTheOldOne(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	c.setVoters("abc") // leaves a change of voters in the log
	c.Run(time.Second)
	for _, node := range c.Nodes() {
		node.Crash()
	}
	if _, err := consensus.RecoverIn(c.Node("a").Disk, 99); err != nil {
		t.Fatal(err)
	}
	c.start(c.Node("a"), c.Node("b"))
	c.awaitProblem("a", "b holds the shared keys of another cluster")
	c.awaitProblem("b", "a holds the shared keys of another cluster")
	c.Node("b").Wipe()
	c.Node("c").Wipe()
	c.found()
}

func TestRebuildEndsLeadershipAndReplaysTheLog(t *testing.T) {
	c := newCluster(t, 1, "a", "a").found()
	m := c.machines["a"]
	term := m.term
	m.log.Rebuild()
	m.restored = false
	c.await("Restore", time.Second, func() bool { return m.restored })
	c.converge("a")
	if m.term <= term {
		c.fatalf("it still leads in term %d", term)
	}
}

func TestProposalsPastTheBoundEndTheTermAndNoLaterOneCommits(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	c.Run(time.Second)
	m, before := c.machines[c.Leader().Name], len(c.history)
	large := make([]byte, 4<<20)
	for range 300 {
		m.log.Propose(m.term, large)
	}
	m.write()
	c.await("Follow", 10*time.Millisecond, func() bool { return m.term == 0 })
	if c.Run(2 * time.Second); len(c.history) != before {
		c.fatalf("a proposal was committed")
	}
	c.converge("abc")
}

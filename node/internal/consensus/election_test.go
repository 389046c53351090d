package consensus_test

import (
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

func (c *cluster) onDisk(node *sim.Node) store.State {
	c.t.Helper()
	state, err := store.Read(node.Disk)
	must(c.t, err)
	return state
}

// A candidate that lost its term and last entries in a crash could use the same votes again, with a shorter log.
func TestNoVoteIsAskedForBeforeTheCandidateHasItsTermOnDisk(t *testing.T) {
	for seed := range uint64(8) {
		c := newCluster(t, seed, "abc", "abc").found()
		c.Run(100 * time.Millisecond)
		old := c.Leader()
		for _, node := range c.Nodes() {
			if node != old {
				node.Delays[consensus.LaneLog] = 40 * time.Millisecond
			}
		}
		old.Stop()
		c.await("a new leader", 5*time.Second, func() bool {
			vote := c.onDisk(old).Ballot
			for _, node := range c.Nodes() {
				if own := c.onDisk(node); own.Identity.ID == vote.Vote && own.Ballot.Term < vote.Term {
					c.fatalf("%s has a vote in term %d, and term %d on its disk", node.Name, vote.Term, own.Ballot.Term)
				}
			}
			return c.Leader() != nil && c.Leader() != old
		})
	}
}

func TestAHandOverGoesToTheFirstVoterThatHasTheWholeLog(t *testing.T) {
	eachSeed(func(seed uint64) {
		c := newCluster(t, seed, "abcde", "abcde").found()
		c.Run(100 * time.Millisecond)
		leader := c.Leader()
		c.follower().Delays[consensus.LaneLog] = time.Hour
		for _, node := range c.Nodes() {
			node.Delays[consensus.LaneMachine] = 0 // the hand-over begins before any voter has the write
		}
		c.write()
		leader.Stop()
		if pause := c.pause(leader); pause > 50*time.Millisecond {
			c.fatalf("the pause was %v", pause)
		}
	})
}

// restartSlowly restarts a voter, which then has the whole log long before its Machine has loaded the keys.
func (c *cluster) restartSlowly(node *sim.Node) {
	node.Kill()
	node.Delays[consensus.LaneMachine] = time.Hour
	c.start(node)
	c.Run(500 * time.Millisecond)
}

func TestAVoterThatStillLoadsTheKeysIsTheLastToLead(t *testing.T) {
	for name, end := range map[string]func(*sim.Node){
		"power cut": (*sim.Node).Crash, "kill": (*sim.Node).Kill, "hand-over": (*sim.Node).Stop,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(12) {
				c := newCluster(t, seed, "abc", "abc").found()
				c.restartSlowly(c.follower())
				leader := c.Leader()
				end(leader)
				if pause := c.pause(leader); pause > 1500*time.Millisecond {
					c.fatalf("the pause was %v", pause)
				}
			}
		})
	}
}

func TestALeaderThatIsReplacedServesUntilItsSuccessorHasLoadedTheKeys(t *testing.T) {
	c := newCluster(t, 1, "ab", "a").found()
	next := c.Node("b")
	quick := next.Delays
	next.Delays[consensus.LaneMachine] = time.Hour
	c.Node("a").SetVoters(letters("b"), nil)
	c.await("b to vote", 5*time.Second, func() bool { return next.Status().Role == consensus.RoleFollower })
	if c.RunUntil(3*time.Second, func() bool { return c.machines["a"].term == 0 }) {
		c.fatalf("a has stopped serving")
	}
	next.Kill()
	next.Delays = quick
	c.start(next)
	c.converge("b")
}

package consensus

import (
	"go.etcd.io/raft/v3"
	"go.uber.org/zap"
)

const (
	heartbeatEvery tick = 2
	// leaderTimeout is the silence after which a follower gives its leader up, and would vote for another.
	leaderTimeout tick = 16
	// quorumTimeout is how often a leader checks that it has heard from a majority.
	quorumTimeout tick = 20
	// campaignGap separates the voters' first campaigns, so that they seldom split the vote.
	campaignGap tick = 3
	// longAgo is where the clock starts, so that time 0 is past every timeout.
	longAgo tick = 1 << 20
)

// election is the timer for campaigns. Raft runs them, but only a leader's Raft is given ticks: a follower's draws
// its timeouts from crypto/rand, which no seed replays, and could not start early when a connection closes.
type election struct {
	heard    tick // from a leader
	led      tick // when this node last led while it was leaving
	campaign tick // when to start the next
	tries    int  // elections that this node has started since it last knew a leader
	leader   uint64
}

func (c *Core) heardLeader() {
	c.election.heard = c.now
	c.election.campaign = c.now + leaderTimeout + c.stagger()
}

// stagger is this voter's wait after the leader is given up. The first waits a tick for the others to do so too.
// One that is loading comes after all that are not.
func (c *Core) stagger() tick {
	wait, last := tick(1), c.soft.Lead != raft.None && c.loading()
	for _, m := range c.roster().Members {
		if m.Learner || m.ID == c.soft.Lead {
			continue
		}
		if m.ID < c.identity.ID {
			wait += campaignGap
		}
		if last {
			wait += campaignGap
		}
	}
	return wait
}

// campaignSoon is harmless while the others have a leader, since they then ignore a pre-vote.
func (c *Core) campaignSoon() { c.election.campaign = c.now + c.stagger() }

func (c *Core) tickElection() {
	if c.soft.Lead != raft.None && c.now-c.election.heard >= leaderTimeout {
		_ = c.raft.ForgetLeader()
	}
	if c.now >= c.election.campaign && !c.leaving && c.roster().votes(c.identity.ID) {
		c.election.campaign = c.now + c.between(campaignGap, 2*campaignGap)
		_ = c.raft.Campaign()
	}
}

func (c *Core) between(low, high tick) tick { return low + tick(c.host.Random()%uint64(high-low+1)) }

// Closed says that the streams from the named node have ended, as when its process dies.
func (c *Core) Closed(name string) {
	defer c.catch()
	c.advance()
	for _, m := range c.roster().Members {
		if m.Name != name || c.raft == nil {
			continue
		}
		c.peer(m.ID).heard = 0
		if m.ID == c.soft.Lead && !c.leads() {
			c.campaignSoon()
			_ = c.raft.ForgetLeader()
		}
	}
}

// roleChanged follows a change of role, leader, term or vote.
func (c *Core) roleChanged(voted bool) {
	c.changed = true
	if c.leading.term != 0 && (!c.leads() || c.leading.term != c.ballot.Term) {
		c.endLeadership()
		c.heardLeader()
		if c.soft.Lead == raft.None {
			c.election.campaign = c.now + c.between(campaignGap, leaderTimeout)
		}
	}
	if c.leads() && c.leading.term == 0 {
		c.leading = leadership{term: c.ballot.Term, quietAfter: c.log.last(), sealed: c.roster()}
	}
	switch e := &c.election; {
	case c.soft.Lead != raft.None:
		e.tries = 0
	case voted && c.ballot.Vote != raft.None:
		// Votes wait for disks. Each failed election allows more time, in case those are slow.
		patience := 2 * campaignGap << min(e.tries, 4)
		e.campaign = c.now + c.between(patience, patience+2*campaignGap)
		e.tries++
	}
	if lead := c.soft.Lead; lead != raft.None && lead != c.election.leader {
		c.election.leader = lead
		c.logger.Info("the shared keys have a new leader", zap.String("leader", c.peer(lead).name), zap.Uint64("term", c.ballot.Term))
	}
}

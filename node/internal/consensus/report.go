package consensus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
	"go.uber.org/zap"
)

// complainAfter is how long a problem lasts before it is logged. Most pass while nodes start.
const complainAfter tick = 40

// complaint is the problem that Status shows.
type complaint struct {
	text   string
	since  tick
	logged bool
}

// Status implements Log. Its numbers are at most TickEvery old.
func (c *Core) Status() Status { return *c.status.Load() }

func (c *Core) publish() {
	c.changed = false
	r := c.roster()
	s := &Status{
		Role: c.role(), Cluster: r.Cluster, Term: c.ballot.Term, Commit: c.ballot.Commit, Applied: c.feeder.applied,
		LogBytes: c.log.bytesBetween(0, c.log.last()), Voters: c.voters(), Wanted: r.Wanted, Problem: c.problem(),
	}
	if r.Cluster == 0 {
		s.Wanted = c.config.Voters
	} else {
		s.Snapshot = c.snapshots.current.Index
	}
	if c.soft.Lead != raft.None {
		s.Leader = c.peer(c.soft.Lead).name
		s.Majority = !c.leads() || c.hasMajority(r, quorumTimeout)
	}
	c.status.Store(s)

	if p := &c.complaint; p.text != s.Problem {
		*p = complaint{text: s.Problem, since: c.now}
	} else if p.text != "" && !p.logged && c.failure == nil && c.now-p.since >= complainAfter {
		p.logged = true
		c.logger.Error("the shared keys need attention", zap.String("problem", p.text))
	}
}

func (c *Core) role() Role {
	r := c.roster()
	switch {
	case c.failure != nil:
		return RoleFailed
	case c.leads():
		return RoleLeader
	case r.Cluster == 0 && c.soft.Lead != raft.None, r.member(c.identity.ID).Learner:
		return RoleLearner
	case c.waitsToFound() && !c.unwanted() || c.founding.begun:
		return RoleFounding
	case !r.votes(c.identity.ID):
		return RoleNone
	case c.soft.RaftState == raft.StateFollower:
		return RoleFollower
	}
	return RoleCandidate
}

// voters lists each name once: while a new disk catches up, it stands for the name.
func (c *Core) voters() []Voter {
	r := c.roster()
	voters := make([]Voter, 0, max(len(r.Members), len(c.config.Voters)))
	if r.Cluster == 0 {
		for _, name := range c.config.Voters {
			voters = append(voters, Voter{Name: name})
		}
		return voters
	}
	for _, m := range r.Members {
		// Until the others know that it votes, the cluster cannot yet spare this leader.
		learner := m.Learner || c.leads() && !c.leading.sealed.votes(m.ID)
		voters = append(voters, Voter{Name: m.Name, Learner: learner, Reachable: c.leads() && c.reachable(m.ID)})
	}
	if c.leads() {
		c.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
			if i := slices.IndexFunc(r.Members, func(m member) bool { return m.ID == id }); i >= 0 {
				voters[i].Lag = c.ballot.Commit - min(p.Match, c.ballot.Commit)
			}
		})
	}
	slices.Reverse(voters) // the latest member first
	slices.SortStableFunc(voters, func(a, b Voter) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(voters, func(a, b Voter) bool { return a.Name == b.Name })
}

func (c *Core) problem() string {
	switch {
	case c.failure != nil:
		return c.failure.Error()
	case c.soft.Lead != raft.None:
		return cmp.Or(c.snapshots.problem, strings.Join(c.leading.problems, "; "))
	case c.waitsToFound() && !c.unwanted():
		return c.founding.problem
	}
	return cmp.Or(c.whyNoLeader(), c.survey.problem)
}

// whyNoLeader is what the other voters' answers show, if anything.
func (c *Core) whyNoLeader() string {
	r := c.roster()
	var voters int
	var emptied []string
	for _, m := range r.Members {
		if m.Learner {
			continue
		}
		voters++
		switch n := c.answer(m.Name); {
		case n == nil:
		case n.Cluster != 0 && n.Cluster != r.Cluster:
			return fmt.Sprintf(otherCluster, m.Name)
		case n.ID == m.ID:
		case r.member(n.ID).ID == 0 && (n.Cluster == r.Cluster || n.Former == r.Cluster):
			// It was removed, or added again, in entries that this node lacks.
			return fmt.Sprintf("%s shows that the voters have changed while this node was away, so its keys are out of date: "+
				"let it reach the present voters", m.Name)
		default:
			emptied = append(emptied, m.Name)
		}
	}
	if len(emptied) > 0 && 2*len(emptied) >= voters {
		return fmt.Sprintf("no majority is left, since %s came back without the shared keys: give them their disks back, "+
			"or stop this node and recover the cluster from it", strings.Join(emptied, ", "))
	}
	return ""
}

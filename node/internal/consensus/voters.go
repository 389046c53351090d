package consensus

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"go.uber.org/zap"
)

const (
	// livelyWithin is how lately a voter must have answered to be counted on for a change or a hand-over.
	livelyWithin = 4 * heartbeatEvery
	maxWishes    = 64
)

// ErrNotLeader is the answer to a request that only the leader can serve.
var ErrNotLeader = errors.New("this node is not the leader")

// wish is a call of SetVoters that has not been answered.
type wish struct {
	names    []string
	proposed bool
	done     func(error)
}

func (w wish) lost() error {
	if w.proposed {
		return fmt.Errorf("%w any more, and the change may or may not be made: ask again", ErrNotLeader)
	}
	return ErrNotLeader
}

// SetVoters is [Runner.SetVoters]. It calls done once, perhaps at once.
func (c *Core) SetVoters(names []string, done func(error)) {
	names, err := checkNames(names)
	switch {
	case err != nil:
	case len(names) == 0:
		err = errors.New("name at least one voter")
	case !c.leads():
		err = ErrNotLeader
	case len(c.leading.wishes) >= maxWishes:
		err = errors.New("too many changes of voters are waiting")
	case c.config.Members != nil:
		running := append(c.members(), c.config.Name)
		for _, name := range names {
			if !slices.Contains(running, name) && !c.roster().wants(name) && c.roster().voter(name).ID == 0 {
				err = fmt.Errorf("no node is named %q: start it and let it join first", name)
			}
		}
	}
	if err != nil {
		done(err)
		return
	}
	c.leading.wishes = append(c.leading.wishes, wish{names: names, done: done})
}

func (c *Core) heardWithin(id uint64, span tick) bool {
	return id == c.identity.ID || c.now-c.peer(id).heard <= span
}

func (c *Core) lively(id uint64) bool    { return c.heardWithin(id, livelyWithin) }
func (c *Core) reachable(id uint64) bool { return c.heardWithin(id, quorumTimeout) }

// hasMajority reports whether most of the voters in r have answered within span.
func (c *Core) hasMajority(r roster, span tick) bool {
	balance := 0
	for _, m := range r.Members {
		switch {
		case m.Learner:
		case c.heardWithin(m.ID, span):
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// quiet reports whether this node leads, and a majority has on disk that the last change of voters is committed.
// Until then, a restart could bring back the voters before it, so those must all keep their logs.
func (c *Core) quiet() bool {
	return c.leads() && !c.leading.unsealed && c.settled >= c.leading.quietAfter
}

func (c *Core) rosterChanged() {
	c.changed, c.leading.unsealed = true, c.leading.term != 0
	if l := &c.leading; len(l.wishes) > 0 && l.wishes[0].proposed {
		done := l.wishes[0].done
		l.wishes = l.wishes[1:]
		c.publish()
		done(nil)
	}
}

// steerVoters takes the next step from the voters that there are to those that are wanted.
func (c *Core) steerVoters() {
	l := &c.leading
	defer func() { l.caughtUp = c.ballot.Commit }()
	switch {
	case l.handOver.wanted:
	case l.unsealed: // an entry carries the commit index to the disks
		l.unsealed, l.quietAfter = c.raft.Propose(nil) != nil, c.log.last()+1
	case !c.quiet():
	case len(l.wishes) > 0:
		next := c.roster()
		next.Wanted, l.wishes[0].proposed = l.wishes[0].names, true
		c.changeVoters(raftpb.ConfChangeUpdateNode, member{}, next)
	default:
		l.sealed, l.problems = c.roster(), nil
		_ = c.tendLearner() || c.addLearner() || c.removeVoter()
	}
}

// changeVoters proposes a change, unless the voters that answer would be no majority after it.
func (c *Core) changeVoters(kind raftpb.ConfChangeType, m member, next roster) bool {
	if m.ID != 0 && !c.hasMajority(next, livelyWithin) {
		return false
	}
	if c.raft.ProposeConfChange(&raftpb.ConfChange{Type: &kind, NodeId: &m.ID, Context: next.encode()}) != nil {
		c.stepDown()
		return true
	}
	c.leading.quietAfter = c.log.last() + 1
	c.logger.Info(changeNames[kind], zap.String("node", m.Name), zap.Strings("wanted", next.Wanted))
	return true
}

var changeNames = map[raftpb.ConfChangeType]string{
	raftpb.ConfChangeUpdateNode:     "changing the voters on the shared keys",
	raftpb.ConfChangeAddLearnerNode: "copying the shared keys to a new voter",
	raftpb.ConfChangeAddNode:        "a new voter on the shared keys has caught up",
	raftpb.ConfChangeRemoveNode:     "removing a voter on the shared keys, or its former disk",
}

func (c *Core) remove(m member) bool {
	return c.changeVoters(raftpb.ConfChangeRemoveNode, m, c.roster().without(m.ID))
}

// replaced reports whether another disk now answers to a member's name.
func (c *Core) replaced(m member) bool {
	if c.lively(m.ID) {
		return false
	}
	n := c.answer(m.Name)
	return n != nil && n.ID != 0 && n.ID != m.ID || slices.ContainsFunc(c.roster().Members, func(other member) bool {
		return other.Name == m.Name && c.lively(other.ID)
	})
}

// tendLearner removes or promotes a learner. It also reports true while one is catching up.
func (c *Core) tendLearner() (busy bool) {
	r := c.roster()
	for _, m := range r.Members {
		switch old := r.voter(m.Name); {
		case !m.Learner:
		case !r.wants(m.Name) || c.replaced(m):
			return c.remove(m)
		case !c.lively(m.ID):
		case !c.hasCaughtUp(m.ID):
			busy = true
		case old.ID != 0: // it goes first: beside its successor, it would raise the majority and never answer
			return old.ID != c.identity.ID && c.remove(old)
		default:
			m.Learner = false
			return c.changeVoters(raftpb.ConfChangeAddNode, m, r.with(m))
		}
	}
	return busy
}

func (c *Core) hasCaughtUp(learner uint64) (yes bool) {
	c.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		yes = yes || id == learner && p.State == tracker.StateReplicate && p.Match >= c.leading.caughtUp
	})
	return yes
}

func (c *Core) addLearner() bool {
	r := c.roster()
	for _, name := range r.Wanted {
		if slices.ContainsFunc(r.Members, func(m member) bool { return m.Name == name && c.lively(m.ID) }) {
			continue
		}
		switch n := c.answer(name); {
		case n == nil:
			if r.voter(name).ID == 0 {
				c.leading.report("%s is to become a voter but does not answer: start it with --shared-keys, or name other voters", name)
			}
		case n.Problem != "":
			c.leading.report("%s cannot vote: %s", name, n.Problem)
		case n.Cluster != 0 && n.Cluster != r.Cluster:
			c.leading.report(otherCluster, name)
		case n.ID != 0 && n.Cluster == 0 && r.member(n.ID).ID == 0:
			m := member{ID: n.ID, Name: name, Learner: true}
			return c.changeVoters(raftpb.ConfChangeAddLearnerNode, m, r.with(m))
		}
	}
	return false
}

const otherCluster = "%s holds the shared keys of another cluster, or of this one before it was recovered: " +
	"stop the node whose keys are not wanted, move its folder of shared keys away and start it again"

func (l *leadership) report(format string, args ...any) {
	l.problems = append(l.problems, fmt.Sprintf(format, args...))
}

// removeVoter removes a voter that is not wanted, once all that are wanted vote. The leader leaves last,
// and serves until another can do so at once.
func (c *Core) removeVoter() bool {
	r := c.roster()
	if slices.ContainsFunc(r.Wanted, func(name string) bool { return r.voter(name).ID == 0 }) {
		return false
	}
	var stuck []string
	for _, lively := range []bool{false, true} {
		for _, m := range r.Members {
			if !r.wants(m.Name) && m.ID != c.identity.ID && c.lively(m.ID) == lively {
				if c.remove(m) {
					return true
				}
				stuck = append(stuck, m.Name)
			}
		}
	}
	if !r.wants(c.config.Name) && len(stuck) == 0 {
		if c.hasMajority(r.without(c.identity.ID), livelyWithin) {
			c.leading.handOver.wanted = slices.ContainsFunc(c.successors(), isFit)
			return true
		}
		stuck = append(stuck, c.config.Name)
	}
	if len(stuck) > 0 {
		c.leading.report("without %s too few voters would answer: start the others", strings.Join(stuck, ", "))
	}
	return false
}

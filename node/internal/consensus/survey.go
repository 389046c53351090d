package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const (
	askEvery tick = 4
	// answerLife is how long after a question its answer counts.
	answerLife tick = 40
)

type noteKind string

const (
	noteQuestion noteKind = "question"
	noteInvite   noteKind = "invite" // a question from the leader, to a node that it wants as a voter
	noteAnswer   noteKind = "answer"
	noteDismiss  noteKind = "dismiss" // the leader tells a node that it has been removed
)

// note is how nodes find out, outside Raft, which disk and cluster stand behind a name. It describes its sender,
// except that a dismissal's ID is the receiver's.
type note struct {
	Kind noteKind `json:"kind"`
	// Boot and Asked are the asking process and its time, which an answer repeats.
	Boot  uint64 `json:"boot,omitempty"`
	Asked tick   `json:"asked,omitempty"`

	ID      uint64   `json:"id,omitempty"`
	Cluster uint64   `json:"cluster,omitempty"`
	Former  uint64   `json:"former,omitempty"`
	Index   uint64   `json:"index,omitempty"`   // in a dismissal, an entry at which the receiver was no member
	Voters  []string `json:"voters,omitempty"`  // its configured voters
	Wanted  []string `json:"wanted,omitempty"`  // the voters, if it leads
	HasKeys bool     `json:"hasKeys,omitempty"` // from before
	Busy    bool     `json:"busy,omitempty"`    // it is founding a cluster
	Problem string   `json:"problem,omitempty"` // why it cannot vote
}

// survey holds the latest answer from each node that was asked.
type survey struct {
	boot      uint64
	nextAt    tick
	asked     []string
	answers   map[string]*note
	enrolling bool   // an identity is on its way to the disk
	problem   string // why this node could not get one
}

func newSurvey(boot uint64) survey { return survey{boot: boot, answers: map[string]*note{}} }

// answer returns a node's recent answer, or nil.
func (c *Core) answer(name string) *note {
	if n := c.survey.answers[name]; n != nil && c.now-n.Asked <= answerLife {
		return n
	}
	return nil
}

func (c *Core) describe(kind noteKind, boot uint64, asked tick) Message {
	n := &note{
		Kind: kind, Boot: boot, Asked: asked, ID: c.identity.ID, Cluster: c.roster().Cluster, Former: c.identity.Former,
		Voters: c.config.Voters, HasKeys: c.config.HasKeys, Busy: c.founding.begun, Problem: c.survey.problem,
	}
	if c.leads() {
		n.Wanted = c.roster().Wanted
	}
	if c.failure != nil {
		n.Problem = c.failure.Error()
	}
	return Message{note: n}
}

// askAround questions the nodes that this one is waiting for.
func (c *Core) askAround() {
	s := &c.survey
	if c.now < s.nextAt {
		return
	}
	kind, r := noteQuestion, c.roster()
	var names []string
	switch {
	case c.waitsToFound():
		names = append(c.members(), c.config.Voters...)
	case c.leads():
		kind = noteInvite
		for _, name := range r.Wanted {
			if !slices.ContainsFunc(r.Members, func(m member) bool { return m.Name == name && c.lively(m.ID) }) {
				names = append(names, name)
			}
		}
	case r.Cluster != 0 && c.soft.Lead == raft.None:
		names = slices.Clone(r.Wanted)
		for _, m := range r.Members {
			names = append(names, m.Name)
		}
		// If this node was removed while it was away, it may never have heard of the one that leads now.
		if c.now-c.election.heard >= 2*leaderTimeout {
			names = append(names, c.members()...)
		}
	}
	slices.Sort(names)
	s.asked = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == c.config.Name })
	for name := range s.answers {
		if !slices.Contains(s.asked, name) {
			delete(s.answers, name)
		}
	}
	s.nextAt = c.now + askEvery
	for _, name := range s.asked {
		c.host.Send(name, c.describe(kind, s.boot, c.now))
	}
	c.tryFounding()
}

func (c *Core) members() []string {
	if c.config.Members == nil {
		return nil
	}
	return slices.Clone(c.config.Members())
}

func (c *Core) receiveNote(from string, n *note) {
	c.advance()
	s, r := &c.survey, c.roster()
	switch n.Kind {
	case noteInvite, noteQuestion:
		if n.Kind == noteInvite && c.identity.ID == 0 && c.failure == nil {
			c.enrol(0)
		}
		c.host.Send(from, c.describe(noteAnswer, n.Boot, n.Asked))
	case noteAnswer:
		if last := s.answers[from]; n.Boot == s.boot && slices.Contains(s.asked, from) && (last == nil || n.Asked > last.Asked) {
			s.answers[from] = n
			c.tryFounding()
		}
	case noteDismiss:
		// This node was a member at its snapshot. If it is none at a later entry, it will never be one again.
		if c.raft != nil && n.ID == c.identity.ID && r.Cluster != 0 && n.Cluster == r.Cluster && n.Index >= c.settled {
			c.logger.Info("this node no longer votes on the shared keys, and drops its copy of them", zap.String("leader", from))
			c.enrol(r.Cluster)
		}
		return
	}
	if c.quiet() && n.Cluster == r.Cluster && n.ID != 0 && r.member(n.ID).ID == 0 {
		c.host.Send(from, Message{note: &note{Kind: noteDismiss, ID: n.ID, Cluster: r.Cluster, Index: c.settled}})
	}
}

// enrol gives this node a new identity with an empty log. With former set, it will found no cluster.
func (c *Core) enrol(former uint64) {
	s := &c.survey
	if s.enrolling {
		return
	}
	s.enrolling = true
	identity := store.Identity{Name: c.config.Name, ID: c.newID(), Former: former}
	become := func(then func()) {
		c.writer.change(func() {
			then()
			s.enrolling = false
			restore := c.feeder.mustRestore
			if err := c.startRaft(store.State{Identity: identity}); err != nil {
				c.fail(err)
			}
			c.feeder.mustRestore = restore
		}).Become(identity)
	}
	if former != 0 {
		retire := c.retire()
		c.stopRaft()
		c.setBase(store.Base{}, roster{})
		c.identity, c.ballot, c.writer.responses = store.Identity{Former: former}, store.Ballot{}, nil
		become(retire)
		return
	}
	// A gateway's folder may be unusable. That is for the leader to report, and may be put right.
	var err error
	c.host.Run(LaneSnapshot, func() { err = c.folder.Claim() }, func() {
		if s.problem = ""; err != nil {
			s.problem, s.enrolling = err.Error(), false
			return
		}
		become(func() {})
	})
}

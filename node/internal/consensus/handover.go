package consensus

import (
	"cmp"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// nextSuccessor is when another voter is asked to take over. The one before may be stopping too.
	nextSuccessor tick = 3
	// handOverTimeout ends a term whose hand-over has failed, since its Machine has stopped proposing.
	handOverTimeout = quorumTimeout - 1
)

type handOver struct {
	wanted         bool
	began, askedAt tick
	tries          int
}

// HandOver is [Runner.HandOver]. It calls done once, in a later turn.
func (c *Core) HandOver(done func()) {
	c.leaving = true
	c.departed = append(c.departed, done)
}

// successors lists the voters that could lead, the best first.
func (c *Core) successors() []uint64 {
	type candidate struct{ id, match uint64 }
	var found []candidate
	r := c.roster()
	c.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id != c.identity.ID && !p.IsLearner && c.lively(id) {
			if !r.wants(r.member(id).Name) {
				p.Match = 0
			}
			found = append(found, candidate{id, p.Match})
		}
	})
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.match, a.match) })
	ids := make([]uint64, len(found))
	for i, f := range found {
		ids[i] = f.id
	}
	return ids
}

// passLeadership asks Raft to transfer, once the Machine has returned from Follow and all it proposed is appended.
func (c *Core) passLeadership() {
	h := &c.leading.handOver
	if c.leads() && c.leaving && !h.wanted {
		h.wanted = len(c.successors()) > 0
	}
	if !h.wanted || c.feeder.leading != 0 || c.now-h.askedAt < nextSuccessor {
		return
	}
	if h.began == 0 {
		h.began = c.now
	}
	successors := c.successors()
	if len(successors) == 0 || c.now-h.began >= handOverTimeout {
		c.stepDown()
		return
	}
	c.raft.TransferLeader(successors[h.tries%len(successors)])
	h.askedAt = c.now
	h.tries++
}

// finishHandOver lets the node stop. A former leader stays for the election, in which its vote may be needed.
func (c *Core) finishHandOver() {
	if len(c.departed) == 0 {
		return
	}
	if c.leads() {
		c.election.led = c.now
	}
	electing := c.raft != nil && c.soft.Lead == raft.None && c.now-c.election.led < leaderTimeout
	if c.leading.handOver.wanted || electing {
		return
	}
	c.publish()
	for _, done := range c.departed {
		done()
	}
	c.departed = nil
}

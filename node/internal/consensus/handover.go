package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// nextSuccessor is when another voter is asked to take over. The one before may be stopping too, or its disk stalled.
	nextSuccessor tick = 2
	// handOverTimeout ends a term whose hand-over has failed, since its Machine has stopped proposing.
	handOverTimeout = quorumTimeout - 1
)

type handOver struct {
	wanted         bool
	began, askedAt tick
	asked          []uint64
}

// HandOver is [Runner.HandOver]. It calls done once, in a later turn.
func (c *Core) HandOver(done func()) {
	c.leaving = true
	c.departed = append(c.departed, done)
}

// successor is a voter that could lead.
type successor struct {
	id       uint64
	fit      bool // it is to stay a voter, and is not loading
	complete bool // it has the whole log on disk
}

// successors lists the other voters that answer.
func (c *Core) successors() (found []successor) {
	r := c.roster()
	c.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id != c.identity.ID && !p.IsLearner && c.lively(id) {
			found = append(found, successor{id, r.wants(r.member(id).Name) && !c.peer(id).loading, p.Match == c.log.last()})
		}
	})
	return found
}

func isFit(s successor) bool { return s.fit }

// passLeadership asks Raft to transfer, once the Machine has returned from Follow and all it proposed is appended.
func (c *Core) passLeadership() {
	h := &c.leading.handOver
	if c.leaving || h.wanted {
		c.advance() // so that the log ends with the last proposal
	}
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
	} else if id := h.choose(successors, c.now); id != raft.None {
		c.raft.TransferLeader(id)
		h.asked, h.askedAt = append(h.asked, id), c.now
	}
}

// choose returns a voter that has the whole log and has not been asked, or raft.None. Raft would wait for any other
// to catch up, however slow its disk. One that is not fit is chosen only if those that are fail to catch up soon.
func (h *handOver) choose(successors []successor, now tick) uint64 {
	successors = slices.DeleteFunc(successors, func(s successor) bool { return slices.Contains(h.asked, s.id) })
	if len(successors) == 0 {
		h.asked = nil
	}
	fallback := raft.None
	for _, s := range successors {
		switch {
		case !s.complete:
		case s.fit:
			return s.id
		case now-h.began >= nextSuccessor || !slices.ContainsFunc(successors, isFit):
			fallback = s.id
		}
	}
	return fallback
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

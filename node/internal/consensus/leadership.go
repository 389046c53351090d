package consensus

import (
	"encoding/binary"
	"sync"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

const (
	// maxUncommitted bounds the proposals that wait for a majority or for the leader's disk, but for the last one.
	maxUncommitted = 1 << 30
	// confirmAgain is when an unanswered round is replaced. Raft leaves one open if its voters have been removed.
	confirmAgain = 2 * heartbeatEvery
)

// leadership is the state of one term in which this node leads. It is zero on any other node.
type leadership struct {
	term uint64

	wantedRound, askedRound, answeredRound uint64
	askedAt                                tick
	answeredIndex                          uint64 // what must be applied before answeredRound is told

	quietAfter uint64 // the voters may change once this entry is settled
	unsealed   bool   // the voters have changed, and no entry has been proposed since
	caughtUp   uint64 // the commit index at the last tick, which a learner must reach
	wishes     []wish
	sealed     roster // as of the last quiet moment
	problems   []string

	gathering gathering
	handOver  handOver
}

// proposal is data to append or, with mark set, the place of a snapshot among the proposals.
type proposal struct {
	term uint64
	data []byte
	mark *draft
}

// inbox holds the Machine's requests until the next turn.
type inbox struct {
	mutex       sync.Mutex
	proposals   []proposal
	bytes       int
	dropped     uint64 // the last term that has lost a proposal
	term, round uint64 // the latest Confirm
	rebuild     bool
	awake       bool // a turn is sure to come
}

// request changes the inbox, and makes sure that a turn follows.
func (c *Core) request(change func(in *inbox) (urgent bool)) {
	in := &c.inbox
	in.mutex.Lock()
	wake := change(in) || !in.awake
	in.awake = true
	in.mutex.Unlock()
	if wake {
		c.host.Wake()
	}
}

// Propose implements Log.
func (c *Core) Propose(term uint64, data []byte) {
	c.request(func(in *inbox) bool {
		if term <= in.dropped || len(data) > MaxEntry || in.bytes > maxUncommitted {
			in.dropped = max(in.dropped, term)
			return true
		}
		in.proposals = append(in.proposals, proposal{term: term, data: data})
		in.bytes += len(data) + entryOverhead
		return in.bytes >= maxGathered
	})
}

// Confirm implements Log.
func (c *Core) Confirm(term, round uint64) {
	c.request(func(in *inbox) bool {
		if term > in.term || term == in.term && round > in.round {
			in.term, in.round = term, round
		}
		return true
	})
}

// Rebuild implements Log.
func (c *Core) Rebuild() {
	c.request(func(in *inbox) bool {
		in.rebuild = true
		return true
	})
}

func (c *Core) takeRequests() {
	in, l := &c.inbox, &c.leading
	gather := c.gathers()
	var proposals []proposal
	in.mutex.Lock()
	if !gather || in.bytes >= maxGathered {
		proposals, in.proposals, in.bytes, in.awake = in.proposals, nil, 0, false
	}
	if in.term == l.term {
		l.wantedRound = in.round
	}
	dropped, rebuild := in.dropped, in.rebuild
	in.rebuild = false
	in.mutex.Unlock()

	if rebuild && c.roster().Cluster != 0 {
		c.feeder.mustRestore = true
	}
	switch {
	case l.term == 0:
	case dropped >= l.term || len(proposals) > 0 && c.log.bytesBetween(c.settled, c.log.last()) > maxUncommitted:
		c.logger.Warn("more writes to the shared keys wait than a leader may hold, so this one steps down")
		c.stepDown()
	case rebuild && c.feeder.leading == l.term:
		c.stepDown()
	default:
		c.propose(proposals)
		c.askRound()
	}
}

func (c *Core) propose(proposals []proposal) {
	term := c.leading.term
	entries := make([]*raftpb.Entry, 0, len(proposals))
	for _, p := range proposals {
		switch {
		case p.term != term:
		case p.mark != nil:
			p.mark.term, p.mark.index = term, c.log.last()+uint64(len(entries))
		default:
			entries = append(entries, &raftpb.Entry{Data: p.data})
		}
	}
	if len(entries) == 0 {
		return
	}
	c.timeCommit(c.log.last() + uint64(len(entries)))
	if c.raft.Step(&raftpb.Message{Type: raftpb.MsgProp.Enum(), From: new(c.identity.ID), Entries: entries}) != nil {
		c.stepDown()
	}
}

// stepDown ends this node's term. Raft has no call for that, but yields to any news of a later term.
func (c *Core) stepDown() {
	id := c.identity.ID
	_ = c.raft.Step(&raftpb.Message{Type: raftpb.MsgAppResp.Enum(), From: &id, To: &id, Term: new(c.ballot.Term + 1)})
	c.advance()
}

func (c *Core) endLeadership() {
	wishes := c.leading.wishes
	c.leading = leadership{}
	for _, w := range wishes {
		w.done(w.lost())
	}
}

// askRound keeps one ReadIndex round under way, for all who asked before it began.
func (c *Core) askRound() {
	l := &c.leading
	if l.wantedRound <= l.answeredRound || l.askedRound > l.answeredRound && c.now-l.askedAt < confirmAgain {
		return
	}
	l.askedRound, l.askedAt = l.wantedRound, c.now
	c.raft.ReadIndex(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(make([]byte, 0, 16), l.term), l.askedRound))
}

func (c *Core) confirmed(read raft.ReadState) {
	l := &c.leading
	term, round := binary.LittleEndian.Uint64(read.RequestCtx), binary.LittleEndian.Uint64(read.RequestCtx[8:])
	if term == l.term && round > l.answeredRound {
		l.answeredRound, l.answeredIndex = round, read.Index
		c.askRound()
	}
}

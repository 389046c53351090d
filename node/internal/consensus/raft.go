package consensus

import (
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const (
	maxMessageBytes  = 1 << 20  // of entries in one message, unless one alone is larger
	maxInflightBytes = 16 << 20 // of entries that a follower has not acknowledged
	maxInflight      = 256
	// maxBacklog is how far a follower's disk or Machine may fall behind before it takes no more entries.
	maxBacklog = 256 << 20
	// maxPeers bounds the table of senders, which is filled again by their next messages.
	maxPeers = 256
)

// peer is what is known of another Raft id.
type peer struct {
	name      string
	heard     tick
	loading   bool // as of its last message
	wantsNext bool // it may be missing entries, which an append without any finds out
	streaming bool // a snapshot is on its way to it
	failures  int  // of snapshots to it, in a row
	retryAt   tick // for the next one
}

func (c *Core) peer(id uint64) *peer {
	p := c.peers[id]
	if p == nil {
		if len(c.peers) >= maxPeers {
			clear(c.peers)
		}
		p = &peer{}
		c.peers[id] = p
	}
	if p.name == "" {
		p.name = c.roster().member(id).Name
	}
	return p
}

// startRaft takes up the state that is on disk.
func (c *Core) startRaft(state store.State) error {
	first, err := parseRoster(state.Base)
	if err != nil {
		return store.Damaged(c.folder, err)
	}
	c.identity, c.ballot = state.Identity, state.Ballot
	c.setBase(state.Base, first)
	c.log.append(state.Entries)
	c.raft, err = raft.NewRawNode(&raft.Config{
		ID: c.identity.ID, Storage: raftStorage{&c.log, c}, Applied: state.Base.Index, Logger: raftLogger{c.logger.Sugar()},
		ElectionTick: int(quorumTimeout), HeartbeatTick: int(heartbeatEvery), PreVote: true, CheckQuorum: true,
		MaxSizePerMsg: maxMessageBytes, MaxInflightMsgs: maxInflight, MaxInflightBytes: maxInflightBytes,
		AsyncStorageWrites: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
	})
	c.soft, c.changed = raft.SoftState{}, true
	c.campaignSoon()
	return err
}

func (c *Core) stopRaft() {
	c.endLeadership()
	c.raft, c.soft, c.changed = nil, raft.SoftState{}, true
}

func (c *Core) leads() bool { return c.soft.RaftState == raft.StateLeader }

// Receive takes a message from the named node.
func (c *Core) Receive(from string, message Message) {
	defer c.catch()
	if message.note != nil {
		c.receiveNote(from, message.note)
	} else if c.accepts(message) && message.raft.GetType() != raftpb.MsgSnap {
		c.step(from, message)
	}
}

// accepts reports whether a Raft message is for this disk and this cluster. A voter belongs to no cluster until
// it has its first snapshot. It can vote before that, and has nothing to acknowledge.
func (c *Core) accepts(message Message) bool {
	own := c.roster().Cluster
	return c.raft != nil && message.raft.GetTo() == c.identity.ID && (own == 0 || message.cluster == 0 || message.cluster == own)
}

func (c *Core) step(from string, message Message) {
	m := message.raft
	sender := c.peer(m.GetFrom())
	sender.name, sender.heard, sender.loading = from, c.now, message.loading
	switch kind := m.GetType(); kind {
	case raftpb.MsgApp, raftpb.MsgHeartbeat, raftpb.MsgSnap:
		if m.GetTerm() < c.ballot.Term {
			break
		}
		c.heardLeader()
		if kind == raftpb.MsgApp && c.backlog() > maxBacklog {
			return
		}
		// A heartbeat commits no more than this voter has acknowledged.
		if kind == raftpb.MsgHeartbeat && m.GetCommit() > c.log.last() {
			c.fail(store.Damaged(c.folder, fmt.Errorf("the log ends at entry %d, but this voter had acknowledged entry %d", c.log.last(), m.GetCommit())))
			return
		}
	case raftpb.MsgHeartbeatResp, raftpb.MsgAppResp:
		sender.wantsNext = sender.wantsNext || kind == raftpb.MsgHeartbeatResp || m.GetReject()
	case raftpb.MsgTimeoutNow:
		if c.leaving {
			return
		}
	}
	_ = c.raft.Step(m) // refused only from a voter that has been removed
}

func (c *Core) backlog() int64 {
	return max(c.writer.waitingBytes, c.log.bytesBetween(c.feeder.applied, c.ballot.Commit))
}

// advance carries out what Raft has decided.
func (c *Core) advance() {
	for c.raft != nil && c.raft.HasReady() {
		ready := c.raft.Ready()
		before := c.ballot
		if hard := ready.HardState; hard != nil {
			c.ballot = store.Ballot{Term: hard.GetTerm(), Vote: hard.GetVote(), Commit: hard.GetCommit()}
		}
		voted := c.ballot.Term != before.Term || c.ballot.Vote != before.Vote
		if ready.SoftState != nil {
			c.soft = *ready.SoftState
		}
		for _, m := range ready.Messages {
			switch m.GetTo() {
			case raft.LocalAppendThread:
				c.persist(m, voted)
			case raft.LocalApplyThread:
				c.settle(m)
			default:
				c.sendOrHold(m, voted)
			}
		}
		if voted || ready.SoftState != nil {
			c.roleChanged(voted)
		}
		for _, read := range ready.ReadStates {
			c.confirmed(read)
		}
	}
}

// sendOrHold keeps a request for votes back until the new term and the log that it describes are on disk. Raft would
// send it at once, and win with the others' votes alone. After a crash, the candidate could then get the same votes
// again with a shorter log, or lead twice in one term.
func (c *Core) sendOrHold(m *raftpb.Message, voted bool) {
	if m.GetType() == raftpb.MsgVote {
		c.afterWrite(voted, m)
	} else {
		c.send(m)
	}
}

func (c *Core) send(m *raftpb.Message) {
	if m.GetTo() == c.identity.ID {
		_ = c.raft.Step(m)
		return
	}
	to := c.peer(m.GetTo())
	switch {
	case m.GetType() == raftpb.MsgSnap:
		c.sendSnapshot(to, m)
		return
	case m.GetType() == raftpb.MsgApp && len(m.GetEntries()) == 0:
		// Raft announces each commit, which doubles the messages for a lone write. Nobody waits for a
		// follower to apply it, so the next entries or heartbeat can bring that news.
		if !to.wantsNext {
			return
		}
		to.wantsNext = false
	}
	if to.name != "" {
		c.host.Send(to.name, Message{cluster: c.roster().Cluster, loading: c.loading(), raft: m})
	}
}

// settle applies the changes of voters among committed entries. The Machine gets the entries in its own time.
func (c *Core) settle(m *raftpb.Message) {
	for _, entry := range m.GetEntries() {
		c.settled = entry.GetIndex()
		if entry.GetType() == raftpb.EntryNormal {
			continue
		}
		var change raftpb.ConfChange
		if err := proto.Unmarshal(entry.GetData(), &change); err != nil {
			panic(err)
		}
		next, err := decodeRoster(change.GetContext())
		if err != nil {
			panic(err)
		}
		c.raft.ApplyConfChange(&change)
		c.rosters = append(c.rosters, datedRoster{c.settled, next})
		c.rosterChanged()
	}
	for _, response := range m.GetResponses() {
		_ = c.raft.Step(response)
	}
}

package consensus

import (
	"errors"
	"io"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// transferAgain is the wait after a snapshot did not reach a voter. It doubles with each failure, up to 8 seconds.
const transferAgain tick = 10

// offer is a snapshot from the leader that is on this disk.
type offer struct {
	base   store.Base
	roster roster
}

func (c *Core) sendSnapshot(to *peer, m *raftpb.Message) {
	id, node, s := m.GetTo(), c.raft, c.snapshots.current
	listed := c.rosters[0].member(id).ID != 0 // Raft refuses a snapshot from before its receiver was added
	c.snapshots.wanted = c.snapshots.wanted || !listed && c.snapshots.draft == nil
	if !listed || to.streaming || c.now < to.retryAt || m.GetSnapshot().GetMetadata().GetIndex() != s.Index {
		c.raft.ReportSnapshot(id, raft.SnapshotFailure)
		return
	}
	to.streaming = true
	s.users++
	term := c.ballot.Term
	var readErr error
	c.host.Stream(to.name, Message{cluster: c.roster().Cluster, raft: m}, func(out io.Writer) error {
		readErr = store.Encode(out, func(out io.Writer) error {
			return store.ReadSnapshot(c.folder, s.Base, func(in io.Reader) (err error) {
				if in != nil {
					_, err = io.Copy(out, in)
				}
				return err
			})
		})
		return readErr
	}, func(err error) {
		defer c.catch()
		to.streaming = false
		c.release(s)
		outcome := raft.SnapshotFinish
		if errors.Is(readErr, store.ErrDamaged) {
			c.fail(readErr)
		} else if err != nil {
			outcome, to.retryAt = raft.SnapshotFailure, c.now+transferAgain<<min(to.failures, 4)
			to.failures++
			c.logger.Warn("cannot send the shared keys to a voter", zap.String("voter", to.name), zap.Error(err))
		} else {
			to.failures = 0
		}
		if c.raft == node && c.ballot.Term == term {
			c.raft.ReportSnapshot(id, outcome)
		}
	})
}

var errRefused = errors.New("the snapshot is not for this voter, or another is on its way")

// ReceiveSnapshot takes what a [Host.Stream] of the named node carries. It calls done, perhaps at once, when it
// needs body no more.
func (c *Core) ReceiveSnapshot(from string, message Message, body io.Reader, done func(error)) {
	s := &c.snapshots
	if message.raft.GetType() != raftpb.MsgSnap || !c.accepts(message) || s.receiving {
		done(errRefused)
		return
	}
	described := message.raft.GetSnapshot()
	o := &offer{base: store.Base{
		Term: described.GetMetadata().GetTerm(), Index: described.GetMetadata().GetIndex(), File: c.newID(), Meta: described.GetData(),
	}}
	var err error
	if o.roster, err = decodeRoster(o.base.Meta); err != nil {
		done(err)
		return
	}
	s.receiving = true
	var copied int64
	in := store.NewDecoder(body)
	c.host.Run(LaneReceive, func() {
		o.base.Size, err = store.WriteSnapshot(c.folder, o.base.File, func(out io.Writer) (err error) {
			copied, err = io.Copy(out, in)
			return err
		})
	}, func() {
		s.receiving = false
		if in.Err() == nil {
			c.noteSnapshot(err)
		}
		if err != nil {
			c.logger.Warn("cannot take the shared keys from the leader", zap.String("leader", from), zap.Error(err))
		} else {
			if copied == 0 {
				c.removeSnapshot(o.base.File)
				o.base.File, o.base.Size = 0, 0
			}
			c.offerSnapshot(from, message, o)
		}
		done(err)
	})
}

func (c *Core) offerSnapshot(from string, message Message, o *offer) {
	defer c.catch()
	c.advance()
	c.snapshots.offered = o
	if c.accepts(message) && !c.founding.begun {
		c.step(from, message)
		c.advance()
	}
	if c.snapshots.offered != nil { // Raft had no use for it
		c.snapshots.offered = nil
		c.removeSnapshot(o.base.File)
	}
}

// installSnapshot follows Raft's decision to replace the log by the snapshot on offer.
func (c *Core) installSnapshot() {
	o := c.snapshots.offered
	c.snapshots.offered = nil
	if c.roster().Cluster == 0 && c.config.HasKeys {
		c.logger.Warn("this node joins a cluster that already has shared keys, so the keys in its own files are not used")
	}
	c.writer.change(c.retire()).Install(o.base)
	c.setBase(o.base, o.roster)
	c.logger.Info("took the shared keys from the leader", zap.Uint64("index", o.base.Index), zap.Int64("bytes", o.base.Size))
}

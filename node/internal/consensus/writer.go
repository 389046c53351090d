package consensus

import (
	"fmt"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// slowWrite is how long a write of the log may take before it is logged.
const slowWrite tick = 10

// writer gathers all that comes up during one write of the log into the next.
type writer struct {
	log  *store.Log // used on LaneLog
	busy bool

	dirty        bool // batch or the vote must be synced
	batch        store.Batch
	waitingBytes int64
	responses    []*raftpb.Message // to send after that
	then         []func()          // to call after that
	markDue      bool
	unmarked     bool

	keepSegments bool // a removal failed, so later ones would leave a gap; used on LaneSnapshot
}

// change returns the next batch, and calls then, if it is not nil, once that is on disk.
func (w *writer) change(then func()) *store.Batch {
	w.dirty = true
	if then != nil {
		w.then = append(w.then, then)
	}
	return &w.batch
}

// persist takes Raft's request to write. A new commit index alone is not worth a sync, and goes with the next one.
func (c *Core) persist(m *raftpb.Message, voted bool) {
	w := &c.writer
	if m.GetSnapshot() != nil {
		c.installSnapshot()
	}
	if entries := m.GetEntries(); len(entries) > 0 {
		c.log.append(entries)
		w.change(nil).Append(entries)
		w.waitingBytes += c.log.bytesBetween(entries[0].GetIndex()-1, c.log.last())
	}
	c.afterWrite(voted, m.GetResponses()...)
}

// afterWrite sends messages once all changes so far are on disk, with the ballot if voted is set.
func (c *Core) afterWrite(voted bool, messages ...*raftpb.Message) {
	w := &c.writer
	w.dirty = w.dirty || voted
	if w.busy || w.dirty {
		w.responses = append(w.responses, messages...)
		w.waitingBytes += int64(len(messages)) * entryOverhead
	} else {
		c.respond(messages)
	}
}

func (c *Core) respond(responses []*raftpb.Message) {
	for _, m := range responses {
		c.send(m)
	}
}

// flush starts the next write, unless one is under way.
func (c *Core) flush() {
	w := &c.writer
	mark := w.markDue && w.unmarked
	if w.busy || c.failure != nil || !w.dirty && !mark {
		return
	}
	dirty, batch, ballot, responses, then, node := w.dirty, w.batch, c.ballot, w.responses, w.then, c.raft
	w.busy, w.unmarked, w.markDue = true, dirty, false
	w.dirty, w.batch, w.waitingBytes, w.responses, w.then = false, store.Batch{}, 0, nil, nil
	began := c.now
	var obsolete []string
	var err error
	c.host.Run(LaneLog, func() {
		if mark {
			err = w.log.Mark()
		}
		if dirty && err == nil {
			obsolete, err = w.log.Write(batch, ballot)
		}
	}, func() {
		defer c.catch()
		w.busy = false
		if err != nil {
			c.fail(fmt.Errorf("cannot write the log of the shared keys: %w. Put that right and restart this node", err))
			return
		}
		if took := c.now - began; took >= slowWrite {
			c.logger.Warn("the disk is slow, and writes to the shared keys may wait for it: give a voter a disk of its own",
				zap.Stringer("folder", c.folder), zap.Duration("sync", time.Duration(took)*TickEvery))
		}
		if node != nil && node == c.raft {
			c.respond(responses)
			if !w.dirty { // these waited only for their turn
				c.respond(w.responses)
				w.responses, w.waitingBytes = nil, 0
			}
		}
		for _, do := range then {
			do()
		}
		c.removeSegments(obsolete)
	})
}

func (c *Core) removeSegments(names []string) {
	if len(names) == 0 {
		return
	}
	var err error
	c.host.Run(LaneSnapshot, func() {
		if !c.writer.keepSegments {
			err = store.RemoveSegments(c.folder, names)
			c.writer.keepSegments = err != nil
		}
	}, func() {
		if err != nil {
			c.fail(fmt.Errorf("cannot shorten the log of the shared keys: %w. Put that right and restart this node", err))
		}
	})
}

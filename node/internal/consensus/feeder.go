package consensus

import (
	"fmt"
	"io"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const (
	// maxApplyBytes bounds one call of Apply, unless one entry alone is larger.
	maxApplyBytes = 256 << 10
	// minFollowerApply is how much a follower applies at once, unless a tick has passed. No client waits for it.
	minFollowerApply = 64 << 10
	// maxReadyBacklog is how much of the committed log a voter may have left to apply, and still lead without delay.
	maxReadyBacklog = 4 << 20
)

// feeder calls the Machine, one call at a time, with whatever is most pressing when the last has returned.
type feeder struct {
	machine Machine
	busy    bool

	mustRestore bool
	restoring   bool
	applied     uint64
	appliedAt   tick
	leading     uint64 // the term of the Lead that no Follow has ended yet
	led         uint64 // the term of the last Lead
	round       uint64 // the last that was confirmed in that term
	entries     []Entry
}

// loading reports whether the Machine is far behind the log, as after a start. Clients would wait for it if this
// voter became the leader.
func (c *Core) loading() bool {
	f := &c.feeder
	return f.mustRestore || f.restoring || c.log.bytesBetween(f.applied, c.ballot.Commit) > maxReadyBacklog
}

func (c *Core) call(work, done func()) {
	c.feeder.busy = true
	c.host.Run(LaneMachine, work, func() {
		c.feeder.busy = false
		done()
	})
}

func (c *Core) feed() {
	f, l := &c.feeder, &c.leading
	switch {
	case f.busy:
	case f.leading != 0 && (f.leading != l.term || l.handOver.wanted):
		c.call(f.machine.Follow, func() { f.leading = 0 })
	case c.failure != nil:
	case f.mustRestore:
		c.restore()
	case c.founding.seedDue:
		c.captureSeed()
	case l.term > f.led && c.log.term(f.applied) == l.term && !l.handOver.wanted:
		term := l.term
		f.leading, f.led, f.round = term, term, 0
		c.call(func() { f.machine.Lead(term) }, func() {})
	case c.snapshotDue():
		c.captureSnapshot()
	default:
		c.apply()
	}
}

func (c *Core) restore() {
	f, snapshot := &c.feeder, c.snapshots.current
	f.mustRestore, f.restoring, f.applied = false, true, snapshot.Index
	snapshot.users++
	var err error
	c.call(func() {
		err = store.ReadSnapshot(c.folder, snapshot.Base, func(r io.Reader) error {
			if r != nil {
				r = interruptibleReader{r, &c.interrupted}
			}
			if err := f.machine.Restore(r); err != nil {
				return fmt.Errorf("cannot load the snapshot in %s: %w", c.folder, err)
			}
			return nil
		})
	}, func() {
		f.restoring = false
		c.release(snapshot)
		if err != nil {
			c.fail(err)
		}
	})
}

// apply passes on committed entries, which need not be on this disk yet, and then a confirmed round.
func (c *Core) apply() {
	f, l := &c.feeder, &c.leading
	if !c.leads() && f.appliedAt == c.now && c.log.bytesBetween(f.applied, c.ballot.Commit) < minFollowerApply {
		return
	}
	through := f.applied
	if through < c.ballot.Commit {
		for _, e := range c.log.slice(through, c.ballot.Commit, maxApplyBytes) {
			entry := Entry{Term: e.GetTerm(), Index: e.GetIndex()}
			if e.GetType() == raftpb.EntryNormal {
				entry.Data = e.GetData()
			}
			f.entries, through = append(f.entries, entry), entry.Index
		}
	}
	term, round := f.leading, l.answeredRound
	confirm := term != 0 && round > f.round && through >= l.answeredIndex
	if confirm {
		f.round = round
	} else if through == f.applied {
		return
	}
	f.appliedAt = c.now
	c.call(func() {
		if len(f.entries) > 0 {
			f.machine.Apply(f.entries)
		}
		if confirm {
			f.machine.Confirmed(term, round)
		}
	}, func() {
		clear(f.entries)
		f.entries, f.applied = f.entries[:0], through
	})
}

package consensus

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const (
	captureAgain  tick = 2   // after the Machine had no state to give
	snapshotAgain tick = 100 // after one could not be written
)

// snapshot is a Base whose file stays as long as it has users: the log on disk, a Restore, a transfer.
type snapshot struct {
	store.Base
	users int
}

// draft is a snapshot of this node's Machine that does not count yet.
type draft struct {
	term, index uint64 // its last entry; on a leader, 0 until its place among the proposals is known
	madeIn      uint64 // the term in which the Machine led, or 0
	owner       uint64 // the identity that it was made under
	file        uint64
	size        int64
	written     bool
}

type snapshots struct {
	current   *snapshot
	draft     *draft
	capture   Capture // from when the Machine gives it until it is being written
	wanted    bool    // by a learner that the current one does not list
	notBefore tick
	problem   string

	receiving bool
	offered   *offer // while Raft decides on it
}

// setBase replaces the log in memory by a snapshot, which the Machine then restores.
func (c *Core) setBase(base store.Base, first roster) {
	c.feeder.mustRestore = base.Index != 0 || c.roster().Cluster != 0
	c.snapshots.current = &snapshot{base, 1}
	c.log = memoryLog{before: base.Index, beforeTerm: base.Term}
	c.rosters, c.settled, c.changed = rosters{{base.Index, first}}, base.Index, true
}

// retire returns the function that gives up the current snapshot, once the log on disk names another.
func (c *Core) retire() func() {
	old := c.snapshots.current
	return func() { c.release(old) }
}

func (c *Core) release(s *snapshot) {
	if s.users--; s.users == 0 {
		c.removeSnapshot(s.File)
	}
}

func (c *Core) removeSnapshot(file uint64) {
	if file != 0 {
		// If this fails, the next start removes it.
		c.host.Run(LaneSnapshot, func() { _ = store.RemoveSnapshot(c.folder, file) }, func() {})
	}
}

// snapshotEvery is the size of log that is worth a snapshot. With it, snapshots at most double the writes.
func (c *Core) snapshotEvery() int64 { return max(c.config.SnapshotAfter, c.snapshots.current.Size) }

func (c *Core) snapshotDue() bool {
	s := &c.snapshots
	if c.raft == nil || s.draft != nil || c.now < s.notBefore || c.feeder.applied <= s.current.Index {
		return false
	}
	// Voters differ a little, so that they do not all write one at once.
	every := c.snapshotEvery()
	return s.wanted && c.feeder.applied >= c.rosters[len(c.rosters)-1].since ||
		c.log.bytesBetween(s.current.Index, c.feeder.applied) >= every+every/16*int64(c.identity.ID%4)
}

func (c *Core) captureSnapshot() {
	f, s := &c.feeder, &c.snapshots
	d := &draft{madeIn: f.leading, owner: c.identity.ID}
	if d.madeIn == 0 {
		d.term, d.index = c.log.term(f.applied), f.applied
	}
	s.draft, s.wanted = d, false
	marked := d.madeIn == 0
	c.call(func() {
		s.capture = f.machine.Snapshot(func() {
			if !marked {
				marked = true
				c.request(func(in *inbox) bool {
					in.proposals = append(in.proposals, proposal{term: d.madeIn, mark: d})
					return false
				})
			}
		})
	}, func() {
		if s.capture == nil {
			s.draft, s.notBefore = nil, c.now+captureAgain
			return
		}
		c.writeCapture(func(file uint64, size int64, err error) {
			d.file, d.size, d.written = file, size, true
			if err == nil && !marked {
				err = errors.New("the capture has no place among the proposals")
				c.removeSnapshot(file)
			}
			if c.noteSnapshot(err); err != nil {
				s.draft, s.notBefore = nil, c.now+snapshotAgain
			}
		})
	})
}

func (c *Core) writeCapture(done func(file uint64, size int64, err error)) {
	file, capture := c.newID(), c.snapshots.capture
	c.snapshots.capture = nil
	var size int64
	var err error
	c.host.Run(LaneSnapshot, func() {
		defer capture.Release()
		size, err = store.WriteSnapshot(c.folder, file, func(out io.Writer) error {
			return capture.Encode(interruptibleWriter{out, &c.interrupted})
		})
	}, func() { done(file, size, err) })
}

// interruptibleReader fails once the node is stopping.
type interruptibleReader struct {
	in          io.Reader
	interrupted *atomic.Bool
}

func (r interruptibleReader) Read(into []byte) (int, error) {
	if r.interrupted.Load() {
		return 0, errClosed
	}
	return r.in.Read(into)
}

// interruptibleWriter fails once the node is stopping.
type interruptibleWriter struct {
	out         io.Writer
	interrupted *atomic.Bool
}

func (w interruptibleWriter) Write(data []byte) (int, error) {
	if w.interrupted.Load() {
		return 0, errClosed
	}
	return w.out.Write(data)
}

// noteSnapshot keeps the outcome of writing a snapshot for Status.
func (c *Core) noteSnapshot(err error) {
	c.snapshots.problem = ""
	if err != nil {
		c.snapshots.problem = fmt.Sprintf("cannot write a snapshot in %s: %v", c.folder, err)
	}
}

// adoptSnapshot makes the draft count once all that it holds has committed, and drops it if that cannot happen.
func (c *Core) adoptSnapshot() {
	s := &c.snapshots
	d := s.draft
	if d == nil || !d.written {
		return
	}
	switch {
	case d.index == 0 && d.madeIn == c.leading.term:
		return
	case c.raft == nil || d.owner != c.identity.ID || d.index <= s.current.Index || c.log.term(d.index) != d.term:
		c.removeSnapshot(d.file)
	case min(c.settled, c.feeder.applied) < d.index || c.feeder.mustRestore:
		return
	default:
		c.rosters = c.rosters.from(d.index)
		base := store.Base{Term: d.term, Index: d.index, File: d.file, Size: d.size, Meta: c.rosters[0].encode()}
		c.writer.change(c.retire()).Compact(base)
		s.current = &snapshot{base, 1}
		c.trimLog()
		c.logger.Debug("took a snapshot of the shared keys", zap.Uint64("index", d.index), zap.Int64("bytes", d.size))
	}
	s.draft = nil
}

// trimLog drops entries that the snapshot covers from memory. It keeps a few for voters that are a little behind,
// and on a leader those that a voter needs to catch up, within a bound: it could not under load otherwise.
func (c *Core) trimLog() {
	if c.raft == nil {
		return
	}
	covered := c.snapshots.current.Index
	keepAfter := c.log.reachBack(covered, c.config.SnapshotAfter/8)
	if keepAfter == c.log.before {
		return
	}
	if c.leads() {
		limit := c.log.reachBack(covered, 4*c.snapshotEvery())
		c.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
			if has := max(p.Match, p.Next-1); c.reachable(id) {
				if p.State == tracker.StateReplicate {
					has = p.Match
				}
				if has >= limit {
					keepAfter = min(keepAfter, has)
				}
			}
		})
	}
	c.log.dropThrough(keepAfter)
}

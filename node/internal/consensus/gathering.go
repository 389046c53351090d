package consensus

import "time"

const (
	// maxGathered is the size from which proposals no longer wait for others.
	maxGathered = 256 << 10
	// quickCommit is the longest commit that is worth waiting for. Voters count as near for nearFor after one.
	quickCommit      = 2 * time.Millisecond
	nearFor     tick = 20
)

// gathering times a leader's commits, one at a time.
type gathering struct {
	timed      uint64 // an entry, or 0
	proposedAt time.Duration
	nearUntil  tick
}

// gathers reports whether new proposals wait, to share one message and one sync with later ones. What ends the
// wait also brings a turn.
//
// Among near voters the syncs and messages are the cost, so they wait until the last entries are committed and
// answered. Otherwise the distance is, so they wait only while the leader's own disk is busy too.
func (c *Core) gathers() bool {
	l, g := &c.leading, &c.leading.gathering
	if g.timed != 0 && c.ballot.Commit >= g.timed {
		if g.timed = 0; c.host.Now()-g.proposedAt <= quickCommit {
			g.nearUntil = c.now + nearFor
		}
	}
	switch {
	case l.handOver.wanted:
		return false
	case c.now < g.nearUntil:
		return c.feeder.applied < c.log.last()
	}
	return c.writer.busy && c.ballot.Commit < c.log.last()
}

func (c *Core) timeCommit(entry uint64) {
	if g := &c.leading.gathering; g.timed == 0 {
		g.timed, g.proposedAt = entry, c.host.Now()
	}
}

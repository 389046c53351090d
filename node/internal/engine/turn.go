package engine

import "time"

// Turn is one client's part of a hold of the lock: the commands of one read, or as
// many of them as the budget allows.
type Turn struct {
	client *Client
	now    time.Time
	head   uint64 // of the replay log
}

// BeginTurn starts a turn. EndTurn must follow before the lock is released.
func (s *State) BeginTurn(c *Client, now time.Time) Turn {
	c.lastActive, s.current = momentOf(now), c
	if s.engine.stopScriptsAt.Load() != nil {
		s.stopCommandsEarly()
	}
	if !s.Busy() { // no key expires under a script
		s.setTime(now)
	}
	return Turn{c, now, s.mesh.HeadLocked()}
}

// TurnResult is what a client's goroutine does once it has released the lock.
type TurnResult struct {
	// FlushLog asks for a call of Engine.FlushLog.
	FlushLog bool
	// OneOfMany means that many clients are each publishing a little, so that it pays
	// to let other goroutines run before the next read.
	OneOfMany bool
}

// EndTurn ends a turn in which so many bytes of input were run.
func (s *State) EndTurn(t Turn, bytes int) (result TurnResult) {
	s.current = nil
	if s.Counters.InputBytes += uint64(bytes); bytes > 0 {
		s.Counters.Reads++
	}
	s.load.largestInput.note(int64(max(bytes, t.client.input)))
	if s.Busy() {
		return result // the log's open batch is the script's
	}
	if s.mesh.HeadLocked() != t.head && s.smallPublishes.add(t.client.ID, bytes, t.now) {
		result.OneOfMany = true
		s.mesh.ExpectMoreLocked()
	}
	s.disk.EndLocked() // starts a save or rewrite that a command asked for
	s.noteDurable()
	result.FlushLog = s.unflushed || t.client.awaitsDisk(s.durableUpTo)
	if s.unflushed = false; result.FlushLog {
		s.engine.messagesAwaitDisk.Store(len(s.awaitingDisk) > 0)
	}
	return result
}

const (
	// smallPublishGap is the longest time between two turns that count as close together.
	smallPublishGap = 200 * time.Microsecond
	// smallPublishBytes is the largest turn for which a write of its own is a waste.
	smallPublishBytes = 4 << 10
)

// smallPublishDetector notices when many clients each publish a little, as those do that
// wait for every reply. A write to a link for each would cost as much as all the rest.
type smallPublishDetector struct {
	lastClient int64
	lastTurn   time.Time
}

// add notes a turn that published, and reports whether it is one of many small ones.
func (d *smallPublishDetector) add(client int64, bytes int, now time.Time) bool {
	oneOfMany := client != d.lastClient && bytes <= smallPublishBytes && now.Sub(d.lastTurn) < smallPublishGap
	d.lastClient, d.lastTurn = client, now
	return oneOfMany
}

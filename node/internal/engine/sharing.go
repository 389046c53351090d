package engine

import (
	"context"
	"io"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Sharing is what the engine and its commands ask of shared keys. Its methods are called under the lock.
//
// With shared keys, no client of the node touches them. Its commands go by its [Link] to the leader, where a
// [Remote] runs them.
type Sharing interface {
	Status() SharingStatus
	// Databases returns the leader's counts, as of the last Refresh, if the keys are elsewhere.
	Databases() (databases []figures.Database, elsewhere bool)
	// Refresh is called once a second.
	Refresh()
	// MayWrite reports whether the node leads, and the log has room for writes that no command asks for.
	MayWrite() bool
	// Record takes an effect of the running atomic batch, and Announce a keyspace event. Both copy.
	Record(db int, effect [][]byte)
	Announce(event gossip.Message)
	// EndAtomic passes those on to the log or, if the batch was abandoned, drops them.
	EndAtomic(abandoned bool)
	// Flush is the first step of a release of the lock. Due reports whether it has batches to send or to run, in which case an event
	// loop leaves it to the end of the round, so that they share a write and an entry of the log.
	Flush()
	Due() bool
	// SetBusy says that a script has passed busy-reply-threshold, or that it has ended.
	SetBusy(busy bool)
	// Deposed reports whether the node has lost its leadership while a script runs.
	Deposed() bool
	// Undo says that a script was stopped half done, so that the keys must be restored from the log. Unless it was
	// killed, the next leader runs it.
	Undo(killed bool)

	// Scripts returns the scripts of the cluster.
	Scripts() ScriptLibrary

	// These ask the leader. Each channel soon yields nil or an error reply.
	KillScript() <-chan error
	SetVoters(names []string) <-chan error
	// CatchUp waits until this voter's keys have every write that was acknowledged, if there is a leader to ask.
	CatchUp() <-chan error

	// WriteBackup is Engine.WriteSnapshot with every write that was acknowledged. It alone is called without the lock.
	WriteBackup(ctx context.Context, out io.Writer) error
}

// ScriptLibrary is the text of the scripts that every node can run by their digest.
type ScriptLibrary interface {
	// Source returns nil for an unknown digest, which may be in any letter case.
	Source(digest []byte) []byte
	// Keep copies a script. Those that were loaded outlast those that came with EVAL.
	Keep(digest, source []byte, loaded bool)
	Clear()
}

// Link is a client's way to the leader, as far as its commands on this node concern it.
type Link interface {
	Unwatch()
	StopTracking()
	// Unblock withdraws a blocking command, and reports whether there was one.
	Unblock(Ending) bool
	// WaitIsForbidden reports whether the client is in a blocking command that its user may no longer run.
	WaitIsForbidden() bool
	Close()
}

// Share makes the keys shared. It must come before the first client.
func (s *State) Share(sharing Sharing) { s.sharing = sharing }

// Sharing returns nil if keys are not shared.
func (s *State) Sharing() Sharing { return s.sharing }

// Answered is the end of a client's commands on the leader, for which watch arranges a call of wake.
func Answered(watch func(wake func()) (cancel func()), blocking bool) Event {
	return Event{watch: watch, pausesInput: !blocking, forwarded: true, unlisted: !blocking}
}

// EndUnattended ends the wait of an Answered client that has nothing left to run, without waking it.
func (s *State) EndUnattended(c *Client) {
	s.unpark(c)
	s.SetInput(c, 0, 0)
	c.lastActive = momentOf(time.Now())
}

// Reading is the end of a short time in which a client's input is taken in, and not run.
func (s *State) Reading(length time.Duration) Event {
	return Event{forwarded: true, unlisted: true, watch: func(wake func()) func() {
		timer := time.AfterFunc(length, func() { s.engine.DoOrBusy(func(*State) { wake() }) })
		return func() { timer.Stop() }
	}}
}

// SwitchTo makes the following commands the client's, and returns whose they were. Either may be nil.
func (s *State) SwitchTo(c *Client) (previous *Client) {
	previous, s.current = s.current, c
	return previous
}

// RaiseKeyTime sets a time, in Unix milliseconds, before which the clock of the keys never goes again.
func (s *State) RaiseKeyTime(to int64) {
	s.earliestKeyTime = max(s.earliestKeyTime, to)
	s.Keys.SetTime(s.earliestKeyTime)
}

// KeyTime returns the latest time that RaiseKeyTime was given.
func (s *State) KeyTime() int64 { return s.earliestKeyTime }

// undoesScript reports whether the running script must stop, and be taken back with all of its atomic batch.
func (s *State) undoesScript() bool {
	if killedHalfDone := s.script.killed && s.script.wrote; !killedHalfDone && !s.sharing.Deposed() {
		return false
	}
	s.abandoned = true
	s.sharing.Undo(s.script.killed)
	return true
}

// ForgetUndoneScript says that the keys which a script left half done have been dropped.
func (s *State) ForgetUndoneScript() { s.abandoned = s.abandoned && s.stopping }

// CountWrite counts another leader's effect for the save rules.
func (s *State) CountWrite() { s.disk.AppendLocked(0, nil) }

// PublishTogether sends messages that waited for a commit, as one record.
func (s *State) PublishTogether(messages []gossip.Message) {
	s.releaseBatch(atomicBatch{messages: messages})
}

// ReportLoss has every node report a gap, since messages that waited for a commit will never be sent.
func (s *State) ReportLoss() { s.mesh.ReportLossLocked() }

// Invalidate passes on a frame that the leader has pushed.
func (s *State) Invalidate(c *Client, frame []byte) {
	if c.Tracking.Mode != TrackingOff && c.Out.Reply.Version() == resp.RESP3 {
		c.Out.Push(frame)
	}
}

// InvalidateAll tells a client that tracks keys to drop them all.
func (s *State) InvalidateAll(c *Client) {
	if c.Tracking.Mode != TrackingOff {
		s.Invalidate(c, s.flushFrame())
	}
}

// SharingStatus is the shared keys as this node sees them.
type SharingStatus struct {
	// Log is this node's own part in consensus. A gateway has none, and knows no leader there.
	Log consensus.Status
	// View is what any node knows of the leader and the voters.
	View forward.View
}

// SharingStatus reports false if keys are not shared.
func (s *State) SharingStatus() (status SharingStatus, shared bool) {
	if s.sharing == nil {
		return status, false
	}
	return s.sharing.Status(), true
}

// roundSharing calls Sharing.Flush once every client that was ready has had its turn.
type roundSharing struct{ engine *Engine }

func (r roundSharing) Flush() {
	r.engine.AcquireOrBusy().flushLeft = false
	r.engine.Release()
}

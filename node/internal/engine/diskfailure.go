package engine

import (
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// diskFailure is a failure of the disk that is still being dealt with. Until then the
// watermark stays where it was, so no reply to a lost write leaves between two holds.
type diskFailure struct {
	saved, appended persist.Position // the writes between them are lost
	unchecked       *shrinking.Cursor[int64, *Client]
	dropped         int // messages
	cause           error
}

// lostWriteOf reports whether a client's last write was not saved. Either may be nil.
func (f *diskFailure) lostWriteOf(c *Client) bool {
	return f != nil && c != nil && c.writes != nil && f.saved < c.writes.wrote && c.writes.wrote <= f.appended
}

// dropUndurable handles a disk that has failed. Writes that are not durable must not
// be acknowledged, by a reply or by their messages; all else goes on.
func (s *State) dropUndurable(cause error) {
	if s.failure == nil {
		s.durableUpTo = max(s.durableUpTo, s.disk.DurableLocked())
		s.failure = &diskFailure{saved: s.durableUpTo, cause: cause}
	}
	// A second failure extends the first, since nothing was acknowledged between them.
	s.failure.appended, s.failure.unchecked = s.disk.AppendedLocked(), s.clients.Cursor()
	s.noteDurable()
}

// settleFailure drops the messages of the lost writes and closes their clients, as far as
// the budget allows. It reports whether it is done.
func (s *State) settleFailure() (done bool) {
	f := s.failure
	if !s.releaseUpTo(f.appended) {
		return false
	}
	for steps := 0; steps < minSteps || !s.putOff(); steps++ {
		_, c, more := f.unchecked.Next()
		if !more {
			if f.dropped > 0 {
				s.options.Logger.Error("dropped the messages of writes that were not saved", zap.Int("messages", f.dropped), zap.Error(f.cause))
			}
			s.durableUpTo, s.failure = f.appended, nil
			return true
		}
		if f.lostWriteOf(c) && !c.aborted {
			s.Kill(c, ClosedUnsaved)
		}
	}
	return false
}

package engine

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// TrackingMode says which of a client's reads are tracked.
type TrackingMode uint8

// The modes of CLIENT TRACKING.
const (
	TrackingOff TrackingMode = iota
	TrackingAll
	TrackingOptIn
	TrackingOptOut
)

// Tracking is a client's CLIENT TRACKING.
type Tracking struct {
	Mode   TrackingMode
	NoLoop bool
	// Opted means that CLIENT CACHING has reversed the mode for the next command or transaction.
	Opted bool
}

// Wanted reports whether the running command's reads are tracked.
func (t Tracking) Wanted() bool {
	return t.Mode == TrackingAll || t.Mode == TrackingOptIn && t.Opted || t.Mode == TrackingOptOut && !t.Opted
}

// StartTracking turns tracking on, or changes its mode.
func (s *State) StartTracking(c *Client, mode TrackingMode, noLoop bool) {
	if c.remote() == nil && c.Tracking.Mode == TrackingOff {
		s.trackers++
	}
	c.Tracking.Mode, c.Tracking.NoLoop = mode, noLoop
	s.tracking.Start(c)
}

// StopTrackingStep turns tracking off and forgets one key. It reports false once there was none left.
func (s *State) StopTrackingStep(c *Client) bool {
	if c.remote() == nil && c.Tracking.Mode != TrackingOff {
		s.trackers--
	}
	if c.Tracking = (Tracking{}); c.Link != nil {
		c.Link.StopTracking()
	}
	return s.tracking.ForgetOne(c)
}

// TrackRead remembers that a tracking client has read a key. A table that is past its
// limit loses two keys for each, so a lowered limit is reached gradually, as in Redis.
func (s *State) TrackRead(c *Client, key []byte) {
	s.tracking.Remember(c, key)
	for range 2 {
		if s.tracksTooMany() {
			s.tracking.DropAny()
		}
	}
}

func (s *State) tracksTooMany() bool {
	return s.settings.MaxTrackedKeys > 0 && s.tracking.Keys() > s.settings.MaxTrackedKeys
}

func (s *State) invalidateCaches(change *keyspace.Change) {
	if change.Kind != keyspace.OneKey {
		s.tracking.Clear(s.invalidateAll)
	} else if c := s.current; c != nil && c.Tracking.NoLoop {
		s.tracking.Changed(change.Key, c)
	} else {
		s.tracking.Changed(change.Key, nil)
	}
}

const invalidationHeader = ">2\r\n$10\r\ninvalidate\r\n"

func (s *State) invalidate(c *Client, key string) {
	s.pushInvalidation(c, resp.AppendBulkString(append(s.scratch[:0], invalidationHeader+"*1\r\n"...), key))
}

func (s *State) invalidateAll(c *Client) { s.pushInvalidation(c, s.flushFrame()) }

func (s *State) flushFrame() []byte {
	return resp.AppendNull(append(s.scratch[:0], invalidationHeader...), resp.RESP3)
}

// pushInvalidation sends a frame that was built in the scratch space. RESP2 has no way to carry it.
func (s *State) pushInvalidation(c *Client, frame []byte) {
	switch s.keepScratch(frame); {
	case s.sharing == nil:
		s.Invalidate(c, frame)
	case c.remote() != nil && c.Tracking.Mode != TrackingOff:
		c.remote().Push(frame)
	}
}

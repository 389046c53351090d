package browser

import (
	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

// Ending is why a connection is closed, as a WebSocket's close frame says it.
type Ending struct {
	Code ws.StatusCode
	Text string
}

// The close codes that the library lacks. Those from 4000 are Grapevine's own.
const (
	StatusReconnect    ws.StatusCode = 1012
	StatusTryLater     ws.StatusCode = 1013
	StatusUnauthorized ws.StatusCode = 4001
	StatusKicked       ws.StatusCode = 4003
)

// Stopping is the ending on a node that stops.
var Stopping = Ending{StatusReconnect, "the node is stopping"}

// AppendFrame adds the close frame. A code of 0 gives one without a body.
func (e Ending) AppendFrame(dst []byte) []byte {
	var body []byte
	if e.Code != 0 {
		body = ws.NewCloseFrameBody(e.Code, e.Text)
	}
	return jsonpush.AppendFrame(dst, ws.OpClose, body)
}

// End closes the connection after its output so far. Any goroutine may call it.
func (s *Session) End(e Ending) {
	s.unlessClosing(func(state *engine.State) {
		s.pushEnding(e)
		state.Finish(s.client())
	})
}

// Reject is End for a client that has broken the protocol or one of its limits.
func (s *Session) Reject(e Ending) {
	reason := engine.ClosedForProtocol
	if e.Code == ws.StatusMessageTooBig {
		reason = engine.ClosedForInput
	}
	s.unlessClosing(func(state *engine.State) {
		s.ending = &e
		state.Dismiss(s.client(), reason)
	})
}

// Drop closes the connection of a peer that has stopped answering. Any goroutine may call it.
func (s *Session) Drop() {
	s.unlessClosing(func(state *engine.State) { state.Kill(s.client(), engine.ClosedForIdling) })
}

func (s *Session) unlessClosing(do func(*engine.State)) {
	s.gateway.options.Engine.DoOrBusy(func(state *engine.State) {
		if !s.client().Closing() {
			do(state)
		}
	})
}

// SayWhy implements engine.Browser.
func (s *Session) SayWhy(reason engine.CloseReason) {
	switch {
	case s.ending != nil:
		s.pushEnding(*s.ending)
	case reason == engine.ClosedForToken:
		s.pushEnding(Ending{StatusUnauthorized, "the token has expired"})
	case reason == engine.ClosedByKick:
		s.pushEnding(Ending{StatusKicked, "closed by MESH KICK"})
	default:
		s.pushEnding(Ending{StatusReconnect, "closed by the node: " + reason.String()})
	}
}

func (s *Session) pushEnding(e Ending) {
	switch s.transport {
	case WebSocket:
		s.client().Out.Push(e.AppendFrame(nil))
	case EventStream:
		s.client().Out.Push([]byte(": " + e.Text + "\n"))
	}
}

// ReleaseStep implements engine.Browser.
func (s *Session) ReleaseStep() bool {
	for topic := range s.feedOf {
		s.unfollow(topic)
		return true
	}
	return false
}

// Finish ends the connection after its output so far, and releases the session's state.
func (s *Session) Finish() { s.inner.Finish() }

// Remove is the last call, once the connection has closed.
func (s *Session) Remove() {
	s.inner.Remove()
	g := s.gateway
	g.options.Engine.DoOrBusy(func(state *engine.State) {
		for _, f := range s.feeds { // a node that stops leaves them
			f.stopReading(g.store)
		}
		g.expiries.remove(s)
		if s.readsOnlyHistory() {
			state.HistoryStreams--
		} else if s.transport == WebSocket {
			state.WebSockets--
		}
		g.sessions.Delete(s)
	})
	signal(g.closed)
}

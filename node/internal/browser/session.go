package browser

import (
	"errors"
	"net/url"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/presence"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// Transport is how a browser is connected.
type Transport uint8

// The transports. The last two make one request at most.
const (
	WebSocket Transport = iota
	EventStream
	OneShot
)

// What CLIENT LIST shows as a browser's library.
var overHTTP, overWebSocket = engine.Library{Name: "http"}, engine.Library{Name: "websocket"}

// maxPendingReplies is how many bytes of replies a browser may leave unread before its requests wait.
const maxPendingReplies = 1 << 20

// Conn is a browser's connection. socket.Conn describes WakeBelow.
type Conn interface {
	engine.Conn
	WakeBelow(bytes int32)
}

// Session is one browser's state. One goroutine at a time calls its methods, except where they say otherwise.
type Session struct {
	// Owned by that goroutine.
	inner       session.Session
	latestGrant *token.Grant // as of the last request submitted; nil for a user
	queue       []Request
	stage       stage // of the first request; nil until it has begun
	input       int   // bytes that the transport holds
	answer      *Answer

	// Guarded by the engine's lock.
	identity    Identity
	ending      *Ending // nil unless Reject has named one
	browser     broker.Browser
	feeds       []*feed
	feedOf      map[gossip.Topic]*feed
	seats       map[string]*presence.Seat
	expiryPlace int32  // in Gateway.expiries, counting from 1; 0 if it is not there
	gaps        uint32 // Gateway.gaps as of the last turn
	nextFeed    uint32 // whose turn it is to read, modulo their number

	// Fixed by Open.
	transport Transport
	gateway   *Gateway
	conn      Conn
}

func (s *Session) client() *engine.Client { return s.inner.Client() }

// stage does some of a request under the lock, and returns what is next, or nil once it has replied.
type stage func(*Session, *engine.State, *Request) stage

// Open starts a session on a connection, in memory that the transport has. Unless it is refused, Finish and then Remove must follow.
func (g *Gateway) Open(s *Session, conn Conn, transport Transport, identity Identity) *Error {
	*s = Session{gateway: g, conn: conn, transport: transport, identity: identity, latestGrant: identity.Grant}
	err := g.options.Sessions.Open(&s.inner, conn, (*protocol)(s))
	switch refusal, refused := errors.AsType[*Error](err); {
	case err == nil || refused:
		return refusal
	case errors.Is(err, engine.ErrStopping):
		return ErrNotReady
	}
	return Refuse(Unavailable, "%v", err)
}

// protocol is a Session as a session.Protocol, which describes the methods.
type protocol Session

func (p *protocol) Admit(state *engine.State) error {
	switch grant, limit := p.identity.Grant, p.gateway.options.MaxConnections; {
	case p.gateway.draining && p.transport == WebSocket:
		return ErrNotReady
	case grant != nil && state.Holders(grant.Subject) >= limit:
		err := Refuse(Limit, "this user's connections to the node would exceed token-max-connections (%d)", limit)
		err.Passing = true
		return err
	}
	return nil
}

func (p *protocol) Begin(state *engine.State, c *engine.Client) {
	s := (*Session)(p)
	s.gaps = s.gateway.gaps
	c.User, c.Authenticated, c.Library, c.Browser = s.identity.User, true, &overHTTP, s
	if s.browser.Style = jsonpush.Events; s.transport == WebSocket {
		s.browser.Style, c.Library = jsonpush.WebSocket, &overWebSocket
		state.WebSockets++
	}
	if c.Subscriber.Browser = &s.browser; s.identity.Grant != nil {
		sub := s.identity.Grant.Subject
		c.User, c.Name, s.browser.HoldsToken = tokenUser, url.PathEscape(sub), true // CLIENT LIST is split at spaces
		state.AddHolder(c, sub)
		s.gateway.watchExpiry(s)
	}
	s.gateway.sessions.Put(s, struct{}{})
}

func (p *protocol) Memory() int {
	bytes := p.input
	for _, f := range p.feeds {
		bytes += int(f.subscriber.Bytes())
	}
	return bytes
}

func (p *protocol) Turn(state *engine.State) (bytes int, next session.Next) {
	s := (*Session)(p)
	for len(s.queue) > 0 {
		r := &s.queue[0]
		if s.stage == nil {
			if s.client().Out.PendingReplies() > maxPendingReplies && s.awaitRoom() {
				return bytes, session.Parked
			}
			s.stage, bytes = firstStage(r), bytes+r.Size
		}
		if s.stage = s.stage(s, state, r); s.stage == nil {
			s.queue = s.queue[1:]
		}
		if s.client().Parked() || s.client().Closing() || len(s.queue) > 0 && state.Budget().Spent() {
			return bytes, session.Yield
		}
	}
	s.queue = nil
	s.reportMeshGap(state)
	return bytes, s.advanceFeeds(state)
}

func firstStage(r *Request) stage {
	if r.Refusal != nil {
		return func(s *Session, _ *engine.State, r *Request) stage { return s.refuse(r, r.Refusal) }
	}
	return [...]stage{
		Ping: (*Session).ping, Refresh: (*Session).refresh, Subscribe: (*Session).subscribe,
		Unsubscribe: (*Session).unsubscribe, Publish: (*Session).publish,
	}[r.Op]
}

// Submit gives the session requests to run in order, once Run has asked for MoreInput. They must
// stay in place until it does so again. The transport holds so many bytes for the client meanwhile.
func (s *Session) Submit(requests []Request, holds int) {
	for i := range requests {
		if r := &requests[i]; r.Refusal == nil {
			r.Refusal = s.vet(r)
		}
	}
	s.queue, s.input = requests, holds
}

// Turn is that of session.Session.Run.
func (s *Session) Turn(later *eventloop.Turn) session.Result { return s.inner.Run(nil, later) }

// Run does all that can be done now. It never asks to Yield.
func (s *Session) Run() session.Result {
	for {
		if result := s.Turn(nil); result.Next != session.Yield {
			return result
		}
	}
}

// isLimited reports whether the limits for strangers apply.
func (s *Session) isLimited() bool { return s.transport == WebSocket || s.latestGrant != nil }

// readsOnlyHistory reports whether it is an event stream of kept channels alone, which counts as no subscriber.
func (s *Session) readsOnlyHistory() bool { return s.browser.Style == jsonpush.MergedEvents }

// Listens implements engine.Browser.
func (s *Session) Listens() bool { return s.transport != OneShot }

// lowOutput is the output below which a session that waits for room is woken.
const lowOutput = 64 << 10

// awaitRoom has the session woken when its output is nearly written, and reports false if it is so already.
func (s *Session) awaitRoom() bool {
	s.conn.WakeBelow(lowOutput)
	return s.client().Out.Pending() >= lowOutput
}

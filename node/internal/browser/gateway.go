// Package browser is the session of a client on the HTTP port: its token's permissions and limits, its
// requests, and the kept channels that it follows. It runs within a session.Session and writes JSON to
// that one's outbox. It has no socket, so it serves WebSockets and event streams alike.
package browser

import (
	"context"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// Options are what a Gateway needs. docs/settings.md describes the limits, as the settings token-*.
type Options struct {
	Engine   *engine.Engine
	Sessions *session.Dispatcher

	MaxSubscriptions, MaxConnections, PublishRate int
}

// Gateway is what the browsers of a node share.
type Gateway struct {
	options    Options
	due        chan struct{} // tells Run that some sessions need a turn
	closed     chan struct{} // has a value after a session has been removed
	nextExpiry *time.Timer   // fires no later than the first of expiries ends

	// Guarded by the engine's lock.
	expiries     expiries
	store        *history.Store // nil if nothing is kept
	appendHead   func([]byte) []byte
	sessions     shrinking.Map[*Session, struct{}]
	followers    *broker.Followers
	round        *round
	awaitedFetch <-chan struct{}
	gaps         uint32 // that the mesh has reported
	rates        publishRates
	draining     bool
	encoder      jsonpush.Encoder // for messages that are read from history
	scratch      []byte
}

// round is what those need who were served in a broker.Round, once it has ended.
type round struct{ end history.Cursor }

// New returns a gateway. Run must follow.
func New(options Options) *Gateway {
	g := &Gateway{options: options, due: make(chan struct{}, 1), closed: make(chan struct{}, 1), round: new(round)}
	g.nextExpiry = time.NewTimer(0)
	options.Engine.Do(func(state *engine.State) {
		g.followers, g.encoder.Account = state.Broker.NewFollowers(), state.OutputAccount()
		if state.OnGap = g.noteGap; state.History != nil {
			g.store, g.appendHead = state.History, state.History.AppendHead
			g.store.SetFollowers(g)
		}
	})
	return g
}

// Kept implements history.Followers.
func (g *Gateway) Kept(channel, payload []byte) { g.followers.Publish(channel, payload, g.appendHead) }

// Interrupted implements history.Followers.
func (g *Gateway) Interrupted(before history.Cursor) {
	g.followers.EndRound()
	g.round.end, g.round = before, new(round)
	signal(g.due)
}

func (g *Gateway) noteGap() {
	g.gaps++
	signal(g.due)
}

// awaitsFetch reports whether history is fetching. If so, the sessions that are behind are woken at the end.
func (g *Gateway) awaitsFetch() bool {
	fetched := g.store.Fetching()
	if fetched != nil && fetched != g.awaitedFetch {
		g.awaitedFetch = fetched
		signal(g.due)
	}
	return fetched != nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Run closes the sessions whose tokens expire, and wakes those that an event concerns, which may be all, until ctx ends.
func (g *Gateway) Run(ctx context.Context) {
	e := g.options.Engine
	for fetched := (<-chan struct{})(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-g.nextExpiry.C:
			e.DoOrBusy(g.closeExpired)
			continue
		case <-g.due:
		case <-fetched:
		}
		e.DoOrBusy(func(*engine.State) {
			if fetched = nil; g.store != nil {
				fetched = g.store.Fetching()
			}
			for s := range g.sessions.All() {
				if s.gaps != g.gaps || fetched == nil && s.isBehind() {
					s.conn.Wake()
				}
				e.YieldIfSpent()
			}
		})
	}
}

// A stopping node closes its WebSockets at this pace, or as much faster as it takes to be
// done in drainTime, so that they do not all arrive at the other nodes at once.
const (
	drainInterval = 20 * time.Millisecond
	drainTime     = 2 * time.Second
)

// Drain takes no more sessions, and tells the WebSockets to reconnect. The others end with the engine's clients.
func (g *Gateway) Drain() {
	e := g.options.Engine
	var open []*Session
	e.DoOrBusy(func(*engine.State) {
		g.draining = true
		for s := range g.sessions.All() {
			if s.transport == WebSocket {
				open = append(open, s)
			}
			e.YieldIfSpent()
		}
	})
	began, interval := time.Now(), min(drainInterval, drainTime/time.Duration(len(open)+1))
	for i, s := range open {
		time.Sleep(time.Until(began.Add(time.Duration(i) * interval)))
		s.End(Stopping)
	}
}

// Wait returns when every session is closed. It is for one goroutine, once the engine admits no more.
func (g *Gateway) Wait() {
	for open := 0; ; <-g.closed {
		if g.options.Engine.DoOrBusy(func(*engine.State) { open = g.sessions.Len() }); open == 0 {
			return
		}
	}
}

func (g *Gateway) tooManySubscriptions() *Error {
	return Refuse(Limit, "the subscriptions of this connection would exceed token-max-subscriptions (%d)", g.options.MaxSubscriptions)
}

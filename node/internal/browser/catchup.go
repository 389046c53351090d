package browser

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// A page is about what a session holds for a browser that has stopped reading.
const (
	pageMessages = 1000
	pageBytes    = 64 << 10
)

// advanceFeeds lets the feeds that are behind read a page each in turn, so that a busy one cannot starve the others.
func (s *Session) advanceFeeds(state *engine.State) session.Next {
	for resting := 0; resting < len(s.feeds); {
		s.nextFeed %= uint32(len(s.feeds))
		f := s.feeds[s.nextFeed]
		if !s.mayRead(f) {
			resting, s.nextFeed = resting+1, s.nextFeed+1
			continue
		}
		if s.client().Out.Pending() > 2*pageBytes && s.awaitRoom() {
			break
		}
		if resting = 0; s.advance(state, f) {
			s.nextFeed++
		}
		if state.Budget().Spent() {
			return session.Yield
		}
	}
	return session.MoreInput
}

// mayRead reports false for a feed that is served, or waits for the store.
func (s *Session) mayRead(f *feed) bool {
	g := s.gateway
	if g.followers.Serves(&f.subscriber) {
		return false
	} else if f.reader == nil {
		f.readFrom(f.round.end)
	}
	r := f.reader
	if r.woken {
		g.store.EndWait(r.waiter)
		r.cursor, r.waiter, r.woken = r.waiter.Cursor, nil, false
	}
	return r.waiter == nil && (r.next != nil || r.read != nil || !g.awaitsFetch())
}

// advance takes a feed's reader one step further, and reports whether that has ended a page.
func (s *Session) advance(state *engine.State, f *feed) (endOfPage bool) {
	r := f.reader
	if r.next != nil {
		s.stepPage(state, f)
		return r.next == nil
	}
	if r.selection == nil {
		all := f.names()
		r.selection, r.patterns.Meter = all.selection(), state.Budget()
		for _, p := range all.Patterns {
			r.patterns.Put(p, p)
		}
		state.Budget().Charge(budget.Unknown)
	}
	if r.read == nil {
		r.read = s.gateway.store.BeginRead(r.cursor, r.selection, pageMessages, pageBytes)
	}
	s.stepRead(f)
	return r.read == nil && r.next == nil
}

func (s *Session) stepRead(f *feed) {
	r := f.reader
	page, done := r.read.Step()
	if !done {
		return
	}
	switch r.read = nil; {
	case page.Gap:
		r.cursor, f.placed = page.Next, true
		s.pushGap(f, r.cursor.Append(nil))
	case !page.Empty():
		r.page, f.placed = page, true
		r.next, r.stopPage = iter.Pull2(r.page.Steps())
	default:
		if r.cursor = page.Next; !s.serveIfCaughtUp(f) {
			r.waiter = s.gateway.store.Wait(r.cursor, r.selection, func() {
				r.woken = true
				s.conn.Wake()
			})
		}
	}
}

// stepPage sends one message, once for each subscription that it matches.
func (s *Session) stepPage(state *engine.State, f *feed) {
	g, r := s.gateway, f.reader
	m, cursor, more := r.next()
	if !more {
		r.cursor, r.page, r.next, r.stopPage = r.page.Next, history.Page{}, nil, nil
		s.serveIfCaughtUp(f)
		return
	}
	channel := []byte(m.Channel)
	var patterns []*string // nil stands for the channel
	if s.feedOf[gossip.Topic{Kind: gossip.Channel, Name: m.Channel}] == f {
		patterns = append(patterns, nil)
	}
	for _, p := range r.patterns.AppendMatches(nil, channel) {
		if !f.browser.HoldsToken || !token.Withholds(p, channel) {
			patterns = append(patterns, &p)
		}
	}
	if s.readsOnlyHistory() {
		patterns = patterns[:min(len(patterns), 1)]
	}
	r.cursor, g.scratch = cursor, cursor.Append(g.scratch[:0])
	g.encoder.Begin(jsonpush.Message{Channel: channel, Payload: m.Payload, Cursor: g.scratch, Lasting: true})
	s.write(func(out *socket.Buffer) {
		for _, p := range patterns {
			g.encoder.Frame(f.browser.Style, p).AddTo(out)
		}
	})
	g.encoder.End()
	state.Budget().Charge(4*len(m.Payload) + (4+len(patterns))*budget.Step)
}

package browser

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
)

// feed is the kept names of one subscribe request, which share a cursor.
//
// A feed that has had everything is served by broker.Followers, with encodings that all share. Any other
// has a reader, and reads history at its browser's pace until it has caught up.
type feed struct {
	subscriber broker.Subscriber
	browser    broker.Browser
	round      *round  // in which it was last served
	reader     *reader // nil while it is served, and until it notices that the round has ended
	placed     bool    // it has sent a cursor
}

// reader is a feed's way through history. It has a read, a page or a waiter, or none of them.
type reader struct {
	cursor    history.Cursor
	selection *history.Selection // nil until the first read
	patterns  pattern.Index[string]

	read *history.Read

	page     history.Page
	next     func() (history.Message, history.Cursor, bool) // of the page; nil without one
	stopPage func()

	waiter *history.Waiter
	woken  bool
}

func (s *Session) newFeed() *feed {
	f := &feed{browser: broker.Browser{Style: s.browser.Style, HoldsToken: s.browser.HoldsToken}}
	f.subscriber.Out, f.subscriber.Browser = &s.client().Out, &f.browser
	f.browser.OnLag = func() {
		f.readFrom(s.gateway.store.Head())
		s.conn.Wake()
	}
	return f
}

// follow moves a topic to a feed.
func (s *Session) follow(f *feed, topic gossip.Topic) {
	if s.unfollow(topic); s.feedOf == nil {
		s.feedOf = map[gossip.Topic]*feed{}
	}
	if f.subscriber.Total() == 0 {
		s.feeds = append(s.feeds, f)
	}
	s.feedOf[topic] = f
	s.gateway.followers.Add(&f.subscriber, topic)
}

func (s *Session) unfollow(topic gossip.Topic) {
	f := s.feedOf[topic]
	if f == nil {
		return
	}
	delete(s.feedOf, topic)
	s.gateway.followers.Remove(&f.subscriber, topic)
	if f.stopReading(s.gateway.store); f.subscriber.Total() == 0 {
		s.feeds = slices.DeleteFunc(s.feeds, func(other *feed) bool { return other == f })
	}
}

func (f *feed) names() (n names) {
	for topic := range f.subscriber.Topics() {
		n.add(topic)
	}
	slices.Sort(n.Channels)
	slices.Sort(n.Patterns)
	return n
}

func (n names) selection() *history.Selection { return history.Select(n.Channels, n.Patterns) }

func (f *feed) readFrom(cursor history.Cursor) { f.reader = &reader{cursor: cursor} }

// stopReading leaves a reader with nothing but its cursor.
func (f *feed) stopReading(store *history.Store) {
	if r := f.reader; r != nil {
		if r.waiter != nil {
			store.EndWait(r.waiter)
			r.cursor = r.waiter.Cursor
		} else if r.next != nil {
			r.stopPage()
		}
		f.readFrom(r.cursor)
	}
}

// appendPlace adds the cursor from which the feed goes on.
func (f *feed) appendPlace(dst []byte, g *Gateway) []byte {
	switch {
	case f.reader != nil:
		return f.reader.cursor.Append(dst)
	case g.followers.Serves(&f.subscriber):
		return g.store.AppendHead(dst)
	}
	return f.round.end.Append(dst)
}

func (s *Session) isBehind() bool {
	return slices.ContainsFunc(s.feeds, func(f *feed) bool { return !s.gateway.followers.Serves(&f.subscriber) })
}

func (s *Session) serveIfCaughtUp(f *feed) (served bool) {
	g := s.gateway
	if served = g.store.AtHead(f.reader.cursor); !f.placed {
		s.pushPlace(f.reader.cursor.Append(nil))
		f.placed = true
	}
	if served {
		f.reader, f.round = nil, g.round
		g.followers.Serve(&f.subscriber)
	}
	return served
}

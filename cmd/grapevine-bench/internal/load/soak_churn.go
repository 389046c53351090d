package load

import (
	"context"
	"strconv"
	"sync/atomic"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// churnClients numbers the subscribers of all churns, so that no two share a name.
var churnClients atomic.Int64

// churn is a set of RESP subscribers that come and go, on names never used before.
type churn struct {
	target Target
	// publishers has a connection to each node.
	publishers  []*conn
	subscribers []churnSubscriber
	arrivals    int
}

type churnSubscriber struct {
	*conn
	names      []wire.Subscription
	disconnect context.CancelFunc
}

// openChurn returns a churn that has this many subscribers connected.
func (r *run) openChurn(ctx context.Context, target Target, size int) (*churn, error) {
	publishers, err := dialSpread(ctx, target, len(target.Addrs))
	c := &churn{target: target, publishers: publishers, subscribers: make([]churnSubscriber, size)}
	for err == nil && c.arrivals < size {
		_, err = c.step(ctx)
		r.progress.Store(true)
	}
	return c, err
}

// step replaces the oldest subscriber with one on the next node, which has ten
// channels and two patterns and is sent a message from another node. Every other
// one unsubscribes before it disconnects.
func (c *churn) step(ctx context.Context) (arrivals int, err error) {
	s := &c.subscribers[c.arrivals%len(c.subscribers)]
	c.arrivals++
	if s.conn != nil {
		if c.arrivals%2 == 0 {
			err = s.change("unsubscribe", len(s.names), -1)
		}
		if s.disconnect(); err != nil {
			return 0, err
		}
	}
	nodes := len(c.target.Addrs)
	ctx, s.disconnect = context.WithCancel(ctx)
	if s.conn, err = dial(ctx, c.target, c.target.Addrs[c.arrivals%nodes]); err != nil {
		return 0, err
	}
	s.names = ownNames(int(churnClients.Add(1)), 10, 2)
	if err := s.change("subscribe", 0, 1); err != nil {
		return 0, err
	}
	channel, payload := s.names[0].Name, strconv.Itoa(c.arrivals)
	if err := c.publishers[(c.arrivals+1)%nodes].ask(integerReply(1), "PUBLISH", channel, payload); err != nil {
		return 0, err
	}
	return 1, s.expect(bulksReply("message", channel, payload))
}

// change applies a verb to each of the subscriber's names. Each confirmation
// must move its count of subscriptions by step.
func (s *churnSubscriber) change(verb string, count, step int) error {
	var e exchange
	for _, name := range s.names {
		command := verb
		if name.Pattern {
			command = "p" + verb
		}
		count += step
		e.add(arrayReply(bulkReply(command), bulkReply(name.Name), integerReply(count)), command, name.Name)
	}
	return e.on(s.conn)
}

package streams

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

var pendingCommands = []command.Spec{
	command.Define("xack", xack, -4, writes|fast, command.OneKey.For(command.Writing), "key group id [id ...]", "Acknowledges pending entries."),
	command.Define("xpending", xpending, -3, reads, command.OneKey,
		"key group [[IDLE milliseconds] start end count [consumer]]", "Sums up or lists the entries that a group has not acknowledged."),
}

func xack(c *command.Context) {
	s, ok := openAsConsumer(c, c.Key())
	var g *stream.Group
	if s != nil {
		g = s.EditGroup(c.Args[2])
	}
	if !ok || g != nil && !checkIDs(c, c.Args[3:]) {
		return
	}
	acknowledged := 0
	for _, arg := range c.Args[3:] {
		if id, _ := scanID(arg, 0); g != nil && s.Acknowledge(g, id) {
			acknowledged++
		}
	}
	if acknowledged > 0 {
		c.DB().CommitState(c.Key(), s, "", c.Args)
	}
	c.Reply.Count(acknowledged)
}

// pendingQuery is the arguments of XPENDING's long form.
type pendingQuery struct {
	minIdle  int64
	span     stream.Span
	limit    int
	consumer [][]byte // empty for all
}

func parsePendingQuery(c *command.Context) (q pendingQuery, ok bool) {
	rest := c.Args[3:]
	if len(rest) < 3 || len(rest) > 6 {
		return q, c.Fail(command.ErrSyntax)
	}
	if command.Is(rest[0], "idle") {
		if q.minIdle, ok = c.Integer(rest[1]); !ok {
			return q, false
		}
		if rest = rest[2:]; len(rest) < 3 {
			return q, c.Fail(command.ErrSyntax)
		}
	}
	if q.limit, ok = parseCount(c, rest[2]); ok {
		q.span, ok = parseSpan(c, rest[0], rest[1])
	}
	q.consumer = rest[3:]
	return q, ok
}

func xpending(c *command.Context) {
	q, summary := pendingQuery{}, len(c.Args) == 3
	if !summary {
		var ok bool
		if q, ok = parsePendingQuery(c); !ok {
			return
		}
	}
	switch s, ok := open(c, c.Key(), keyspace.ForReading); {
	case !ok:
	case s == nil || s.Group(c.Args[2]) == nil:
		c.Fail(errNoKeyOrGroup(c.Key(), c.Args[2]))
	case summary:
		replyPendingSummary(c, s.Group(c.Args[2]))
	default:
		q.reply(c, s.Group(c.Args[2]))
	}
}

func replyPendingSummary(c *command.Context, g *stream.Group) {
	c.Reply.Array(4)
	if c.Reply.Count(g.PendingCount()); g.PendingCount() == 0 {
		c.Reply.Null()
		c.Reply.Null()
		c.Reply.NullArray()
		return
	}
	span := g.PendingSpan()
	replyID(c, span.First)
	replyID(c, span.Last)
	owners := func(yield func(*stream.Consumer) bool) {
		g.Consumers()(func(consumer *stream.Consumer) bool { return consumer.PendingCount() == 0 || yield(consumer) })
	}
	c.Reply.Array(lengthOf(owners))
	for consumer := range owners {
		c.Reply.Array(2)
		c.Reply.BulkString(consumer.Name)
		c.Reply.Bulk(c.Decimal(int64(consumer.PendingCount())))
	}
}

func (q *pendingQuery) reply(c *command.Context, g *stream.Group) {
	var of *stream.Consumer
	if len(q.consumer) > 0 {
		if of = g.Consumer(q.consumer[0]); of == nil {
			c.Reply.Array(0)
			return
		}
	}
	now := c.Store.Now()
	matches := take(q.limit, func(yield func(stream.Pending) bool) {
		g.Pending(q.span, of)(func(p stream.Pending) bool { return !isIdle(p, now, q.minIdle) || yield(p) })
	})
	c.Reply.Array(lengthOf(matches))
	for p := range matches {
		c.Reply.Array(4)
		replyID(c, p.ID)
		c.Reply.BulkString(p.Consumer)
		c.Reply.Int(since(p.Delivered, now))
		c.Reply.Int(p.Deliveries)
	}
}

// since returns the milliseconds that have passed, or 0 if the clock was set back.
func since(then, now int64) int64 { return max(now-then, 0) }

func isIdle(p stream.Pending, now, atLeast int64) bool { return since(p.Delivered, now) >= atLeast }

package node

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// defaultCount is the most messages in a reply without COUNT.
const defaultCount = 1000

// firstFetchWait bounds how long a start waits for history.
const firstFetchWait = 5 * time.Second

// startHistory waits for the first fetch, so that a rolling restart which goes
// by readiness does not stop the last node that has the messages. It takes the
// lock itself.
func (n *Node) startHistory(ctx context.Context) {
	if n.config.GossipPort != 0 { // no peer can be looking for a port that was picked just now
		n.mesh.AwaitJoiners(ctx)
	}
	n.mesh.Lock()
	fetched := n.history.Fetching()
	n.mesh.Unlock()
	n.workers.Go(func() { n.history.Run(n.running) })
	if fetched != nil {
		select {
		case <-fetched:
		case <-ctx.Done():
		case <-time.After(firstFetchWait):
		}
	}
}

func historyCommands() []*commandEntry {
	return inGroup(command.PubSub,
		define("history", -4, command.Messaging, readHistory, "cursor [COUNT n] [BLOCK ms] CHANNELS|PATTERNS name [name ...]",
			"Returns the next cursor and the kept messages after this one, on any node."),
	)
}

// historyRead is one HISTORY call.
type historyRead struct {
	cursor    history.Cursor
	selection *history.Selection
	count     int
	blocks    bool
	timeout   time.Duration
	waiter    *history.Waiter // while it is blocked
}

func readHistory(c *client, args [][]byte) {
	store := c.node.history
	if store == nil {
		c.out.Error("ERR no channels are kept; start the nodes with --history PATTERN")
		return
	}
	r, ok := c.parseHistory(args)
	if !ok {
		return
	}
	c.block(r.timeout, func(timedOut bool) bool { return r.answer(c, timedOut || !r.blocks) }, func() {
		if r.waiter != nil {
			store.EndWait(r.waiter)
			r.cursor, r.waiter = r.waiter.Cursor, nil
		}
	})
}

// parseHistory answers with an error if it fails.
func (c *client) parseHistory(args [][]byte) (r *historyRead, ok bool) {
	cursor, err := history.ParseCursor(string(args[1]))
	if err != nil {
		c.out.Error("ERR " + err.Error())
		return nil, false
	}
	r = &historyRead{cursor: cursor, count: defaultCount}
	for rest := args[2:]; len(rest) >= 2; rest = rest[2:] {
		switch option := rest[0]; {
		case is(option, "count"):
			count, isInt := resp.ParseInt(rest[1])
			if !isInt || count < 1 {
				c.out.Error("ERR COUNT must be a positive integer")
				return nil, false
			}
			r.count = int(min(count, math.MaxInt32))
		case is(option, "block"):
			if r.timeout, r.blocks = c.parseTimeout(rest[1]); !r.blocks {
				return nil, false
			}
		case is(option, "channels"):
			names, ok := c.keptNames(gossip.Channel, rest[1:])
			r.selection = history.Select(names, nil)
			return r, ok
		case is(option, "patterns"):
			names, ok := c.keptNames(gossip.Pattern, rest[1:])
			r.selection = history.Select(nil, names)
			return r, ok
		default:
			c.out.Error(errSyntax)
			return nil, false
		}
	}
	c.out.Error("ERR syntax error, HISTORY needs CHANNELS or PATTERNS and at least one name")
	return nil, false
}

func (n *Node) keeps(channel []byte) bool {
	return n.history != nil && string(channel) != eventsChannel && n.history.Keeps(channel)
}

// keptNames answers with an error if a channel is not kept, or a pattern can match none that is.
func (c *client) keptNames(kind gossip.Kind, args [][]byte) (names []string, ok bool) {
	n := c.node
	if len(args) > n.config.MaxSubscriptions {
		c.out.Error(fmt.Sprintf("ERR the number of names exceeds max-subscriptions (%d)", n.config.MaxSubscriptions))
		return nil, false
	}
	for _, name := range args {
		switch {
		case !c.fits(kind, name):
			return nil, false
		case string(name) == eventsChannel:
			c.out.Error("ERR channel '" + eventsChannel + "' is not kept: its events belong to one node, so subscribe to it")
			return nil, false
		case kind == gossip.Channel && !n.keeps(name):
			c.out.Error(fmt.Sprintf("ERR channel '%s' is not kept: no --history pattern matches it", excerpt(name, maxQuoted)))
			return nil, false
		case kind == gossip.Pattern && n.history.KeepsNone(string(name)):
			c.out.Error(fmt.Sprintf("ERR the channels of pattern '%s' are not kept: no --history pattern matches them", excerpt(name, maxQuoted)))
			return nil, false
		}
		names = append(names, string(name))
	}
	return names, true
}

func (r *historyRead) answer(c *client, now bool) bool {
	store := c.node.history
	if fetched := store.Fetching(); fetched != nil && c.transaction == nil {
		if r.cursor.IsNow() { // or it would pass what is published during the fetch
			r.cursor = store.Read(r.cursor, r.selection, 1).Next
		}
		c.pause(func() {
			select {
			case <-fetched:
			case <-c.node.running.Done():
			}
		}, nil)
		return false
	} else if fetched != nil {
		c.out.Error("LOADING this node is fetching history from its peers; outside MULTI, HISTORY waits for that")
		return true
	}
	page := store.Read(r.cursor, r.selection, r.count)
	switch {
	case page.Empty() && !now:
		r.waiter = store.Wait(page.Next, r.selection, c.socket.Interrupt)
		return false
	case page.Gap:
		c.out.Error("GAP messages after this cursor may have been dropped; to get all that is left, go on from " + page.Next.String())
		return true
	}
	c.out.Array(2)
	c.out.BulkString(page.Next.String())
	c.out.Array(len(page.Messages))
	for _, m := range page.Messages {
		c.out.Array(2)
		c.out.BulkString(m.Channel)
		c.out.Bulk(m.Payload)
	}
	return true
}

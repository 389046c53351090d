package pubsub

import (
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var historyCommands = []command.Spec{
	command.OnChannels(findHistoryNames, command.InCategories(acl.Blocking, command.Define("history", readHistory, -4, command.Messaging, command.NoKeys, "cursor [LAST n] [COUNT n] [BLOCK ms] CHANNELS|PATTERNS name [name ...]",
		"Returns the next cursor and the kept messages after this one, on any node."))),
}

const (
	// defaultCount is the most messages in a reply without COUNT.
	defaultCount = 1000
	// nameOverhead estimates the memory of a name that is waited for, beyond its bytes.
	nameOverhead = 160
)

// historyRead is one HISTORY call.
type historyRead struct {
	cursor    history.Cursor
	last      int // messages to go back from the cursor $; 0 once that is done
	count     int
	blocks    bool
	timeout   time.Duration
	kind      gossip.Kind // of the names
	selection *history.Selection
	bytes     int        // of the selection
	rules     *acl.Rules // that have permitted it
}

// findHistoryNames follows parseOptions, in which each option has one value.
func findHistoryNames(args [][]byte) (names [][]byte, arePatterns bool) {
	for rest := args[2:]; len(rest) >= 2; rest = rest[2:] {
		if arePatterns = command.Is(rest[0], "patterns"); arePatterns || command.Is(rest[0], "channels") {
			return rest[1:], arePatterns
		}
	}
	return nil, false
}

func readHistory(c *command.Context) {
	if c.State.History == nil {
		c.Fail("ERR no channels are kept; start the nodes with --history PATTERN")
		return
	}
	r := &historyRead{count: defaultCount, selection: history.NewSelection(), rules: c.Client.User.Rules}
	names, ok := r.parseOptions(c)
	if limit := c.State.Settings().MaxSubscriptions; len(names) > limit {
		c.Failf("ERR the number of names exceeds max-subscriptions (%d)", limit)
	} else if ok {
		c.Each(names, func(name []byte) bool { return r.selectName(c, name) }, func(c *command.Context) {
			c.Args = [][]byte{c.Args[0]} // so that parking does not copy the names
			r.answer(c)
		})
	}
}

func (r *historyRead) parseOptions(c *command.Context) (names [][]byte, ok bool) {
	var err error
	if r.cursor, err = history.ParseCursor(string(c.Args[1])); err != nil {
		return nil, c.Fail("ERR " + err.Error())
	}
	for rest := c.Args[2:]; len(rest) >= 2; rest = rest[2:] {
		switch option := rest[0]; {
		case command.Is(option, "count"):
			count, isInt := resp.ParseInt(rest[1])
			if !isInt || count < 1 {
				return nil, c.Fail("ERR COUNT must be a positive integer")
			}
			r.count = int(min(count, math.MaxInt32))
		case command.Is(option, "last"):
			last, isInt := resp.ParseInt(rest[1])
			if !isInt || last < 0 {
				return nil, c.Fail("ERR LAST must be an integer that is not negative")
			}
			if !r.cursor.IsNow() {
				return nil, c.Fail("ERR LAST needs the cursor $; go on from a reply's cursor without it")
			}
			r.last = int(min(last, math.MaxInt32))
		case command.Is(option, "block"):
			if r.timeout, r.blocks = c.TimeoutMillis(rest[1]); !r.blocks {
				return nil, false
			}
		case command.Is(option, "channels"):
			r.kind = gossip.Channel
			return rest[1:], true
		case command.Is(option, "patterns"):
			r.kind = gossip.Pattern
			return rest[1:], true
		default:
			return nil, c.Fail(command.ErrSyntax)
		}
	}
	return nil, c.Fail("ERR syntax error, HISTORY needs CHANNELS or PATTERNS and at least one name")
}

// selectName refuses a channel that is not kept, and a pattern that can match none that is.
func (r *historyRead) selectName(c *command.Context, name []byte) bool {
	r.bytes += nameOverhead + len(name)
	c.State.Budget().Charge(nameOverhead + 4*len(name))
	switch {
	case !c.NameFits(r.kind, name):
		return false
	case string(name) == engine.EventsChannel:
		return c.Failf("ERR channel '%s' is not kept: its events belong to one node, so subscribe to it", name)
	case r.kind == gossip.Channel && !c.State.Keeps(name):
		return c.Failf("ERR channel '%s' is not kept: no --history pattern matches it", command.Excerpt(name))
	case r.kind == gossip.Channel:
		r.selection.AddChannel(string(name))
	case c.State.History.KeepsNone(string(name)):
		return c.Failf("ERR the channels of pattern '%s' are not kept: no --history pattern matches them", command.Excerpt(name))
	default:
		r.selection.AddPattern(string(name))
	}
	return true
}

// stillPermitted checks the call again if the user's rules have changed while it waited, and replies if it fails.
func (r *historyRead) stillPermitted(c *command.Context) bool {
	if r.rules == c.Client.User.Rules {
		return true
	}
	r.rules = c.Client.User.Rules
	args := [][]byte{[]byte("history"), []byte("$"), []byte("channels")}
	if r.kind == gossip.Pattern {
		args[2] = []byte("patterns")
	}
	for name := range r.selection.Names() {
		args = append(args, []byte(name))
	}
	denial, denied := c.Denied(c.Table.Find(args[0]), args, acl.AtTopLevel)
	return !denied || c.Fail(c.ErrDenied(denial))
}

func (r *historyRead) answer(c *command.Context) {
	switch fetched := c.State.History.Fetching(); {
	case !r.stillPermitted(c):
	case fetched == nil && r.last > 0:
		r.goBack(c)
	case fetched == nil:
		r.read(c, r.replyOrWait)
	case c.Nested():
		c.Fail("LOADING this node is fetching history from its peers; outside MULTI, HISTORY waits for that")
	case r.last > 0: // the last messages may be among those that are being fetched
		if !r.park(c, engine.Received(c.State, fetched, new(struct{}))) {
			c.Fail("LOADING this node is fetching history from its peers")
		}
	case r.cursor.IsNow(): // it is fixed first, or it would pass what is published during the fetch
		r.read(c, func(c *command.Context, page history.Page) {
			r.cursor = page.Next
			r.answer(c)
		})
	case !r.park(c, engine.Received(c.State, fetched, new(struct{}))):
		writePage(c, history.Page{Next: r.cursor})
	}
}

// goBack moves the cursor to before the last messages, and reads from there.
func (r *historyRead) goBack(c *command.Context) {
	search := c.State.History.BeginLast(r.selection, r.last)
	c.Repeat(func() bool {
		var done bool
		r.cursor, done = search.Step()
		return !done
	}, func(c *command.Context) {
		r.last = 0
		r.read(c, r.replyOrWait)
	})
}

func (r *historyRead) read(c *command.Context, then func(*command.Context, history.Page)) {
	read := c.State.History.BeginRead(r.cursor, r.selection, r.count, 0)
	var page history.Page
	c.Repeat(func() bool {
		var done bool
		page, done = read.Step()
		return !done
	}, func(c *command.Context) { then(c, page) })
}

func (r *historyRead) replyOrWait(c *command.Context, page history.Page) {
	store := c.State.History
	newMessage := engine.On(func(wake func()) func() {
		waiter := store.Wait(page.Next, r.selection, wake)
		return func() {
			store.EndWait(waiter)
			r.cursor = waiter.Cursor
		}
	})
	if !page.Empty() || !r.blocks || !r.park(c, newMessage) {
		writePage(c, page)
	}
}

func (r *historyRead) park(c *command.Context, event engine.Event) bool {
	return c.Park(command.Wait{For: event, Timeout: r.timeout, Then: r.answer, Holds: r.bytes})
}

func writePage(c *command.Context, page history.Page) {
	if page.Gap {
		c.Fail("GAP messages after this cursor may have been dropped; to get all that is left, go on from " + page.Next.String())
		return
	}
	c.Reply.Array(2)
	c.Reply.BulkString(page.Next.String())
	c.Reply.Array(len(page.Messages))
	for _, m := range page.Messages {
		c.Reply.Array(2)
		c.Reply.BulkString(m.Channel)
		c.Reply.Bulk(m.Payload)
	}
}

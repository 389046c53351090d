package node

import (
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/watch"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// client is one connection.
type client struct {
	// Fixed at construction.
	node    *Node
	id      int64
	socket  *socket.Conn
	created time.Time

	// Owned by its goroutine.
	crowded bool // its last batch was one of a crowd

	// Guarded by the node's lock.
	out           outbox.Outbox
	subscriber    broker.Subscriber
	parser        resp.Parser
	unparsed      int // bytes of input left after the last batch
	lastActive    time.Time
	lastWritten   int64 // socket.Written() when it last counted as activity
	lastCommand   *commandEntry
	authenticated bool
	replies       replyMode
	db            int
	name          string
	libName       string
	libVersion    string
	transaction   *transaction // nil outside MULTI
	watcher       watch.Watcher
	tracking      trackingState
	published     publishedSpan
	unreleased    int              // its units whose messages wait for the disk
	released      chan struct{}    // closed when that falls to 0; nil if nobody waits
	awaits        persist.Position // what its replies so far depend on
	wrote         persist.Position // the end of its last write
	blocked       *blocked         // the command that waits to answer
	paused        func()           // what its goroutine waits in, without the lock, before it goes on
	onResume      func()           // what it does first then
	closing       bool             // it runs no more commands
}

// replyMode is the state of CLIENT REPLY.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	skipNextReply
)

// closeReason says why the node closed a client against its will.
type closeReason uint8

const (
	closedForMessages closeReason = iota
	closedForReplies
	closedForInput
	closedForProtocol
	closedForHTTP
	closedForIdling
	closedForGap
	closedByKill
	closedUnsaved
	closeReasons // their number
)

func (r closeReason) String() string {
	return [closeReasons]string{
		"pending_messages", "pending_replies", "pending_input", "protocol_error", "http_request",
		"idle", "gap", "killed", "unsaved_write",
	}[r]
}

func (n *Node) newClient(sock *socket.Conn) *client {
	n.lastID++
	n.stats.connections++
	now := time.Now()
	c := &client{node: n, id: n.lastID, socket: sock, created: now, lastActive: now, authenticated: n.config.RequirePass == ""}
	n.office.Open(&c.out, sock, c.passedOutputLimit)
	c.subscriber.Out = &c.out
	n.clients[c.id] = c
	return c
}

func (c *client) subscribed() bool { return c.subscriber.Total() > 0 }

// restricted reports whether the client may send only the commands of RESP2's subscribed mode.
func (c *client) restricted() bool { return c.subscribed() && c.out.Version() == resp.RESP2 }

func (c *client) needsAuth() bool { return !c.authenticated && c.node.config.RequirePass != "" }

// gone reports whether the client is closed in all but name.
func (c *client) gone() bool { return c.closing && c.out.Pending() == 0 }

// letGo drops what the client holds in the node's tables, but no more than so many subscriptions.
func (c *client) letGo(subscriptions int) {
	c.node.broker.UnsubscribeSome(&c.subscriber, subscriptions)
	c.discardTransaction()
	c.stopTracking()
	c.unblock()
}

// finish closes the client once it has been sent all that it is owed.
func (c *client) finish() {
	c.beginClosing()
	c.out.Finish()
}

// abort closes the client at once.
func (c *client) abort() {
	c.beginClosing()
	c.out.Abort()
}

// beginClosing leaves any subscriptions past the first step to the client's goroutine.
func (c *client) beginClosing() {
	if _, known := c.node.closers[c]; !known {
		c.node.closers[c], c.lastActive = struct{}{}, time.Now()
	}
	c.closing = true
	c.letGo(subscriptionStep)
}

// count records why the node is closing the client.
func (c *client) count(reason closeReason) {
	n := c.node
	n.stats.closed[reason]++
	level := zap.WarnLevel
	if reason == closedForProtocol || reason == closedForIdling || reason == closedByKill {
		level = zap.DebugLevel
	}
	if entry := n.seldom.Check(level, "closing a client"); entry != nil {
		entry.Write(zap.Stringer("reason", reason), zap.Int64("id", c.id), zap.Stringer("address", c.socket.RemoteAddr()), zap.String("name", c.name))
	}
}

func (c *client) passedOutputLimit(limit outbox.Breach) {
	if limit == outbox.BreachMessages {
		c.count(closedForMessages)
	} else {
		c.count(closedForReplies)
	}
	c.abort()
}

package engine

import (
	"errors"
	"iter"
	"net"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/presence"
	"github.com/grapevine-pubsub/grapevine/node/internal/watch"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Conn is a client's connection as the engine sees it. No method blocks.
type Conn interface {
	outbox.Conn
	// Wake has the connection's owner run its session again, with or without new input.
	Wake()
	// HungUp reports whether the other side is known to have closed, even if the owner has not read that far.
	HungUp() bool
	RemoteAddr() net.Addr
	LocalAddr() net.Addr
}

// Browser is the session of a client on the HTTP port.
type Browser interface {
	// Listens reports whether it is there to be sent things, so that it is never idle.
	Listens() bool
	// Forbidden reports whether its user has lost a permission that Client.Subscriber does not show.
	Forbidden() bool
	// SayWhy adds its last output, before the node dismisses it.
	SayWhy(CloseReason)
	// ReleaseStep is that of State, for what the session holds.
	ReleaseStep() bool
}

// ReplyMode is the state of CLIENT REPLY.
type ReplyMode uint8

// The modes.
const (
	RepliesOn ReplyMode = iota
	RepliesOff
	SkipNextReply
)

// Library is what a client has said of itself with CLIENT SETINFO. It never changes, so clients may share one.
type Library struct{ Name, Version string }

var noLibrary Library

// moment is a reading of the steady clock.
type moment time.Duration

func momentOf(t time.Time) moment { return moment(steady.At(t)) }

func (m moment) before(t time.Time) time.Duration { return time.Duration(momentOf(t) - m) }

// Client is one connection's state, and most of what an idle one costs. Commands read and set the exported fields.
type Client struct {
	ID   int64
	Conn Conn

	Out        outbox.Outbox
	Subscriber broker.Subscriber
	Watcher    watch.Watcher
	Multi      *multi.Queue // nil outside MULTI
	Link       Link         // nil until it has used shared keys
	Browser    Browser      // nil for a client that speaks RESP
	// User is nil only while a log is replayed.
	User *acl.User

	DB          int
	Name        string
	Library     *Library
	LastCommand *string // nil unless it was a known one
	Totals      Totals

	Tracking         Tracking
	Authenticated    bool
	NoEvict, NoTouch bool
	Replies          ReplyMode
	// WriteGotBusy means that the script which is busy on the leader has cost it a write.
	WriteGotBusy bool
	// Replication is what it has said with REPLCONF.
	Replication ReplicationOptions

	monitoring bool
	closing    bool // it runs no more commands
	aborted    bool

	resumer             Resumer
	created, lastActive moment
	lastWritten         int64 // Conn.Written() when it last counted as activity
	input               int   // bytes received and not yet run
	heldBytes           int64 // its part of clientMemory.held
	parked              *parking

	// These are nil until they are needed, which for most subscribers is never.
	origin *clientOrigin
	writes *clientWrites
	member *clientMember
}

// clientOrigin is where a client has connected from.
type clientOrigin struct {
	addr   string
	remote Remote // nil for a client of this node
}

// clientWrites is the state of a client that has published or used keys.
type clientWrites struct {
	published  publishedSpan
	awaits     persist.Position // what its replies so far depend on
	wrote      persist.Position // the end of its last write
	unreleased int              // its batches whose messages wait for the disk
	onReleased func()           // called when that falls to 0; may be nil
}

// clientMember is the state of a client that holds a token or has joined a channel's members.
type clientMember struct {
	seats       presence.Client
	holder      *holder // nil unless it holds a token
	holderPlace int32   // among its holder's clients
}

func (c *Client) remote() Remote {
	if c.origin == nil {
		return nil
	}
	return c.origin.remote
}

func (c *Client) asWriter() *clientWrites {
	if c.writes == nil {
		c.writes = new(clientWrites)
	}
	return c.writes
}

func (c *Client) asMember() *clientMember {
	if c.member == nil {
		c.member = &clientMember{seats: presence.Client{Out: &c.Out}}
	}
	return c.member
}

// awaitsDisk reports whether its replies so far depend on more than is durable.
func (c *Client) awaitsDisk(durable persist.Position) bool {
	return c.writes != nil && c.writes.awaits > durable
}

// Subscribed reports whether the client has a subscription.
func (c *Client) Subscribed() bool { return c.Subscriber.Total() > 0 }

// Restricted reports whether the client may send only the commands of RESP2's subscribed mode.
func (c *Client) Restricted() bool {
	return c.Subscribed() && c.Out.Reply.Version() == resp.RESP2 && c.Browser == nil
}

// Closing reports whether the client runs no more commands.
func (c *Client) Closing() bool { return c.closing }

// Input returns the bytes that the client has sent and that have not run.
func (c *Client) Input() int { return c.input }

// gone reports whether nothing is left of the client but its connection's handler.
func (c *Client) gone() bool { return c.closing && c.Out.Pending() == 0 }

// The errors of Open.
var (
	ErrFull     = errors.New("max number of clients reached")
	ErrStopping = errors.New("the node is stopping")
)

// Open adds a client, if there is room. Remove must follow.
func (s *State) Open(conn Conn, resumer Resumer) (*Client, error) {
	if err := s.admit(); err != nil {
		return nil, err
	}
	s.lastID++
	s.Counters.Connections++
	now := momentOf(time.Now())
	c := &Client{ID: s.lastID, Conn: conn, Library: &noLibrary, resumer: resumer, created: now, lastActive: now}
	s.LogOut(c)
	s.outboxes.Open(&c.Out, conn, c.ID)
	c.Subscriber.Out = &c.Out
	s.clients.Put(c.ID, c)
	return c, nil
}

func (s *State) admit() error {
	switch {
	case s.stopping:
		return ErrStopping
	case s.clients.Len() >= s.settings.MaxClients:
		s.Counters.RejectedConnections++
		return ErrFull
	}
	return nil
}

// Client returns the open client with an id, or nil.
func (s *State) Client(id int64) *Client {
	if c, found := s.clients.Get(id); found && !c.gone() {
		return c
	}
	return nil
}

// Clients yields the open clients in no order. The loop may yield the lock.
func (s *State) Clients() iter.Seq[*Client] {
	return func(yield func(*Client) bool) {
		for _, c := range s.clients.All() {
			if !c.gone() && !yield(c) {
				return
			}
		}
	}
}

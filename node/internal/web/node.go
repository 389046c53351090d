package web

import (
	"context"
	"errors"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
)

// Node is the node as its HTTP port sees it. Any goroutine may call its methods.
type Node interface {
	// Ready reports whether the node is serving clients. The methods below
	// LogIn are called only after it has been.
	Ready() bool
	// Stuck reports whether the process should be restarted. Neither it nor Ready ever waits.
	Stuck() bool
	// NeedsLogin reports whether a request without a password is refused.
	NeedsLogin() bool
	// LogIn returns nil if the credentials of a request from an address are wrong.
	LogIn(credentials Credentials, remote string) Caller

	// CatchingUp reports whether the node is a voter on which the leader cannot count yet.
	CatchingUp() bool
	Figures() *figures.Figures
	Details() Details
	// Top waits for the figures of the whole cluster, unless ctx ends first.
	Top(ctx context.Context, q top.Query) (top.Report, error)

	MaxMessageBytes() int64
	// AwaitClients returns when every Client is closed. The node must have stopped
	// admitting them, and it bounds the wait by closing those that are left.
	AwaitClients()
}

// Credentials is what a request logs in with. A name that no user has stands for the default user.
type Credentials struct{ User, Password string }

// Caller is a request that has logged in. Each method may return a Forbidden.
type Caller interface {
	// May returns an error unless the user may run a command, which is given without arguments.
	May(command string) error
	// Connect makes the request a client of the node. If the node closes that client
	// before Close, it calls interrupt, which must not block. Close waits for that call.
	Connect(interrupt func()) (Client, error)
	// OpenHistory starts to read history from a cursor, or from now if that is empty. Without a cursor,
	// it returns nil if not all that is asked for is kept, or the user may not run HISTORY.
	OpenHistory(asked Subscription, cursor string) (HistoryStream, error)
}

// Forbidden is the error of a request that its user may not make.
type Forbidden string

func (f Forbidden) Error() string { return string(f) }

// Refusal is an error for which the request is at fault.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrUnavailable is the error of a node that is not ready.
var ErrUnavailable = errors.New("the node is starting or stopping")

// ErrClosed is the error of a client that the node has closed.
var ErrClosed = errors.New("the node closed the connection")

// Subscription is what a stream asks for.
type Subscription struct{ Channels, Patterns []string }

// Client is a request as a client like any other: it is counted, listed, limited
// and paced. One goroutine calls its methods.
type Client interface {
	// Expect counts the memory of a body of which so many bytes have arrived.
	Expect(bytes int) error
	// Publish returns the number of subscribers. The payload must never change afterwards.
	Publish(channel string, payload []byte) (int64, error)
	// Subscribe returns once the subscriptions are confirmed.
	Subscribe(ctx context.Context, asked Subscription) error
	// Receive waits for messages, and passes on those that have arrived, in order. It
	// passes on none if the wait runs out. After an error there are no more.
	Receive(ctx context.Context, wait time.Duration, each func(Message) error) error
	Close()
}

// Message is a delivery. Its bytes are shared with other subscribers, so they must
// not be changed, nor used after the call that they are passed to.
type Message struct {
	Pattern          []byte // nil unless it was delivered for a pattern
	Channel, Payload []byte
}

// HistoryStream reads kept messages.
type HistoryStream interface {
	// Next returns the next page, which is empty if nothing came within the wait.
	// It reports false once ctx has ended, the node is stopping, or the user may read no more.
	Next(ctx context.Context, wait time.Duration) (history.Page, bool)
	Close()
}

// Details is what only the status page shows.
type Details struct {
	Channels []Channel // those with most subscribers in the cluster
	Slowest  []Laggard // this node's subscribers with most pending
	Events   []Event   // the newest first
	Warnings []string  // sentences for the top of the page
}

// Channel is a channel, shard channel or pattern.
type Channel struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Subscribers int    `json:"subscribers"`
}

// Laggard is a subscriber that has output pending.
type Laggard struct {
	ID           int64  `json:"id"`
	Addr         string `json:"addr"`
	Name         string `json:"name"`
	PendingBytes int64  `json:"pending_bytes"`
}

// Event is a change in the mesh.
type Event struct {
	Time   time.Time `json:"time"`
	Event  string    `json:"event"`
	Node   string    `json:"node"`
	Reason string    `json:"reason,omitempty"`
	Boot   string    `json:"boot"`
}

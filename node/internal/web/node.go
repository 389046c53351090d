package web

import (
	"context"
	"io"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/presence"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
)

// Node is the node as its HTTP port sees it. Any goroutine may call its methods.
type Node interface {
	// Ready reports whether the node is serving clients. The methods below
	// Admit are called only after it has been.
	Ready() bool
	// Stuck reports whether the process should be restarted. Neither it nor Ready ever waits.
	Stuck() bool
	// NeedsLogin reports whether a request without a password is refused.
	NeedsLogin() bool
	// LogIn returns nil if the credentials of a request from an address are wrong.
	LogIn(credentials Credentials, remote string) Caller
	// Admit is LogIn for a token that has been verified.
	Admit(grant *token.Grant, remote string) Caller

	// CatchingUp reports whether the node is a voter on which the leader cannot count yet.
	CatchingUp() bool
	Figures() *figures.Figures
	Details() Details
	// Top waits for the figures of the whole cluster, unless ctx ends first.
	Top(ctx context.Context, q top.Query) (top.Report, error)

	MaxMessageBytes() int64
}

// Credentials is what a request logs in with. A name that no user has stands for the default user.
type Credentials struct{ User, Password string }

// Caller is a request that has logged in. A refusal is a *browser.Error.
type Caller interface {
	Identity() browser.Identity
	// GavePassword reports whether it is a user who needs one.
	GavePassword() bool
	// May returns an error unless a user may run a command, which is given without arguments.
	May(command string) error
	// Members returns who is present in a channel, if the caller may know.
	Members(channel string) (presence.Members, error)
	// Connect makes the request a client of the node. If the node closes that client
	// before Close, it calls interrupt, which must not block. Close waits for that call.
	Connect(transport browser.Transport, interrupt func()) (Client, error)
}

// Client is a request as a client like any other: it is counted, listed, limited
// and paced. One goroutine calls its methods.
type Client interface {
	// Expect counts the memory of a body of which so many bytes have arrived.
	Expect(bytes int) error
	// Do makes its one request, and returns once that is confirmed.
	Do(ctx context.Context, request browser.Request) (receivers int64, err error)
	// Receive waits for events, and writes those that have arrived. It
	// writes none if the wait runs out. After an error there are no more.
	Receive(ctx context.Context, wait time.Duration, to io.Writer) error
	// RenewPlace is that of browser.Session.
	RenewPlace() (hasIDs bool)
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

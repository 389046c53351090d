package web

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/history"
)

// Node is the node as its HTTP port sees it. Any goroutine may call its methods.
type Node interface {
	// Ready reports whether the node is serving clients. The methods below
	// Admits are called only after it has been.
	Ready() bool
	// TakeSocket reports whether there is room for a connection beside those that
	// are open. If there is, ReleaseSocket must follow when it closes.
	TakeSocket(open int64) bool
	ReleaseSocket()
	// Admits reports whether a password is right, and whether one is required.
	Admits(password string) (admitted, required bool)

	// Figures takes time in proportion to the members, not to clients or channels.
	Figures() Figures
	Details() Details

	MaxMessageBytes() int64
	// Connect opens a Redis connection, past AUTH, on behalf of a remote address.
	Connect(remote string) (net.Conn, error)
	// Follow starts to read history from a cursor, or from now if that is empty.
	// It returns nil if not all that is asked for is kept and there is no cursor.
	Follow(asked Subscription, cursor string) (Follower, error)
}

// Refusal is an error for which the request is at fault.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrUnavailable is the error of a node that is not ready.
var ErrUnavailable = errors.New("the node is starting or stopping")

// Subscription is what a stream asks for.
type Subscription struct{ Channels, Patterns []string }

// Follower reads kept messages.
type Follower interface {
	// Next returns the next page, which is empty if nothing came within the wait.
	// It reports false once ctx has ended or the node is stopping.
	Next(ctx context.Context, wait time.Duration) (history.Page, bool)
	Close()
}

// Figures is the state of a node, for the metrics and the status page.
type Figures struct {
	Name          string `json:"name"`
	Cluster       string `json:"cluster"`
	Version       string `json:"version"`
	UptimeSeconds int64  `json:"uptime_seconds"`

	Clients       int `json:"clients"`
	MaxClients    int `json:"max_clients"`
	Subscriptions int `json:"subscriptions"`

	Connections         uint64            `json:"connections"`
	RejectedConnections uint64            `json:"rejected_connections"`
	FailedLogins        uint64            `json:"failed_logins"`
	Commands            uint64            `json:"commands"`
	Published           uint64            `json:"published"`
	Delivered           uint64            `json:"delivered"`
	ClosedClients       map[string]uint64 `json:"closed_clients"` // by reason

	Members        []Member `json:"members"` // this node first
	Sent           uint64   `json:"sent"`
	Received       uint64   `json:"received"`
	BytesSent      uint64   `json:"bytes_sent"`
	BytesReceived  uint64   `json:"bytes_received"`
	LinksOpened    uint64   `json:"links_opened"`
	Replays        uint64   `json:"replays"`
	Gaps           uint64   `json:"gaps"`
	ReplayLogBytes int      `json:"replay_log_bytes"`
	PublishersHeld bool     `json:"publishers_held"`

	Keys             int       `json:"keys"`
	KeysBytes        int64     `json:"keys_bytes"`
	MaxMemory        int64     `json:"maxmemory"`
	LogEnabled       bool      `json:"aof_enabled"`
	LogBytes         int64     `json:"aof_bytes"`
	WritesRefused    bool      `json:"writes_refused"`
	SaveFailing      bool      `json:"save_failing"`
	RewriteFailing   bool      `json:"rewrite_failing"`
	LastSave         time.Time `json:"last_save"`
	ChangesSinceSave int64     `json:"changes_since_save"`

	HistoryMessages int   `json:"history_messages"`
	HistoryBytes    int64 `json:"history_bytes"`

	CertificateExpiry time.Time `json:"certificate_expiry,omitzero"`
}

// Member is one node of the cluster. The fields are those of MESH NODES.
type Member struct {
	Name          string `json:"name"`
	Boot          string `json:"boot"`
	MeshAddr      string `json:"mesh_addr"`
	ClientAddr    string `json:"client_addr"`
	State         string `json:"state"`
	Path          string `json:"path"`
	RoundTripUS   int64  `json:"rtt_us"`
	Lag           uint64 `json:"lag"`
	Subscriptions int    `json:"subscriptions"`
	// Links gives the path of each of the member's links, by the other end's
	// boot. It is nil for a member that this node cannot hear.
	Links map[string]string `json:"links"`
}

// Details is what only the status page shows.
type Details struct {
	Channels []Channel `json:"channels"` // those with most subscribers in the cluster
	Slowest  []Laggard `json:"slowest"`  // this node's subscribers with most pending
	Events   []Event   `json:"events"`   // the newest first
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
}

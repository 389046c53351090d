// Package node is one Grapevine server, which a Go program can embed. Redis
// clients connect to any node, and for pub/sub the cluster is one Redis.
//
// One lock, the mesh's, guards a node's whole state. A connection takes it once
// for all the commands of a read, and writes to sockets after releasing it.
// Unless a comment says otherwise, this package's unexported methods run with
// that lock held.
package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/version"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/keycmd"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/tracking"
	"github.com/grapevine-pubsub/grapevine/node/internal/watch"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Node is a running server.
type Node struct {
	// Fixed by Start.
	logger   *zap.Logger
	seldom   *zap.Logger // for what clients can cause without end
	logLevel zap.AtomicLevel
	ports
	web      *web.Server
	mesh     *gossip.Mesh
	disk     *persist.Manager
	commands *commandTable
	runID    string
	started  time.Time
	running  context.Context // ends when Close begins
	stop     context.CancelFunc
	workers  sync.WaitGroup // the accept loops, the janitor and history
	serving  sync.WaitGroup // a goroutine for each client
	refusals chan struct{}  // a slot for each connection being refused
	closing  sync.Once
	closeErr error

	ready atomic.Bool // serving clients

	// Guarded by the mesh's lock.
	config       Config
	limits       resp.Limits
	clients      map[int64]*client
	closers      map[*client]struct{} // those of them that are closing
	lastID       int64
	broker       *broker.Broker
	office       *outbox.Office
	keys         *keyspace.Store
	watches      *watch.Table
	tracking     *tracking.Table[*client]
	waiting      map[*client]int64 // blocked in WAIT, for so many peers
	history      *history.Store    // nil if no channels are kept
	followers    int               // HTTP streams that read it
	room         chan struct{}     // closed when paused clients may go on; nil if there are none
	unsaved      []unit            // whose messages wait for the disk, oldest first
	unsavedBytes int
	recentWrites recentWrites
	safe         persist.Position // replies and messages up to it may leave
	stopping     bool
	stats        stats
	crowd        crowd
	overview     overview

	// Scratch space for the command that is running, guarded by the same lock.
	current *client
	unit    unit
	args    [][]byte
	call    keycmd.Call
	scratch []byte
}

// Start runs a node until Close. It returns once clients are being served,
// which is after the first attempt to join has ended and history is fetched: a
// few seconds at most, or less if ctx ends first. It needs no peer to succeed.
func Start(ctx context.Context, config Config) (*Node, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	n := newNode(config)
	if err := n.open(ctx); err != nil {
		n.abandon()
		return nil, err
	}
	if n.history != nil {
		n.startHistory(ctx)
	}
	name := n.config.Name // once it is ready, a client may be replacing the settings
	n.ready.Store(true)
	n.logger.Info("ready for clients", zap.String("name", name), zap.Stringer("address", n.addr),
		zap.Stringer("mesh", n.mesh.Addr()), zap.Stringer("http", n.httpAddr), zap.String("version", version.String()))
	if n.plain != nil {
		n.workers.Go(func() { n.acceptClients(n.plain, nil) })
	}
	if n.secure != nil {
		n.workers.Go(func() { n.acceptClients(n.secure, n.clientTLS) })
	}
	n.workers.Go(n.tidy)
	return n, nil
}

// Addr returns the address on which the node listens for clients: that of
// Config.Port or, if it listens only for TLS, of Config.TLSPort.
func (n *Node) Addr() string { return n.addr.String() }

// HTTPAddr returns the address of the health checks, the metrics and the status page.
func (n *Node) HTTPAddr() string { return n.httpAddr.String() }

// MeshAddr returns the address that other nodes put in Config.Join.
func (n *Node) MeshAddr() string { return n.mesh.Addr().String() }

func newNode(config Config) *Node {
	id := make([]byte, 20)
	_, _ = rand.Read(id) // never fails
	n := &Node{
		config: config, commands: newCommandTable(), runID: hex.EncodeToString(id), started: time.Now(),
		refusals: make(chan struct{}, maxRefusals),
		clients:  map[int64]*client{}, closers: map[*client]struct{}{}, waiting: map[*client]int64{},
		office: outbox.NewOffice(), tracking: tracking.New((*client).invalidate),
		// The level starts at its highest, since zap checks that it only raises the logger's.
		logLevel: zap.NewAtomicLevelAt(zap.FatalLevel + 1),
	}
	n.running, n.stop = context.WithCancel(context.Background())
	n.logger = cmp.Or(config.Logger, zap.NewNop()).WithOptions(zap.IncreaseLevel(n.logLevel))
	n.seldom = n.logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, 10, 0)
	}))
	n.broker = broker.New(func(topic gossip.Topic, subscribers int) { n.mesh.SetInterestLocked(topic, subscribers) })
	n.keys = keyspace.New(n.keyChanged)
	n.watches = watch.New(n.keys)
	n.call.Store = n.keys
	n.applyConfig()
	n.fitFileLimit()
	return n
}

// open takes the ports, loads the keys and joins the mesh, without the lock.
func (n *Node) open(ctx context.Context) (err error) {
	c := &n.config
	if err := n.listen(ctx); err != nil {
		return err
	}
	if c.Name == "" {
		host, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("name: %w", err)
		}
		c.Name = fmt.Sprintf("%s:%d", host, n.addr.Port())
	}
	var keeper gossip.Keeper
	if len(c.History) > 0 {
		n.history = history.New(history.Options{
			Patterns: c.History, MaxAge: c.HistoryAge, MaxBytes: int64(c.HistoryBytes), ReplayAge: c.ReplayAge, Logger: n.logger,
		})
		keeper = n.history
	}
	n.mesh, err = gossip.New(gossip.Config{
		Name: c.Name, ClusterName: c.ClusterName, Bind: netip.AddrPortFrom(n.addr.Addr(), uint16(c.GossipPort)),
		Advertise: c.Advertise, ClientPort: n.addr.Port(), Join: c.Join, Keys: c.ClusterKey,
		LinkTimeout: c.LinkTimeout, ReplayBytes: int(c.ReplayBytes), ReplayAge: c.ReplayAge, Keeper: keeper, Logger: n.logger,
	}, meshHost{n})
	if err != nil {
		return err
	}
	if n.history != nil {
		n.history.Attach(n.mesh, n.mesh.Boot())
	}
	n.serveHTTP() // so that /healthz answers during a long load
	if err := n.load(ctx); err != nil {
		return err
	}
	if err := n.mesh.Start(ctx); err != nil {
		return fmt.Errorf("gossip-port: %w", err)
	}
	return nil
}

// abandon undoes a failed open, without the lock.
func (n *Node) abandon() {
	n.stop()
	n.closeClientPorts()
	if n.web != nil {
		n.web.Close()
	} else if n.http != nil {
		n.http.Close()
	}
	if n.disk != nil {
		_ = n.disk.Close() // nothing was written that could be lost
	}
	if n.mesh != nil {
		n.mesh.Close()
	}
}

// applyConfig passes the live settings on to the parts that use them.
func (n *Node) applyConfig() {
	c := &n.config
	n.logLevel.SetLevel(c.LogLevel.zap())
	n.limits = resp.Limits{MaxBulk: int(c.ProtoMaxBulkLen), MaxArgs: c.MaxArguments, MaxInline: int(c.MaxInlineLen)}
	n.keys.Limits = keyspace.Limits{StringBytes: int64(c.ProtoMaxBulkLen), PatternBytes: int64(c.MaxPatternLen)}
	limit := func(l OutputLimit) outbox.Limit {
		return outbox.Limit{Hard: int64(l.Hard), Soft: int64(l.Soft), SoftFor: l.SoftFor}
	}
	n.office.SetLimits(limit(c.ClientOutputBufferLimit.Normal), limit(c.ClientOutputBufferLimit.PubSub), int64(c.ProtoMaxBulkLen))
}

// Package node is one Grapevine server, which a Go program can embed. Redis
// clients connect to any node, and for pub/sub the cluster is one Redis.
//
// The package holds a node's configuration, and starts and stops its parts.
// docs/architecture.md describes those.
package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/internal/version"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands"
	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/sharedkeys"
	"github.com/grapevine-pubsub/grapevine/node/internal/transport"
	"github.com/grapevine-pubsub/grapevine/node/internal/usersync"
)

// firstFetchWait bounds how long a start waits for history.
const firstFetchWait = 5 * time.Second

// Node is a running server.
type Node struct {
	// Fixed by Start. A part is nil until it is opened.
	log *logs
	ports
	settings *liveSettings
	loops    *eventloop.Group // nil if each connection has a goroutine
	engine   *engine.Engine
	mesh     *gossip.Mesh
	history  *history.Store   // nil if no channels are kept
	shared   *sharedkeys.Keys // nil unless keys are shared
	sessions *session.Dispatcher
	clients  *transport.Server
	web      webParts
	tokens   *token.Verifier // nil if no token key is set
	sentinel sentinelParts
	users    *usersync.File // nil without aclfile

	ready    atomic.Bool     // serving clients
	running  context.Context // ends when Close begins
	stop     context.CancelFunc
	workers  sync.WaitGroup // the accept loops, housekeeping and history
	closing  sync.Once
	closeErr error
}

// Start runs a node until Close. It returns once clients are being served,
// which is after the first attempt to join has ended and history is fetched: a
// few seconds at most, or less if ctx ends first. It needs no peer to succeed.
func Start(ctx context.Context, config Config) (*Node, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	n := &Node{log: newLogs(config.Logger, config.LogLevel), tokens: config.tokens.verifier}
	n.running, n.stop = context.WithCancel(context.Background())
	if err := n.open(ctx, &config); err != nil {
		n.abandon()
		if ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("%w: %w", ctx.Err(), err)
		}
		return nil, err
	}
	if n.history != nil {
		n.startHistory(ctx, &config)
	}
	n.sentinel.start(ctx, n, &config)
	n.ready.Store(true)
	n.log.all.Info("ready for clients", zap.String("name", config.Name), zap.String("address", n.Addr()),
		zap.Stringer("mesh", n.mesh.Addr()), zap.Stringer("http", n.httpAddr), zap.String("version", version.String()))
	n.clients = transport.NewServer(transport.Options{
		Sessions: n.sessions, Slots: n.settings.slots, Loops: n.loops, KeepAlive: n.settings.keepAliveTime, Logger: n.log.sampled,
	})
	if n.plain != nil {
		n.workers.Go(func() { n.clients.Accept(n.running, n.plain, nil) })
	}
	if n.secure != nil {
		n.workers.Go(func() { n.clients.Accept(n.running, n.secure, n.clientTLS) })
	}
	n.workers.Go(func() { n.engine.RunHousekeeping(n.running) })
	n.workers.Go(func() { n.web.gateway.Run(n.running) })
	n.followUsers()
	if config.TokenKeyFile != "" {
		n.workers.Go(func() { n.followTokenKeys(config.TokenKeyFile, config.tokens.file) })
	}
	if len(config.SharedKeys) > 0 {
		n.workers.Go(n.logMajority)
	}
	n.workers.Go(n.closeWhenAsked)
	return n, nil
}

// Addr returns the address on which the node listens for clients: that of
// Config.Port, or else of Config.TLSPort, or else the path of Config.UnixSocket.
func (n *Node) Addr() string { return n.clientAddr() }

// HTTPAddr returns the address of the health checks, the metrics and the status page.
func (n *Node) HTTPAddr() string { return n.httpAddr.String() }

// MeshAddr returns the address that other nodes put in Config.Join.
func (n *Node) MeshAddr() string { return n.mesh.Addr().String() }

// open takes the ports, loads the keys and joins the mesh. It completes the
// configuration with what only the system knows, such as a free port.
func (n *Node) open(ctx context.Context, c *Config) error {
	if err := n.listen(ctx, c, n.log.all); err != nil {
		return err
	}
	if c.Name == "" {
		host, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("name: %w", err)
		}
		c.Name = fmt.Sprintf("%s:%d", host, n.namingPort())
	}
	n.settings = newLiveSettings(*c, n.loopback, n.log)
	var err error
	if c.EventLoop {
		if n.loops, err = eventloop.New(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("event-loop: %w", err)
		}
	}
	options := engine.Options{Logger: n.log.all, SampledLogger: n.log.sampled, DroppedLogLines: n.log.queue.Dropped, EventLoops: n.loops}
	if n.tokens != nil {
		options.TakeRefusedTokens = n.tokens.TakeRefused
	}
	n.engine = engine.New(options, n.settings.forEngine())
	if err := n.openMesh(c); err != nil {
		return err
	}
	if err := n.sentinel.open(ctx, n, c); err != nil {
		return err
	}
	table := commands.Table()
	if err := n.openUsers(c, table.Catalog()); err != nil {
		return err
	}
	n.sessions = session.NewDispatcher(n.engine, table, n.settings)
	n.serveHTTP(c) // so that /healthz answers during a long load
	files := c.files()
	if len(c.SharedKeys) == 0 {
		sharedkeys.WarnIfIgnored(c.Dir, n.log.all)
		err = n.engine.Load(ctx, files, func(keys *keyspace.Store) persist.Dataset { return dataset.New(keys, table) })
	} else if n.shared, err = sharedkeys.Open(ctx, sharedkeys.Options{
		Name: c.Name, Voters: c.SharedKeys, Timeout: c.SharedKeysTimeout, Files: files, AppendOnly: c.AppendOnly,
		Joins: len(c.Join) > 0, Engine: n.engine, Mesh: n.mesh, Table: table, Settings: n.settings, Logger: n.log.all,
	}); err == nil {
		n.sessions.Share(n.shared)
	}
	if err != nil {
		return err
	}
	if err := n.mesh.Start(ctx); err != nil {
		return fmt.Errorf("gossip-port: %w", err)
	}
	if n.shared != nil {
		n.shared.Start()
	}
	return nil
}

func (c *Config) files() persist.Files {
	return persist.Files{Dir: c.Dir, DBFilename: c.DBFilename, AppendDirname: c.AppendDirname, AppendFilename: c.AppendFilename}
}

// meshConfig follows plan. Before listen, it lacks the client port.
func (p *ports) meshConfig(c *Config, logger *zap.Logger) gossip.Config {
	return gossip.Config{
		Name: c.Name, ClusterName: c.ClusterName, Bind: netip.AddrPortFrom(p.meshIP, uint16(c.GossipPort)),
		Advertise: c.Advertise, ClientPort: p.addr.Port(), Join: c.Join, Keys: c.ClusterKey,
		LinkTimeout: c.LinkTimeout, ReplayBytes: int(c.ReplayBytes), ReplayAge: c.ReplayAge, Logger: logger,
	}
}

func (n *Node) openMesh(c *Config) (err error) {
	config := n.meshConfig(c, n.log.all)
	if len(c.History) > 0 {
		n.history = history.New(history.Options{
			Patterns: c.History, MaxAge: c.HistoryAge, MaxBytes: int64(c.HistoryBytes), ReplayAge: c.ReplayAge,
			// A node of an earlier release lets its clients publish to the reserved channel.
			Hidden: []string{engine.EventsChannel}, Logger: n.log.all, Budget: n.engine,
		})
		config.History = n.history
	}
	if n.mesh, err = gossip.NewWithLock(config, n.engine.MeshHost(), n.engine.MeshLock()); err != nil {
		return err
	}
	n.engine.Attach(n.mesh, n.history)
	if n.history != nil {
		n.history.Attach(n.mesh, n.mesh.Boot())
	}
	return nil
}

// startHistory waits for the first fetch, so that a rolling restart which goes
// by readiness does not stop the last node that has the messages.
func (n *Node) startHistory(ctx context.Context, c *Config) {
	if c.GossipPort != 0 { // no peer can be looking for a port that was picked just now
		n.mesh.AwaitJoiners(ctx)
	}
	var fetched <-chan struct{}
	n.engine.Do(func(s *engine.State) { fetched = s.History.Fetching() })
	n.workers.Go(func() { n.history.Run(n.running) })
	if fetched != nil {
		select {
		case <-fetched:
		case <-ctx.Done():
		case <-time.After(firstFetchWait):
		}
	}
}

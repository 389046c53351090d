// Package gossip carries published messages between the nodes of a cluster.
//
// memberlist decides who is in the mesh. Messages travel on links: one ordered
// stream per pair of members, on memberlist's port. Each side of a link tells
// the other what its subscribers want, and sends from a numbered replay log, so
// a link that breaks resumes where it stopped.
//
// A Mesh and its Host share one lock, the Mesh's. Methods whose names end in
// Locked need it held. The only locks taken under it are those of sockets'
// queues; memberlist is never called under it.
package gossip

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/replay"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// Mesh is one node's part in the cluster.
type Mesh struct {
	// Fixed by New.
	config  Config
	host    Subscribers
	lock    Lock
	keeper  Keeper
	network network
	keys    *keyring // nil without a cluster key
	boot    bootID
	started time.Time
	logger  *zap.Logger
	seldom  *zap.Logger     // for what a retry or a stranger can repeat without end
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
	relays  chan struct{} // a slot for each stream being relayed

	keeps         []string          // the keeper's patterns, sorted
	keepPrefilter pattern.Prefilter // of those

	// Fixed by Start.
	addr       netip.AddrPort
	memberlist *memberlist.Memberlist

	news membershipNews // has its own lock

	// Guarded by lock.
	clock        time.Duration // time of this hold of the lock; 0 until somebody asks
	log          *replay.Log
	markedAt     int64 // log.Appended() when every link was last asked for an ack
	full         bool
	group        group
	interest     interestTable
	version      uint64 // counts changes to the host's interest, from 1
	peers        map[bootID]*peer
	forgotten    forgottenPeers
	links        []*link // the open ones
	dirty        []*link // those with work to do before the lock is released
	generation   uint64  // of the last link that this node led
	pathsChanged bool    // since they were announced
	crowded      bool    // see ExpectMoreLocked
	leaving      bool
	stats        Stats
}

// New prepares a mesh with a lock of its own. It calls the host only from Unlock until Start.
func New(config Config, host Host) (*Mesh, error) {
	lock := &ownLock{host: host}
	m, err := NewWithLock(config, host, lock)
	lock.mesh = m
	return m, err
}

// NewWithLock prepares a mesh that its host's lock guards.
func NewWithLock(config Config, host Subscribers, lock Lock) (*Mesh, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	keys, err := newKeyring(config.Keys)
	if err != nil {
		return nil, err
	}
	m := &Mesh{
		config: config, host: host, lock: lock, network: systemNetwork{}, keys: keys,
		boot: newBootID(), started: time.Now(), logger: config.Logger,
		relays: make(chan struct{}, maxRelays),
		news:   membershipNews{arrived: make(chan struct{}, 1)},
		log:    replay.New(config.ReplayBytes), version: 1, peers: map[bootID]*peer{},
	}
	if m.keeper = config.Keeper; m.keeper == nil {
		m.keeper = noKeeper{}
	}
	m.keeps = slices.Compact(slices.Sorted(slices.Values(m.keeper.Patterns())))
	for _, p := range m.keeps {
		m.keepPrefilter.Add(p)
	}
	m.seldom = m.logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 3, 0)
	}))
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m, nil
}

// Start opens the mesh port and begins to join. It returns when the first
// attempt has ended and its links are up, or after a few seconds; joining goes
// on until Close. It needs no peer to succeed.
func (m *Mesh) Start(ctx context.Context) error {
	if err := m.startMembership(ctx); err != nil {
		return fmt.Errorf("mesh on %s: %w", m.config.Bind, err)
	}
	m.workers.Go(m.maintain)
	attempted := make(chan struct{})
	m.workers.Go(func() { m.keepJoining(attempted) })

	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	select {
	case <-attempted:
		m.await(ctx, m.firstLinksSettledLocked)
	case <-ctx.Done():
	}
	return nil
}

// Addr returns the address at which peers reach this node, after Start.
func (m *Mesh) Addr() netip.AddrPort { return m.addr }

// uptime is the mesh's clock. It is never 0.
func (m *Mesh) uptime() time.Duration { return time.Since(m.started) + 1 }

// nowLocked reads the clock once per hold of the lock.
func (m *Mesh) nowLocked() time.Duration {
	if m.clock == 0 {
		m.clock = m.uptime()
	}
	return m.clock
}

// await polls a condition under the lock, for the two waits that are not worth
// a signal of their own: starting and leaving.
func (m *Mesh) await(ctx context.Context, holdsLocked func() bool) bool {
	for {
		m.Lock()
		holds := holdsLocked()
		m.Unlock()
		if holds || !pause(ctx, 2*time.Millisecond) {
			return holds
		}
	}
}

// pause waits for the duration, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// signal fills a channel of one slot without waiting.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

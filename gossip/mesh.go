// Package gossip carries published messages between the nodes of a cluster.
//
// memberlist decides who is in the mesh. Messages travel on links: one ordered
// stream per pair of members, on memberlist's port. Each side of a link tells
// the other what its subscribers want, and sends from a numbered replay log, so
// a link that breaks resumes where it stopped.
//
// One lock guards a Mesh, its host and its history store: the host's (NewWithLock)
// or the mesh's own (New). Methods whose names end in Locked need it held. Under it
// the mesh takes only locks under which nothing else is taken: that of a socket's
// queue, that of memberEvents, and the logger's. The last two are also taken under
// memberlist's own lock; memberlist is never called under the mesh's lock, and
// never waits for it. Keepalives, probes, relays and services do without it too.
package gossip

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/replay"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// never is a time that the mesh's clock does not reach.
const never time.Duration = math.MaxInt64

// Mesh is one node's part in the cluster.
type Mesh struct {
	// Fixed by New.
	config        Config
	host          Subscribers
	lock          Lock
	history       HistoryStore
	network       network
	revision      int      // protocolRevision, unless a simulation says otherwise
	fullRateLinks int      // fullRateLinks, likewise
	keys          *keyring // nil without a cluster key
	boot          bootID
	started       time.Time
	logger        *zap.Logger
	sampledLogger *zap.Logger     // for what a retry or an unknown sender can repeat without end
	ctx           context.Context // ends with Close
	cancel        context.CancelFunc
	workers       sync.WaitGroup
	relays        chan struct{} // a slot for each stream being relayed
	yielded       chan struct{} // one slot; see lockAgain
	merges        chan struct{} // a slot for each exchange of member lists that join has begun

	keptPatterns  []string          // the history store's, sorted
	keptPrefilter pattern.Prefilter // of those

	// Fixed by Start.
	addr       netip.AddrPort
	memberlist *memberlist.Memberlist
	services   map[string]*Service
	onPresence func(PresenceChange)

	// Safe without the lock.
	memberEvents   memberEvents
	directory      directory
	sharedLinks    atomic.Pointer[[]*link] // see openLinks
	tickedAt       atomic.Int64            // when maintain last held the lock
	keepaliveBytes atomic.Uint64
	merged         atomic.Bool // it has fetched a peer's member list

	// Guarded by lock.
	clock         time.Duration // time of this hold of the lock; 0 until somebody asks
	discountedTo  time.Duration // see discountOwnDelayLocked
	log           *replay.Log
	markedAt      int64 // log.Appended() when every link was last asked for an ack
	full          bool
	fullSince     time.Duration
	lateAckWindow time.Duration // maxAckGapLocked as of fullSince, before the links that a cut closes shorten it
	acks          uint64        // see AcksLocked
	record        openRecord
	interest      interestTable
	sweeping      bool                          // sweepInterest is running
	present       shrinking.Map[string, []byte] // this node's users: their info, by wire.PresenceKey
	wantedSince   time.Duration                 // when this node first wanted any message, or never
	version       uint64                        // counts changes to the host's interest and presence, from 1
	peers         map[bootID]*peer
	forgotten     forgottenPeers
	links         []*link // the open ones
	dirty         []*link // those with work to do before the lock is released
	generation    uint64  // of the last link that this node led
	paths         ownPaths
	channelsAhead [shrinking.MaxPrefetch][]byte // scratch for prefetchFor
	pathsChanged  bool                          // since pathsLocked last listed them
	expectMore    bool                          // see ExpectMoreLocked
	leaving       bool
	facts         map[string]string // never changed in place
	membersChange chan struct{}     // see MembersChangeLocked; nil while nobody waits
	stats         Stats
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
		revision: protocolRevision, fullRateLinks: fullRateLinks, boot: newBootID(), started: time.Now(), logger: config.Logger,
		relays:       make(chan struct{}, maxRelays),
		yielded:      make(chan struct{}, 1),
		merges:       make(chan struct{}, parallelMerges),
		memberEvents: memberEvents{arrived: make(chan struct{}, 1)},
		history:      config.historyStore(), wantedSince: never,
		log: replay.New(config.ReplayBytes), version: 1, peers: map[bootID]*peer{},
		services: map[string]*Service{}, onPresence: func(PresenceChange) {},
	}
	m.memberEvents.directory = &m.directory
	m.interest.patterns.Meter = lock
	m.setLinksLocked(nil)
	m.keptPatterns = slices.Compact(slices.Sorted(slices.Values(m.history.Patterns())))
	for _, p := range m.keptPatterns {
		if len(p) > MaxTopicName {
			return nil, fmt.Errorf("the history pattern %.60q is longer than %d bytes", p, MaxTopicName)
		}
		m.keptPrefilter.Add(p)
		m.wantedSince = 0
	}
	m.sampledLogger = m.logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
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
	m.workers.Go(m.sendKeepalives)

	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	attempted := make(chan struct{})
	m.workers.Go(func() { m.keepJoining(ctx, attempted) })
	select {
	case <-attempted:
		m.await(ctx, m.firstLinksTriedLocked)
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
		m.readClockLocked()
	}
	return m.clock
}

func (m *Mesh) readClockLocked() {
	m.clock = m.uptime()
	m.discountOwnDelayLocked(m.clock)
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

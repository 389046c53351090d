package engine

import (
	"iter"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/broker"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
	"github.com/grapevine-pubsub/grapevine/node/internal/tracking"
	"github.com/grapevine-pubsub/grapevine/node/internal/watch"
)

// Options are what an engine is given once.
type Options struct {
	// Logger and SampledLogger must never block. The second is for what clients can cause without end.
	Logger, SampledLogger *zap.Logger
	// DroppedLogLines may be called from any goroutine.
	DroppedLogLines func() uint64
	// TakeRefusedTokens counts those since its last call, which happen without the lock. It may be nil.
	TakeRefusedTokens func() uint64
	// EventLoops read the mesh's links, unless they are nil.
	EventLoops *eventloop.Group
}

// State is all that the lock guards. The exported fields are passive tables, which
// commands use directly.
type State struct {
	Keys        *keyspace.Store
	Broker      *broker.Broker
	Watches     *watch.Table
	History     *history.Store // nil if no channels are kept
	Counters    figures.Counters
	ScriptCache ScriptCacheSize
	// HistoryStreams counts the event streams of kept channels alone, and WebSockets those that have logged in.
	HistoryStreams, WebSockets int
	// OnGap, unless nil, is called when the mesh reports a gap.
	OnGap func()

	engine   *Engine
	options  Options
	settings Settings
	parser   *parserLimits
	identity identity
	budget   budget.Budget
	mesh     *gossip.Mesh
	disk     *persist.Manager // nil until the keys are loaded
	sharing  Sharing          // nil unless keys are shared
	// flushLeft means that a round of a loop will call sharing.Flush. No other hold does, or a link's reader could come to run a client's script.
	flushLeft bool
	outboxes  *outbox.Set
	tracking  *tracking.Table[*Client]
	trackers  int // this node's own clients that track keys; a leader's table has the remote ones too

	access
	presenceState
	clientTable
	holders shrinking.Map[string, *holder] // by sub
	parkedClients
	durability
	observation
	current        *Client // whose command is running, if anybody's
	batch          atomicBatch
	smallPublishes smallPublishDetector
	traffic        traffic
	recentEvents   []MeshEvent
	excess         int64 // over maxmemory, which is left to housekeeping
	load           loadSamples
	scratch        []byte
	stopping       bool
	finalSave      FinalSave
	backlog        bool // a loop has been put off in this hold
	script         scriptRun
	admitted       admission // of the holder of the lock
	abandoned      bool      // a script was stopped half done, so the keys serve nobody

	// For shared keys.
	earliestKeyTime int64
	closedRemotes   []*Client // that still watch or track keys
}

// clientTable is the open connections.
type clientTable struct {
	clients shrinking.Map[int64, *Client]
	closing shrinking.Map[*Client, int64] // those of them that run no more commands, with their parts of memory.freeing
	lastID  int64
	closed  [closeReasons]uint64
	memory  clientMemory
}

func (s *State) init(e *Engine, options Options, databases int) {
	s.engine, s.options, s.identity = e, options, newIdentity()
	s.Users = acl.NewUsers()
	s.outboxes = outbox.NewSet(s.killForBreach)
	s.traffic.meter = top.NewMeter()
	s.Broker = broker.New(broker.Options{OnChange: s.interestChanged, Budget: &s.budget, Account: s.outboxes.Account(), Keeps: s.Keeps})
	s.initPresence()
	s.Keys = keyspace.NewWithDatabases(databases, s.keyChanged)
	s.keyWaiters.queues = make([]shrinking.Map[string, *keyQueue], databases)
	s.Watches = watch.New(s.Keys)
	s.tracking = tracking.New(s.invalidate)
}

// Budget is the time left in this hold of the lock.
func (s *State) Budget() *budget.Budget { return &s.budget }

// OutputAccount counts the memory of all clients' output.
func (s *State) OutputAccount() *socket.Account { return s.outboxes.Account() }

// Logger returns the logger that drops no line for coming often.
func (s *State) Logger() *zap.Logger { return s.options.Logger }

// SampledLogger returns the logger for what clients can cause without end.
func (s *State) SampledLogger() *zap.Logger { return s.options.SampledLogger }

// Stopping reports whether the node has stopped taking commands.
func (s *State) Stopping() bool { return s.stopping }

// Peers is what commands may ask of the mesh. gossip.Mesh describes the methods.
type Peers interface {
	SubscribersLocked(kind gossip.Kind, name []byte) int
	TopicCountsLocked(kind gossip.Kind) iter.Seq2[string, int]
	TopicsLocked(kind gossip.Kind) iter.Seq[string]
	PatternsLocked() int
}

// Peers returns the subscriptions on other nodes.
func (s *State) Peers() Peers { return s.mesh }

// Disk is what commands may ask of persistence. persist.Manager describes the methods.
type Disk interface {
	SaveLocked() <-chan error
	BackgroundSaveLocked(persist.Timing) (string, error)
	RewriteLocked(persist.Timing) (string, error)
	StatusLocked() persist.Status
}

// Disk returns the node's persistence.
func (s *State) Disk() Disk { return s.disk }

// setTime fixes the clock by which keys expire, until it is set again.
func (s *State) setTime(now time.Time) { s.Keys.SetTime(max(now.UnixMilli(), s.earliestKeyTime)) }

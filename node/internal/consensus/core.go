package consensus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const defaultSnapshotAfter = 32 << 20

// Config describes one node.
type Config struct {
	// Name is the node's name, by which the others dial it.
	Name string
	// Voters names the first voters. It counts only until the cluster is founded.
	Voters []string
	// HasKeys says that the Machine holds keys from before, which may seed a new cluster. It counts only on a
	// named voter with no log: see [HasLog].
	HasKeys bool
	// Members, if set, names the nodes that are known to run, and must not block. No cluster is founded while one
	// of them has a log, and SetVoters refuses a new name that is not among them.
	Members func() []string
	// JoinWait is how long a node that knows no other Members waits for some before it founds a cluster alone.
	// Set it if the node was told to join others: they may have become voters, and this node lost its disk.
	JoinWait time.Duration
	// SnapshotAfter is how many bytes of entries cause a snapshot, or the size of the last snapshot if that is
	// more. Zero means 32 MiB.
	SnapshotAfter int64
	// Logger may be nil.
	Logger *zap.Logger
}

// tick is a time, or a span of it, in units of TickEvery.
type tick int64

// Core is one node's part in consensus. It implements [Log], and its other methods are for its [Host].
type Core struct {
	// Fixed at construction.
	config Config
	host   Host
	folder store.FS
	logger *zap.Logger

	// For any goroutine.
	inbox       inbox
	status      atomic.Pointer[Status]
	interrupted atomic.Bool // no snapshot is worth finishing any more

	// The rest belongs to whichever goroutine the Host lets call.
	now      tick
	failure  error
	changed  bool           // Status is out of date in more than its numbers
	identity store.Identity // zero until it is on disk
	raft     *raft.RawNode  // nil with no identity, and after a failure
	soft     raft.SoftState
	ballot   store.Ballot
	log      memoryLog
	rosters  rosters
	settled  uint64 // the last entry that Raft has handed over as committed and on this disk
	peers    map[uint64]*peer

	writer    writer
	feeder    feeder
	election  election
	leading   leadership
	snapshots snapshots
	survey    survey
	founding  founding
	complaint complaint
	leaving   bool
	departed  []func() // waiting for the hand-over
}

// NewCore reads what folder holds. Nothing else happens before Start.
func NewCore(config Config, folder store.FS, host Host) (*Core, error) {
	config.SnapshotAfter = cmp.Or(config.SnapshotAfter, defaultSnapshotAfter)
	var err error
	if config.Voters, err = checkNames(config.Voters); err != nil {
		return nil, err
	}
	c := &Core{
		config: config, host: host, folder: folder, logger: cmp.Or(config.Logger, zap.NewNop()),
		now: longAgo, peers: map[uint64]*peer{}, survey: newSurvey(host.Random()),
	}
	log, state, err := store.Open(folder, config.SnapshotAfter/4)
	if err != nil {
		return nil, err
	}
	c.writer.log = log
	if err := c.load(state); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	c.publish()
	return c, nil
}

func (c *Core) load(state store.State) error {
	if state.Identity.ID == 0 {
		if !c.named() {
			return nil
		}
		// Written here, so that a folder that cannot be used stops the node from starting.
		state.Identity = store.Identity{Name: c.config.Name, ID: c.newID()}
		var batch store.Batch
		batch.Become(state.Identity)
		if _, err := c.writer.log.Write(batch, store.Ballot{}); err != nil {
			return err
		}
	}
	if state.Identity.Name != c.config.Name {
		return fmt.Errorf("%s belongs to the voter %q, but this node is %q: start it with that --name, or with another --dir",
			c.folder, state.Identity.Name, c.config.Name)
	}
	return c.startRaft(state)
}

// Start gives the Core its Machine. It comes before any other call by the Host.
func (c *Core) Start(machine Machine) { c.feeder.machine = machine }

// Close closes the files. The Host calls it last, when no lane works any more.
func (c *Core) Close() error {
	if capture := c.snapshots.capture; capture != nil {
		capture.Release()
	}
	return c.writer.log.Close()
}

// named reports whether this node is one of the first voters.
func (c *Core) named() bool { return slices.Contains(c.config.Voters, c.config.Name) }

// newID draws a number that is neither 0 nor one of those that Raft reserves.
func (c *Core) newID() uint64 { return c.host.Random()>>2 + 1 }

// Tick lets TickEvery pass.
func (c *Core) Tick() {
	defer c.catch()
	c.now++
	c.changed = true
	if c.raft == nil {
		return
	}
	c.advance()
	c.askAround()
	if c.leads() {
		c.raft.Tick()
		c.advance()
	} else {
		c.tickElection()
	}
	if c.leads() {
		c.steerVoters()
	}
	c.trimLog()
	c.writer.markDue = true
}

// Turn does all that has become possible since the last one.
func (c *Core) Turn() {
	c.turnRaft()
	c.feed()
	c.flush()
	c.finishHandOver()
	if c.changed {
		c.publish()
	}
}

func (c *Core) turnRaft() {
	defer c.catch()
	c.advance()
	c.takeRequests()
	c.passLeadership()
	c.advance()
	c.adoptSnapshot()
}

// catch stops the voter when Raft panics, which is how it reports a broken invariant. The node's pub/sub goes on.
func (c *Core) catch() {
	if cause := recover(); cause != nil {
		c.logger.Error("Raft cannot go on", zap.Any("cause", cause), zap.Stack("stack"))
		c.fail(store.Damaged(c.folder, fmt.Errorf("%v", cause)))
	}
}

// fail stops the voter for good.
func (c *Core) fail(err error) {
	if c.failure != nil {
		return
	}
	c.failure = err
	c.stopRaft()
	c.logger.Error("this node has stopped voting on the shared keys", zap.Error(err))
	c.host.Failed(err)
}

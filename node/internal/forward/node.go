package forward

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// Transport is a Node's clock and network. Its methods are called under the lock, and neither block nor call the Node.
// It must also call [Node.Tick], and send [Node.Heartbeat] on every Wire.
type Transport interface {
	// Now is the time since any fixed moment.
	Now() time.Duration
	// Dial starts to connect to the named node, whose bytes go to stream. A failure is a call of stream.Closed.
	Dial(name string, stream *Stream) Wire
	// Members names the live nodes.
	Members() []string
	// Wake asks for a call of [Node.Work] soon.
	Wake()
}

// Node is one node's part in forwarding: an origin always, a keeper of records while it votes, and at times the leader.
type Node struct {
	// Fixed.
	config    Config
	limits    limits
	lock      Lock
	host      Host
	log       consensus.Log
	transport Transport

	// known is the best heartbeat that the origin has had, which a node with no log passes on.
	known atomic.Pointer[heartbeat]

	// Guarded by the lock.
	origin    origin
	finder    finder
	replica   replica
	leader    *leader   // nil unless it leads
	callers   []*Stream // that other nodes dialled
	unflushed []*Stream // with output
	due       bool      // Flush has work
	busy      bool      // this package is on the stack, so Flush must wait
	ranBatch  bool      // in this flush, which may run one whatever the budget
	stopped   bool
	// awake is the clock of every timeout. It hardly advances while the process is frozen or the lock is out of
	// reach, since the node could not have heard anybody then.
	awake      time.Duration
	lastTick   time.Duration // by Transport.Now
	quietUntil time.Duration // before which no fault of a stream is logged
}

// New returns a Node that calls nothing until it is called.
func New(config Config, lock Lock, host Host, log consensus.Log, transport Transport) *Node {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	n := &Node{config: config, limits: defaultLimits, lock: lock, host: host, log: log, transport: transport}
	n.origin.node, n.finder.node, n.replica.node = n, n, n
	n.replica.records = newRecords(&n.limits)
	first := new(heartbeat)
	for _, name := range config.Voters {
		first.voters = append(first.voters, consensus.Voter{Name: name})
	}
	n.known.Store(first)
	return n
}

// enter starts a hold of the lock that is this package's own, and leave ends it.
func (n *Node) enter() {
	n.lock.Lock()
	n.busy = true
}

func (n *Node) leave() {
	n.busy = false
	n.flush()
	n.lock.Unlock()
}

// Flush ends a hold of the lock: it runs the batches that wait, proposes the hold's effects and records as one
// entry, and hands out what is safe. The host calls it outside any command, last in each hold in which it may have
// called this package, or in one that follows several of those at once. With nothing to do it costs one comparison.
func (n *Node) Flush() {
	if n.Due() {
		n.flush()
	}
}

// Due reports whether Flush has anything to do.
func (n *Node) Due() bool { return n.due && !n.busy }

func (n *Node) flush() {
	n.busy, n.ranBatch = true, false
	for again := true; again; again = n.due {
		n.due = false
		n.origin.flush()
		n.flushStreams() // which hands the node's own batches to its leader
		if n.leader != nil {
			n.leader.flush()
		}
		n.replica.announceFates()
		n.flushStreams()
	}
	n.busy = false
}

// Work goes on with what an earlier hold left, or a Wire's backlog held up. It takes the lock itself.
func (n *Node) Work() {
	n.enter()
	n.leave()
}

// Tick lets time pass. It takes the lock itself.
func (n *Node) Tick() {
	n.enter()
	defer n.leave()
	if n.stopped {
		return
	}
	now, before := n.transport.Now(), n.awake
	n.awake += min(now-n.lastTick, 2*TickEvery)
	n.lastTick = now
	every := func(period time.Duration) bool { return n.awake/period != before/period }

	for _, s := range slices.Clone(n.callers) {
		s.checkSilence()
	}
	n.finder.tick(every(HeartbeatEvery))
	n.origin.tick()
	if every(time.Second) {
		n.replica.tick()
		if n.leader != nil {
			n.leader.announceProgress()
		}
	}
}

// Heartbeat returns a frame that says who leads and who votes. It needs no lock, so that a node which runs a long
// command is not taken for a dead one.
func (n *Node) Heartbeat() []byte {
	status := n.log.Status()
	if status.Cluster == 0 || status.Role == consensus.RoleFailed {
		known := *n.known.Load()
		known.leads = false
		return known.frame()
	}
	leads := status.Role == consensus.RoleLeader && status.Majority
	return heartbeat{term: status.Term, leads: leads, leader: status.Leader, voters: status.Voters}.frame()
}

// Stop closes every stream and ends every batch, present or future. It takes the lock itself.
func (n *Node) Stop() {
	n.enter()
	defer n.leave()
	n.stopped = true
	n.finder.closeAll()
	for _, s := range slices.Clone(n.callers) {
		s.close(nil)
	}
}

// GiveUp ends every wait in the next Flush: the batches as ClusterDown or Unknown, and the fates as Untraced.
func (n *Node) GiveUp() {
	o := &n.origin
	if o.first != nil && o.stream != nil {
		o.stream.close(nil)
	}
	for o.first != nil {
		o.giveUp(o.first)
	}
	n.replica.untrace()
	n.due = true
}

// Position counts the entries with effects that this node's keys hold and that are known to be committed. It
// means the same on every voter.
func (n *Node) Position() uint64 {
	if n.replica.void && n.leader == nil {
		return 0
	}
	return n.replica.committed()
}

// View describes the cluster.
func (n *Node) View() View {
	o := &n.origin
	view := o.counts
	view.Term, view.Voters, view.RecordBytes = o.offer.term, n.known.Load().voters, n.replica.records.bytes
	if o.stream != nil {
		view.Leader, view.Majority = o.stream.name, o.majority
	}
	if n.leader != nil {
		for _, s := range n.callers {
			if s.attachment != nil {
				view.Origins++
			}
		}
	}
	return view
}

// Package forward runs the key commands of every node on the leader, once each, and holds their answers until
// they are safe. Commands, answers and effects are bytes to it.
//
// Every node is an origin: each of its clients has a [Conn], which submits one [Batch] at a time. On the leader,
// that connection is a [Remote] with a [Session]. The leader's own clients take the same path, without a socket.
//
// A [Node] decides everything and has no goroutine, clock or socket of its own. A [Runner] gives it real ones.
// The host's lock guards it: the host calls Node, Conn and Remote with the lock held, and is called with it
// held, except where a comment says otherwise. Those calls only take note. Sessions run, and clients hear, in
// [Node.Flush] or in a hold of this package's own, so never in the middle of the host's work.
package forward

import (
	"io"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// MaxBatch is the most bytes in a batch, and in an answer. A larger one ends as [Unknown].
const MaxBatch = 1 << 30

// Config describes one node.
type Config struct {
	// Name is the node's name, by which the others dial it.
	Name string
	// Boot tells this process from every other, past or present. A Runner draws one if it is zero.
	Boot uint64
	// Voters names the first voters, which are the first to be asked who leads.
	Voters []string
	// Timeout is how long a batch waits while no leader with a majority is heard from. Zero means 5 s.
	Timeout time.Duration
	// Logger must never block. It may be nil.
	Logger *zap.Logger
}

// Lock is the host's lock.
type Lock interface {
	sync.Locker
	// Spent reports whether this hold has lasted long enough, so that further work should take another.
	Spent() bool
}

// Host is the keys of a node, and its clients as a whole.
type Host interface {
	// Open makes the leader's side of a connection, before the first batch that it runs in an epoch.
	Open(*Remote) Session
	// Lead says that the keys hold the whole log, and that the host may now change them, with [Node.Write].
	Lead()
	// Follow ends Lead. Every Session has been closed. From now on only Apply and Restore change the keys.
	Follow()
	// Apply repeats what another leader gave to Write for one entry. The bytes may be kept and must not be
	// changed. An error stops the voter.
	Apply(effects []byte) error
	// Snapshot captures the keys as they are, or returns nil if it cannot now. The Capture is used without the lock.
	Snapshot() consensus.Capture
	// Restore replaces the keys with what a Capture wrote, or with none if the reader is nil. It is called
	// WITHOUT the lock, and never between Lead and Follow.
	Restore(snapshot io.Reader) error
	// Lost says that an epoch has ended: the leader has dropped the Sessions of this node's connections, with
	// what they watched and tracked. Clients that track keys need a flush. Batches in flight are sent again.
	Lost()
}

// An Epoch is one unbroken attachment of an origin to a leader. It is never zero, and rises with each new one.
//
// WATCH holds only within one. So keep the Epoch of the Result of a connection's first WATCH, send it in
// Batch.State, and have the leader fail the EXEC if Request.Epoch is another.
type Epoch uint64

// Batch is commands of one connection that the leader runs in one hold of its lock.
type Batch struct {
	// State is what the leader must know of the connection, such as its database and protocol. Any batch may be
	// the first that a leader sees.
	State    []byte
	Commands []byte
	// ReadOnly promises that running it twice does no harm. It needs no record, and never ends as Unknown for
	// lack of a leader.
	ReadOnly bool
	// Blocking marks a command that may wait for keys, which Conn.Interrupt withdraws.
	Blocking bool
	// Publishes means that its answer may hold messages, and so is needed even if it comes too late for the client.
	Publishes bool
	// Abandoned, unless nil, is asked before the batch is sent again. If it reports true, the batch is withdrawn.
	Abandoned func() bool
}

// Outcome is how a batch ended.
type Outcome uint8

// The outcomes.
const (
	// Answered means that it ran once, and that all it wrote or saw is committed.
	Answered Outcome = iota
	// Interrupted means that the batch was withdrawn, and had no effect.
	Interrupted
	// ClusterDown means that no leader was found in time, and that it had no effect and never will.
	ClusterDown
	// Unknown means that it may have had its effect, or may yet. The connection must be closed.
	Unknown
)

// Result is the end of a batch. All but Outcome and Traced is set only if that is Answered.
type Result struct {
	Outcome Outcome
	// Traced means that an Unknown batch which Publishes has not ended. It is withdrawn, and the next leader is
	// asked whether it ran. Done is then called again.
	Traced bool
	// Answer is what was given to Remote.Answer. It is only lent.
	Answer []byte
	// Epoch is the one in which the batch ran.
	Epoch Epoch
	// Replayed means that this epoch has ended, and that the answer comes from a record. No leader tracks what
	// the batch read, so a client that tracks keys needs a flush after the answer.
	Replayed bool
}

// Client is the origin's side of a connection. Its methods may call the Conn.
type Client interface {
	// Done is called once for each batch that is not Traced, also after Conn.Close, so that its messages can still
	// be published.
	Done(Result)
	// Notice is given what the Session passed to Remote.Notify, in order with the answers. The bytes are only lent.
	Notice(notice []byte)
}

// Request is a batch as the leader gets it. Its bytes are only lent, unless the batch blocks.
type Request struct {
	State, Commands []byte
	Epoch           Epoch
	// Waited is how long ago a blocking batch was submitted. It counts against the command's timeout.
	Waited time.Duration
}

// Session is the leader's side of a connection.
type Session interface {
	// Run runs a batch, or as much of it as suits one hold, and calls Remote.Answer. The answer must itself say
	// how many commands it covers. Run may instead return without an answer, if the batch has had no effect: it
	// is then blocked, and Answer follows in a later hold, the same one as all its effects.
	Run(Request)
	// Unblock withdraws the blocked batch, which must not be answered.
	Unblock()
	// Close drops all that the connection holds, a blocked batch too. Later calls of its Remote do nothing.
	Close()
}

// Fate is what became of writes.
type Fate uint8

// The fates.
const (
	Committed Fate = iota
	Dropped        // they never took effect
	Untraced       // this node can no longer find out
)

// View is the cluster as an origin sees it, whether or not it votes.
type View struct {
	// Leader is the name of the leader to which the node is attached, or empty.
	Leader string
	Term   uint64
	// Majority reports that this leader has lately heard from a majority.
	Majority bool
	// Voters is what the leader, or else another node, last reported. It must not be changed.
	Voters []consensus.Voter

	// InFlight counts this node's batches that have no outcome, and Traced those that wait for a second.
	InFlight, Traced int
	// Resent, ClusterDown and Unknown count its batches since the start.
	Resent, ClusterDown, Unknown uint64
	// Origins counts the nodes that are attached to this one, itself included, while it leads.
	Origins int
	// RecordBytes is the size of the answers that this voter keeps for batches that may be sent again.
	RecordBytes int
}

package forward

import (
	"context"
	"net"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// Node is one node's part in forwarding: an origin always, a keeper of records while it votes, and at times the leader.
type Node struct{}

// Machine returns what consensus must be started with. Its methods take the lock themselves.
func (n *Node) Machine() consensus.Machine { return nil }

// Flush ends a hold of the lock: it runs the batches that wait, proposes the hold's effects and records as one
// entry, and hands out what is safe. The host calls it last in every hold in which it may have called this
// package, outside any command. With nothing to do it costs one comparison.
func (n *Node) Flush() {}

// Connect returns a connection for a client. It costs the leader nothing until its first batch.
func (n *Node) Connect(client Client) *Conn { return nil }

// Leading reports whether the node is between Host.Lead and Host.Follow.
func (n *Node) Leading() bool { return false }

// Write copies effects to the end of this hold's entry. It does nothing unless the node leads.
func (n *Node) Write(effects []byte) {}

// Written is the size of the effects in this hold's entry. Zero means that the next Write starts an entry.
func (n *Node) Written() int { return 0 }

// Congested reports that the log is far behind, so that writes which can wait, such as expiry, should.
func (n *Node) Congested() bool { return false }

// AfterCommit calls done once, in a Flush, when the fate of all that the keys now hold is known, also if the
// node has been deposed by then. Calls keep their order. It is for keyspace events, and for saving the keys.
func (n *Node) AfterCommit(done func(Fate)) {}

// View describes the cluster.
func (n *Node) View() View { return View{} }

// Conn is a client's connection to whichever node leads.
type Conn struct{}

// Submit copies a batch and sends it. The one before must have ended.
func (c *Conn) Submit(batch Batch) {}

// Interrupt withdraws the blocking batch in flight, if there is one. It ends as Interrupted unless it was served first.
func (c *Conn) Interrupt() {}

// Close interrupts a blocking batch, lets any other run to its end, and then has the leader close the Session.
func (c *Conn) Close() {}

// Remote is the leader's handle on a connection.
type Remote struct{}

// Origin is the name of the connection's node.
func (r *Remote) Origin() string { return "" }

// Answer ends the batch with a copy of these parts, joined. All its effects must have been written.
func (r *Remote) Answer(parts ...[]byte) {}

// Rewrite gives the commands that a later leader must run in place of a batch that is about to block, such as an
// XREAD with its $ resolved. It is called within Run.
func (r *Remote) Rewrite(commands []byte) {}

// Notify sends a copy of notice to the Client, once the writes so far are committed.
func (r *Remote) Notify(notice []byte) {}

// Network reaches the other nodes, and is called without the lock. What they dial is given to [Runner.Serve].
type Network interface {
	// Dial opens an authenticated stream to the Runner of the named node.
	Dial(ctx context.Context, name string) (net.Conn, error)
	// Members names the live nodes. They are asked who votes when no known voter leads.
	Members() []string
}

// Runner runs a Node with real goroutines and connections. Its own methods are called without the lock.
type Runner struct{ *Node }

// NewRunner returns a Runner that calls nothing until Start, or until its Machine is called.
func NewRunner(config Config, lock Lock, host Host, log consensus.Log, network Network) *Runner {
	return &Runner{&Node{}}
}

// Start begins to look for the leader.
func (r *Runner) Start() {}

// Serve reads a stream that another Runner dialled until it ends, and closes it.
func (r *Runner) Serve(conn net.Conn) {}

// Close ends the batches in flight, as ClusterDown or Unknown, and stops every goroutine.
func (r *Runner) Close() {}

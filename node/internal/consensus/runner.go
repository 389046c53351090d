package consensus

import (
	"context"
	"errors"
	"net"

	"go.uber.org/zap"
)

// ErrNotLeader is the answer to a request that only the leader can serve.
var ErrNotLeader = errors.New("this node is not the leader")

// Config describes one node.
type Config struct {
	// Name is the node's name, by which the others dial it.
	Name string
	// Voters names the first voters. It counts only until the cluster is founded.
	Voters []string
	// HasKeys says that the Machine holds keys from before, which may seed a new cluster. It counts only on a
	// named voter with no log: see [HasLog].
	HasKeys bool
	// SnapshotAfter is how many bytes of entries cause a snapshot, or the size of the last snapshot if that is
	// more. Zero means 32 MiB.
	SnapshotAfter int64
	// Logger may be nil.
	Logger *zap.Logger
}

// Network reaches the other nodes. What they dial is given to [Runner.Serve].
type Network interface {
	// Dial opens an authenticated stream to the Runner of the named node.
	Dial(ctx context.Context, name string) (net.Conn, error)
}

// Runner runs a Core with real goroutines, files and connections. It implements [Log].
type Runner struct{ Log }

var errUnbuilt = errors.New("shared keys are not available in this build")

// Open reads the log in dir, a folder for this package alone, and locks it. The folder is made at once on a named
// voter, and on another node when it becomes a voter. With an empty dir, a node can never vote.
func Open(config Config, dir string, network Network) (*Runner, error) { return nil, errUnbuilt }

// HasLog reports whether dir holds a voter's log. If so, the host need not load keys from before.
func HasLog(dir string) bool { return false }

// Start begins to take part in the cluster and to call machine.
func (r *Runner) Start(machine Machine) {}

// Serve reads a stream that another Runner dialled until it ends, and closes it.
func (r *Runner) Serve(conn net.Conn) {}

// SetVoters makes names the voters, one change at a time, each new voter catching up before it votes. It returns
// once the wish is committed: this leader or a later one then carries it out, as Status shows. Only the leader
// takes it, and any other node returns ErrNotLeader.
func (r *Runner) SetVoters(ctx context.Context, names []string) error { return errUnbuilt }

// HandOver prepares to stop: the node seeks no more elections, and if it leads, it passes leadership on. It
// returns when another node leads, at once if none can, or when ctx ends.
func (r *Runner) HandOver(ctx context.Context) error { return errUnbuilt }

// Failed yields the error that stopped the voter, such as a full disk. The node still works as a gateway.
func (r *Runner) Failed() <-chan error { return nil }

// Close stops every goroutine and unlocks the folder. It waits for a call of the Machine that is under way.
func (r *Runner) Close() error { return nil }

// Recovery describes what Recover did.
type Recovery struct {
	Name        string   // the voter, now the only one
	Former      []string // the voters before
	Term, Index uint64   // the last entry that it holds
}

// Inspect reads the log of a stopped voter and changes nothing. Of several survivors, recover the one with the
// highest Term, and then Index.
func Inspect(dir string) (Recovery, error) { return Recovery{}, errUnbuilt }

// Recover makes the stopped voter in dir the only voter of a new cluster with all the entries that it holds. It
// is for a majority that is lost for good. Once started, it takes the former voters back as they return empty.
func Recover(dir string) (Recovery, error) { return Recovery{}, errUnbuilt }

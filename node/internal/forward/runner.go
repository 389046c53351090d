package forward

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// Network reaches the other nodes, and is called without the lock. What they dial is given to [Runner.Serve].
type Network interface {
	// Dial opens an authenticated stream to the Runner of the named node.
	Dial(ctx context.Context, name string) (net.Conn, error)
	// Members names the live nodes. They are asked who votes when no known voter leads.
	Members() []string
}

// Runner runs a Node with real goroutines and connections. Its own methods are called without the lock.
type Runner struct {
	*Node
	network Network
	began   time.Time
	ctx     context.Context
	cancel  context.CancelFunc
	wake    chan struct{}
	members atomic.Pointer[[]string]

	mu      sync.Mutex // orders additions to workers before the wait for them
	workers sync.WaitGroup
}

// NewRunner returns a Runner that calls nothing until Start, or until its Machine is called.
func NewRunner(config Config, lock Lock, host Host, log consensus.Log, network Network) *Runner {
	for config.Boot == 0 {
		config.Boot = rand.Uint64()
	}
	r := &Runner{network: network, began: time.Now(), wake: make(chan struct{}, 1)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.members.Store(new([]string))
	r.Node = New(config, lock, host, log, (*runnerTransport)(r))
	return r
}

// Start begins to look for the leader.
func (r *Runner) Start() {
	r.spawn(r.keepTime)
	r.spawn(r.listMembers)
}

// admit counts one more worker, unless the Runner has closed.
func (r *Runner) admit() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.workers.Add(1)
	return true
}

func (r *Runner) spawn(work func()) {
	if r.admit() {
		go func() {
			defer r.workers.Done()
			work()
		}()
	}
}

func (r *Runner) keepTime() {
	ticker := time.NewTicker(TickEvery)
	defer ticker.Stop()
	for r.Tick(); ; {
		select {
		case <-ticker.C:
			r.Tick()
		case <-r.wake:
			r.Work()
		case <-r.ctx.Done():
			return
		}
	}
}

// listMembers keeps a copy for the Node, which must not ask the Network under the lock.
func (r *Runner) listMembers() {
	ticker := time.NewTicker(HeartbeatEvery)
	defer ticker.Stop()
	for {
		members := slices.Sorted(slices.Values(r.network.Members()))
		r.members.Store(&members)
		select {
		case <-ticker.C:
		case <-r.ctx.Done():
			return
		}
	}
}

// Serve reads a stream that another Runner dialled until it ends, and closes it.
func (r *Runner) Serve(conn net.Conn) {
	if !r.admit() {
		conn.Close()
		return
	}
	defer r.workers.Done()
	w := r.newWire()
	w.run(conn, func() *Stream { return r.Accept(w) })
}

// Close ends the batches in flight, as ClusterDown or Unknown, and stops every goroutine.
func (r *Runner) Close() {
	r.Stop()
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.workers.Wait()
}

// runnerTransport is a Runner as its Node sees it.
type runnerTransport Runner

func (t *runnerTransport) Now() time.Duration { return time.Since(t.began) }

func (t *runnerTransport) Members() []string { return *t.members.Load() }

func (t *runnerTransport) Wake() { signal(t.wake) }

func (t *runnerTransport) Dial(name string, stream *Stream) Wire {
	r := (*Runner)(t)
	w := r.newWire()
	r.spawn(func() {
		if conn, err := r.network.Dial(w.ctx, name); err != nil {
			stream.Closed()
		} else {
			w.run(conn, func() *Stream { return stream })
		}
	})
	return w
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

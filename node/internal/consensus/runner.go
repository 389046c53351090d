package consensus

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// Network reaches the other nodes. What they dial is given to [Runner.Serve].
type Network interface {
	// Dial opens an authenticated stream to the Runner of the named node.
	Dial(ctx context.Context, name string) (net.Conn, error)
}

var errClosed = errors.New("the node is not running")

// Runner runs a Core with real goroutines, files and connections. It implements [Log].
type Runner struct {
	Log

	// Fixed at construction.
	core    *Core
	folder  *store.Folder
	network Network
	opened  time.Time
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	group   sync.WaitGroup
	wake    chan struct{}
	failed  chan error
	lanes   [Lanes]lane
	close   func() error

	// mutex lets one goroutine at a time drive the Core: whichever has news for it, which saves a wake-up.
	// Nothing that holds it waits for the disk, the network or the Machine.
	mutex    sync.Mutex
	running  bool
	links    map[route]*link
	accepted map[route]net.Conn
}

// Open reads the log in dir, a folder for this package alone, and locks it. The folder is made at once on a named
// voter, and on another node when it becomes a voter. With an empty dir, a node can never vote.
func Open(config Config, dir string, network Network) (*Runner, error) {
	r := &Runner{
		folder: store.NewFolder(dir), network: network, wake: make(chan struct{}, 1), failed: make(chan error, 1),
		opened: time.Now(), links: map[route]*link{}, accepted: map[route]net.Conn{},
	}
	var err error
	if r.core, err = NewCore(config, r.folder, runnerHost{r}); err != nil {
		return nil, errors.Join(err, r.folder.Release())
	}
	r.Log, r.close = r.core, sync.OnceValue(r.stop)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for i := range r.lanes {
		r.lanes[i].ready = make(chan struct{}, 1)
	}
	return r, nil
}

// Start begins to take part in the cluster and to call machine.
func (r *Runner) Start(machine Machine) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.ctx.Err() != nil {
		return
	}
	r.core.Start(machine)
	r.running = true
	for i := range r.lanes {
		r.group.Go(func() { r.work(&r.lanes[i]) })
	}
	r.group.Go(r.keepTime)
}

func (r *Runner) keepTime() {
	ticker := time.NewTicker(TickEvery)
	defer ticker.Stop()
	for r.drive(r.core.Tick) {
		for ticked := false; !ticked; {
			select {
			case <-r.wake:
				r.drive(func() {})
			case <-ticker.C:
				ticked = true
			case <-r.ctx.Done():
				return
			}
		}
	}
}

// drive gives the Core news and a turn, and reports false if it is not running.
func (r *Runner) drive(news func()) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running {
		news()
		r.core.Turn()
	}
	return r.running
}

// await drives the Core with a request, and waits for its answer.
func (r *Runner) await(ctx context.Context, request func(done func(error))) error {
	answer := make(chan error, 1)
	if !r.drive(func() { request(func(err error) { answer <- err }) }) {
		return errClosed
	}
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-r.ctx.Done():
		return errClosed
	}
}

// SetVoters makes names the voters, one change at a time, each new voter catching up before it votes. It returns
// once the wish is committed: this leader or a later one then carries it out, as Status shows. Only the leader
// takes it, and any other node returns ErrNotLeader.
func (r *Runner) SetVoters(ctx context.Context, names []string) error {
	return r.await(ctx, func(done func(error)) { r.core.SetVoters(names, done) })
}

// HandOver prepares to stop: the node seeks no more elections, and if it leads, it passes leadership on. It
// returns when another node leads, at once if none can, or when ctx ends.
func (r *Runner) HandOver(ctx context.Context) error {
	return r.await(ctx, func(done func(error)) { r.core.HandOver(func() { done(nil) }) })
}

// Failed yields the error that stopped the voter, such as a full disk. The node still works as a gateway.
func (r *Runner) Failed() <-chan error { return r.failed }

// Close stops every goroutine and unlocks the folder. It waits for a call of the Machine that is under way.
func (r *Runner) Close() error { return r.close() }

func (r *Runner) stop() error {
	r.mutex.Lock()
	r.running = false
	r.cancel()
	r.mutex.Unlock()
	r.core.interrupted.Store(true)
	for i := range r.lanes {
		close(r.lanes[i].ready) // no job can be added now
	}
	r.group.Wait()
	return errors.Join(r.core.Close(), r.folder.Release())
}

// runnerHost is a Runner as its Core sees it. But for Wake, it is called with the mutex held.
type runnerHost struct{ *Runner }

func (h runnerHost) Wake()              { signal(h.wake) }
func (h runnerHost) Now() time.Duration { return time.Since(h.opened) }
func (h runnerHost) Random() uint64     { return rand.Uint64() }
func (h runnerHost) Failed(err error)   { h.failed <- err }

func (h runnerHost) Run(lane Lane, work, done func()) { h.lanes[lane].add(job{work, done}) }

func (h runnerHost) Stream(to string, offer Message, body func(io.Writer) error, done func(error)) {
	h.group.Go(func() {
		err := h.stream(to, offer, body)
		h.drive(func() { done(err) })
	})
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

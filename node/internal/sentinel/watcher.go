package sentinel

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

const (
	// checkInterval is how often a Watcher looks at what gives no signal: the leader, and its own waits.
	checkInterval = 50 * time.Millisecond
	// successorWait bounds how long a stopping master waits to learn who follows it.
	successorWait = 500 * time.Millisecond
	// moveTime is how long it then goes on serving, so that its peers and their clients hear of that first.
	moveTime = 250 * time.Millisecond
	// Between two refreshes, three nodes pause for no time to speak of, and a hundred for maxPause.
	pausePerPair = 20 * time.Microsecond
	maxPause     = 200 * time.Millisecond
)

// Mesh is what a Watcher needs of a *gossip.Mesh.
type Mesh interface {
	sync.Locker
	MembersLocked() []gossip.Member
	MembersChangeLocked() <-chan struct{}
	SetFactLocked(name, value string) error
}

// WatcherOptions is what a Watcher needs.
type WatcherOptions struct {
	Mesh Mesh
	// Leader is nil unless keys are shared. It is called under the mesh's lock, and names the leader if
	// that has a majority.
	Leader func() string
	Self   Announcement
	// TLS means that the clients who ask this node use it.
	TLS     bool
	Service string
	Logger  *zap.Logger
}

// Watcher follows which node is the master.
type Watcher struct {
	options WatcherOptions
	latest  atomic.Pointer[view]
	stop    context.CancelFunc // nil before Start
	running sync.WaitGroup

	// Taken before the mesh's lock.
	mu        sync.Mutex
	profile   profile
	seniority seniority
	chooser   chooser
	leader    string
	boot      string
	members   int
	successor bool // another node could take over
}

// NewWatcher announces a node that does not serve yet. Until Start it names no master.
func NewWatcher(options WatcherOptions) (*Watcher, error) {
	w := &Watcher{options: options, profile: profile{Announcement: options.Self}, chooser: chooser{shared: options.Leader != nil}}
	w.latest.Store(newView(topology{starting: true}, nil))
	options.Mesh.Lock()
	defer options.Mesh.Unlock()
	return w, options.Mesh.SetFactLocked(profileFact, w.profile.String())
}

// Start follows once the mesh has started and the node is about to serve clients.
func (w *Watcher) Start() {
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	changed := w.refresh()
	w.running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-changed:
				changed = w.refresh()
				w.pause(ctx)
			case <-w.nextCheck():
				if w.isStale() {
					changed = w.refresh()
				}
			}
		}
	})
}

// pause lets the changes of a large mesh gather. A refresh reads every member, and each of their links brings a change.
func (w *Watcher) pause(ctx context.Context) {
	w.mu.Lock()
	members := time.Duration(w.members)
	w.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(min(members*members*pausePerPair, maxPause)):
	}
}

// Leave is the first step of a stop: it gives up the role. It reports whether clients may have been sent to
// this node, in which case it should serve until AwaitSuccessor has returned.
func (w *Watcher) Leave() (named bool) {
	w.mu.Lock()
	before := w.latest.Load()
	named = before.master.boot == w.boot && (w.profile.SentinelPort != 0 || len(before.sentinels) > 0)
	w.profile.Leaving = true
	w.mu.Unlock()
	w.refresh()
	return named
}

// AwaitSuccessor waits, for under a second, until another node is named and clients have had time to move.
func (w *Watcher) AwaitSuccessor() {
	w.mu.Lock()
	boot, successor := w.boot, w.successor
	w.mu.Unlock()
	if !successor {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), successorWait)
	defer cancel()
	if w.await(ctx, func(v *view) bool { return v.master.boot != boot }).master.boot != boot {
		time.Sleep(moveTime)
	}
}

// Close ends the Watcher's goroutine. Its last view stays.
func (w *Watcher) Close() {
	if w.stop != nil {
		w.stop()
		w.running.Wait()
	}
}

// await returns the first view that is wanted, or the latest when ctx ends.
func (w *Watcher) await(ctx context.Context, wanted func(*view) bool) *view {
	for {
		v := w.latest.Load()
		if wanted(v) || ctx.Err() != nil {
			return v
		}
		select {
		case <-v.replaced:
		case <-ctx.Done():
		}
	}
}

func (w *Watcher) nextCheck() <-chan time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.chooser.shared || w.chooser.provisional {
		return time.After(checkInterval)
	}
	return nil
}

func (w *Watcher) isStale() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.options.Mesh.Lock()
	defer w.options.Mesh.Unlock()
	return w.chooser.provisional || w.leaderLocked() != w.leader
}

func (w *Watcher) leaderLocked() string {
	if w.options.Leader == nil {
		return ""
	}
	return w.options.Leader()
}

// refresh brings this node's facts and the view up to date, and returns the signal of the next change.
func (w *Watcher) refresh() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	mesh, now := w.options.Mesh, time.Now()
	mesh.Lock()
	all, changed := mesh.MembersLocked(), mesh.MembersChangeLocked()
	w.leader = w.leaderLocked()
	mesh.Unlock()

	members := liveMembers(all, w.options.TLS)
	self := &members[0]
	w.members = len(members)
	if w.profile.Rank == 0 {
		w.boot, w.profile.ReadyAfter, self.age = self.boot, all[0].Uptime, 0
	}
	w.profile.Rank = w.seniority.update(now, self.age, members)
	self.Rank, self.Leaving, self.leader = w.profile.Rank, w.profile.Leaving, w.leader
	w.successor = slices.ContainsFunc(members[1:], member.eligible)
	w.announce(profileFact, w.profile.String())
	w.announce(leaderFact, w.leader)
	w.publish(w.chooser.choose(now, members, w.leader))
	return changed
}

func (w *Watcher) announce(fact, value string) {
	w.options.Mesh.Lock()
	defer w.options.Mesh.Unlock()
	if err := w.options.Mesh.SetFactLocked(fact, value); err != nil {
		w.options.Logger.Error("cannot tell the peers what Sentinel clients need", zap.Error(err))
	}
}

func (w *Watcher) publish(t topology) {
	old := w.latest.Load()
	if old.equal(&t) {
		return
	}
	if t.master != old.master && w.profile.SentinelPort != 0 {
		w.options.Logger.Info("Sentinel clients are sent to a new master", zap.String("master", t.master.address()))
	}
	old.next = newView(t, eventsBetween(w.options.Service, &old.topology, &t))
	w.latest.Store(old.next)
	close(old.replaced)
}

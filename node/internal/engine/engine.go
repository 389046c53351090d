// Package engine owns a node's one lock and all that it guards.
//
// There are two views. Any goroutine may use an Engine. A State is reached only
// through Engine.Acquire, and has no way to take the lock or release it, so code
// that is given one runs under the lock and must not block.
package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
)

// stuckAfter is how long the lock may be out of reach before the node counts as
// unhealthy. It is far above what any command should take.
const stuckAfter = 30 * time.Second

// Engine is the lock. It is also the lock of persistence and, by way of MeshLock,
// of the mesh and history.
type Engine struct {
	// yielded is passed, before mu, by those who have used up a budget, so that only one of them at a time competes for mu.
	yielded sync.Mutex
	// heavy and onTrial are for clients whose holds were long, or are likely to be.
	heavy, onTrial slowQueue

	mu      sync.Mutex
	state   State
	scripts scriptQueue     // guarded by mu
	top     *top.Collector  // fixed by Attach
	kicks   *gossip.Service // likewise

	messagesAwaitDisk atomic.Bool // as of the last turn that asked for FlushLog

	stopScriptsAt atomic.Pointer[time.Time] // nil until a shutdown
	shutdownAsked chan struct{}

	waitingSince atomic.Pointer[time.Time] // while housekeeping waits for the lock
	backlogDue   chan struct{}             // wakes runBacklog
	helpers      sync.WaitGroup            // goroutines that watch channels for parked clients, and those of top, presence and kicks
}

// New returns an engine without a mesh. Attach must follow before the lock is first released.
func New(options Options, settings Settings) *Engine {
	e := &Engine{backlogDue: make(chan struct{}, 1), shutdownAsked: make(chan struct{}, 1)}
	e.scripts.changed.L, e.scripts.waiting = &e.mu, map[uint32]int{}
	e.state.init(e, options, settings.Databases)
	e.state.applySettings(settings)
	return e
}

// Attach gives the engine its mesh, and its history store unless that is nil.
func (e *Engine) Attach(mesh *gossip.Mesh, store *history.Store) {
	e.state.mesh, e.state.History = mesh, store
	e.serveTop(mesh)
	e.serveKicks(mesh)
	mesh.WatchPresence(e.state.peerPresenceChanged)
}

// Acquire takes the lock, once no script is half done. The result may be used until Release.
func (e *Engine) Acquire() *State { return e.acquire(afterScript, false) }

// AcquireAfterOthers is AcquireOrBusy for a caller whose last hold was long.
func (e *Engine) AcquireAfterOthers() *State { return e.acquireThrough(&e.heavy, true) }

// AcquireOnTrial is AcquireOrBusy for a caller whose next hold is likely to be long. It does not queue with those of AcquireAfterOthers.
func (e *Engine) AcquireOnTrial() *State { return e.acquireThrough(&e.onTrial, false) }

func (e *Engine) acquire(a admission, afterOthers bool) *State {
	e.lock(afterOthers)
	return e.admit(a, nil)
}

func (e *Engine) lock(afterOthers bool) {
	if afterOthers {
		e.yielded.Lock()
		e.mu.Lock()
		e.yielded.Unlock()
	} else {
		e.mu.Lock()
	}
}

// Release ends a hold of the lock. Each step costs what changed in this hold, not
// what is waiting, and sockets are written only once the lock is free.
func (e *Engine) Release() { e.ReleaseInTurn(nil) }

// ReleaseInTurn is Release that leaves the writes to the turn of an event loop, unless that is nil.
func (e *Engine) ReleaseInTurn(turn *eventloop.Turn) {
	s := &e.state
	switch {
	case s.sharing == nil || s.flushLeft:
	case turn != nil && s.sharing.Due():
		turn.Log, s.flushLeft = roundSharing{e}, true
	default:
		s.sharing.Flush()
	}
	s.Broker.FlushPending()
	s.wakeWaiters()
	s.flushMonitors()
	s.enforceClientMemory()
	clients := s.outboxes.Commit(outbox.Gate{Interest: s.mesh.ConfirmedLocked(), Saved: int64(s.repliesUpTo())})
	if s.History != nil {
		s.History.Evict()
	}
	e.reportBacklog()
	links, long := s.mesh.TakeOutputLocked(), s.budget.Exhausted()
	s.noteHold()
	e.mu.Unlock()

	switch {
	case turn != nil:
		if links.LeaveTo(turn); clients != nil {
			turn.Clients = clients
		}
	case clients != nil:
		links.Flush(clients)
	default:
		links.Flush(nil)
	}
	if long && turn == nil {
		// A waiter that the lock has woken needs a core too, and the runtime would
		// leave this one to a goroutine that does not block for up to 20 ms.
		runtime.Gosched()
	}
}

// YieldIfSpent is for the loops of a goroutine that holds the lock. It counts one
// step, and if the budget is spent it releases the lock and takes it again.
func (e *Engine) YieldIfSpent() {
	if e.Spent() {
		admitted := e.state.admitted
		e.Release()
		e.acquire(admitted, true)
	}
}

// Do runs a function under the lock.
func (e *Engine) Do(f func(*State)) {
	s := e.Acquire()
	defer e.Release()
	f(s)
}

// Lock is Acquire for the packages that take a sync.Locker.
func (e *Engine) Lock() { e.Acquire() }

// Unlock is Release.
func (e *Engine) Unlock() { e.Release() }

// Charge implements budget.Meter for the holder of the lock.
func (e *Engine) Charge(work int) { e.state.budget.Charge(work) }

// Spent implements budget.Meter for the holder of the lock.
func (e *Engine) Spent() bool { return e.state.budget.Spent() }

// Stuck reports whether the lock has been out of reach for so long that the process should be restarted.
func (e *Engine) Stuck() bool {
	since := e.waitingSince.Load()
	return since != nil && time.Since(*since) > stuckAfter
}

package gossip

import (
	"math/rand/v2"
	"time"
)

// simLock is a host's Lock whose time budget runs out after a random number of steps,
// so that the checks see every loop stop at every place. It is a channel, since a
// bubble's clock stands still while a goroutine waits for a mutex.
type simLock struct {
	node *simNode
	held chan struct{}

	// Guarded by held.
	random     *rand.Rand
	holdTime   time.Duration // that each hold takes
	stepsLeft  int
	extraSteps int // steps that this hold has asked for after it was told to stop
}

// maxExtraSteps allows each loop that runs in one hold, on each link, its first step.
const maxExtraSteps = 40

func newSimLock(n *simNode, seed uint64) *simLock {
	return &simLock{node: n, held: make(chan struct{}, 1), random: rand.New(rand.NewPCG(seed, 1))}
}

func (l *simLock) Lock() {
	l.held <- struct{}{}
	time.Sleep(l.holdTime)
	l.stepsLeft, l.extraSteps = l.random.IntN(1<<l.random.IntN(9)), 0
}

func (l *simLock) Unlock() {
	n := l.node
	n.Settle()
	n.mesh.history.Evict()
	output := n.mesh.TakeOutputLocked()
	if l.extraSteps > maxExtraSteps {
		n.cluster.mu.Lock()
		n.cluster.violateLocked("long hold: %v took %d steps past its budget", n, l.extraSteps)
		n.cluster.mu.Unlock()
	}
	<-l.held
	output.Flush(nil)
}

func (l *simLock) Charge(int) {}

func (l *simLock) Spent() bool {
	if l.stepsLeft > 0 {
		l.stepsLeft--
		return false
	}
	l.extraSteps++
	return true
}

// work is a step that takes time, and so uses up the budget.
func (l *simLock) work(d time.Duration) {
	time.Sleep(d)
	l.stepsLeft = 0
}

// beBusy holds the node's lock for a time, as a long command does.
func (n *simNode) beBusy(d time.Duration) {
	n.mesh.Lock()
	defer n.mesh.Unlock()
	n.lock.work(d)
	n.busyUntil = n.mesh.uptime()
}

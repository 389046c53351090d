package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
)

// maxShare bounds the time after a script in which a slow queue hands its place on, and so keeps later arrivals waiting.
const maxShare = 20 * time.Millisecond

// admission is when a caller may have the lock that a paused script has released.
type admission uint8

const (
	afterScript  admission = iota // never: it may use the keys
	onceBusy                      // past busy-reply-threshold, since it asks Busy
	duringScript                  // at once: it has nothing to do with keys
)

// scriptQueue is those who wait for a script. They have their turn before any who come after it ends, even if
// other scripts run first, or clients that send one long script after another would keep them out.
type scriptQueue struct {
	changed sync.Cond      // on the engine's mutex
	ended   uint32         // counts the scripts that paused
	waiting map[uint32]int // by what that count was when they came
	oldest  uint32         // the earliest count with any, or ended
	ran     time.Duration  // the sum of their times
	running time.Duration  // the time of the one that is running, as of its last pause
	holder  *slowQueue     // that the holder of the lock came through, or nil
}

// place is one of those that a scriptQueue counts.
type place struct {
	taken   bool
	arrived uint32
}

// hasOverdue reports whether any who waited for an earlier script have yet to have their turn.
func (q *scriptQueue) hasOverdue() bool { return q.oldest != q.ended }

func (q *scriptQueue) enter(p *place) {
	*p = place{taken: true, arrived: q.ended}
	q.waiting[p.arrived]++
}

func (q *scriptQueue) leave(p *place) {
	p.taken = false
	q.waiting[p.arrived]--
	q.advance()
}

func (q *scriptQueue) advance() {
	for ; q.hasOverdue() && q.waiting[q.oldest] == 0; q.oldest++ {
		delete(q.waiting, q.oldest)
		q.changed.Broadcast()
	}
}

// notePause sends the queue that the script came through to the back, so that its long scripts pass one at a time.
func (q *scriptQueue) notePause(elapsed time.Duration) {
	if q.running = elapsed; q.holder.hasPlace() {
		q.leave(&q.holder.place)
		q.enter(&q.holder.place)
	}
}

// noteEnd follows a script that has paused.
func (q *scriptQueue) noteEnd() {
	q.ended++
	q.ran += q.running
	q.advance()
	q.changed.Broadcast()
}

// slowQueue lets one client at a time compete for the lock. Its clients share one place among those who wait for a script.
// With one each they would gather ahead of quick clients, and with one for only the first, a script could run between any two.
type slowQueue struct {
	first  sync.Mutex
	length atomic.Int32 // of those that have yet to get the lock, the first included

	// Guarded by the engine's lock.
	place     place
	ranBefore time.Duration // scriptQueue.ran, as of the last call of passesPlaceOn
	shareEnds time.Duration // on the steady clock
}

func (s *slowQueue) hasPlace() bool { return s != nil && s.place.taken }

// passesPlaceOn reports whether the next client takes over the place of the first. They do
// for as long as scripts have run since, up to maxShare.
func (s *slowQueue) passesPlaceOn(scriptsRan, now time.Duration) bool {
	left := max(s.shareEnds-now, 0) + scriptsRan - s.ranBefore
	s.ranBefore, s.shareEnds = scriptsRan, now+min(left, maxShare)
	return s.length.Load() > 1 && left > 0
}

func (e *Engine) acquireThrough(queue *slowQueue, afterOthers bool) *State {
	queue.length.Add(1)
	queue.first.Lock()
	defer queue.first.Unlock()
	defer queue.length.Add(-1)
	e.lock(afterOthers)
	return e.admit(onceBusy, queue)
}

// admit follows lock. The caller came through a queue, unless that is nil.
func (e *Engine) admit(a admission, through *slowQueue) *State {
	if a == onceBusy && e.state.sharing != nil {
		a = duringScript // such callers leave shared keys to the leader's sessions
	}
	if a != duringScript && (e.state.script.paused || e.scripts.hasOverdue()) || through.hasPlace() {
		e.awaitAdmission(a, through)
	}
	e.state.admitted, e.scripts.holder = a, through
	e.state.budget.Reset()
	return &e.state
}

func (e *Engine) awaitAdmission(a admission, through *slowQueue) {
	q, script, p := &e.scripts, &e.state.script, new(place)
	if through != nil {
		p = &through.place
	}
	if !p.taken {
		q.enter(p)
	}
	mustWait := func() bool {
		if script.paused {
			return a == afterScript || !script.busy
		}
		return p.arrived != q.oldest
	}
	for mustWait() {
		q.changed.Wait()
	}
	if through == nil || !through.passesPlaceOn(q.ran, steady.Now()) {
		q.leave(p)
	}
}

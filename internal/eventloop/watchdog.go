package eventloop

import "time"

// watchInterval is how often a busy loop is checked. A step that lasts through two checks loses the loop.
const watchInterval = 4 * time.Millisecond

// watchdog keeps a loop going when one of its steps, a turn or a flush, waits for a script, the disk or a long
// command. Its timer runs only while the loop has work.
type watchdog struct {
	timer    *time.Timer
	watching bool
	inStep   bool
	progress bool // a step has begun since the last check
	// blocked counts the workers that have lost the loop and are still in their step. Others are likely to wait for the
	// same thing, so meanwhile every turn gets a goroutine.
	blocked int
}

// beginStepLocked releases the mutex until endStepLocked.
func (w *worker) beginStepLocked() {
	if w.inStep, w.progress = true, true; w.timer == nil {
		w.timer = time.AfterFunc(watchInterval, w.check)
	} else if !w.watching {
		w.timer.Reset(watchInterval)
	}
	w.watching = true
	w.mu.Unlock()
}

// endStepLocked reports whether the worker still has the loop.
func (w *worker) endStepLocked() bool {
	w.mu.Lock()
	if w.worker != w {
		w.blocked--
		return false
	}
	w.inStep = false
	return true
}

// restLocked stops the timer ahead of a wait that is likely to be long.
func (l *loop) restLocked() {
	if l.watching && l.timer.Stop() { // otherwise a check is on its way
		l.watching = false
	}
}

func (l *loop) check() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watching, l.progress = l.progress, false
	if l.watching {
		l.timer.Reset(watchInterval)
	} else if l.inStep && l.worker != nil {
		l.inStep = false
		l.blocked++
		l.startWorkerLocked()
	}
}

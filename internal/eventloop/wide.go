package eventloop

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// WritesPerCore is the least share of a wide output that is worth a core of its own.
	WritesPerCore = 256
	// maxOvertaking is how many times larger than an earlier output a later one may be, and still go first.
	maxOvertaking = 2
)

// wideOutput is written by a goroutine of its own, once the rest of the round has queued its output too.
//
// It may pause while the next from the same source is written. The two usually share their subscribers, so the later one
// takes along what is left of the earlier, and both end at once. The source's next two turns then tend to come together,
// and to share their writes. Side by side they would drift apart.
type wideOutput struct {
	Output
	from   *Socket
	writes int
	later  atomic.Pointer[wideOutput] // set at most once
	done   sync.WaitGroup
}

func newWideOutput(out Output, from *Socket) *wideOutput {
	wide := &wideOutput{Output: out, from: from, writes: out.Writes()}
	wide.done.Add(1)
	return wide
}

// overtakes reports whether an earlier output should pause. It must leave no core idle, since the two may share no subscriber.
func (out *wideOutput) overtakes(earlier *wideOutput, cores int) bool {
	return out.writes >= cores*WritesPerCore && out.writes <= maxOvertaking*earlier.writes
}

// startWide is called without the mutex.
func (l *loop) startWide(out *wideOutput) {
	cores := runtime.GOMAXPROCS(0) // which takes a lock of the runtime's
	l.mu.Lock()
	if earlier := l.newestWide[out.from]; earlier != nil && out.overtakes(earlier, cores) {
		earlier.later.Store(out)
	}
	l.newestWide[out.from] = out
	l.mu.Unlock()
	l.group.running.Go(func() { l.flushWide(out) })
}

func (l *loop) flushWide(out *wideOutput) {
	out.FlushWide(func() {
		if later := out.later.Load(); later != nil {
			later.done.Wait()
		}
		l.yield()
	})
	out.done.Done()
	l.mu.Lock()
	defer l.unlockAndSignal()
	if l.newestWide[out.from] == out {
		delete(l.newestWide, out.from)
	}
	out.from.wideFlushes--
	l.scheduleLocked(out.from)
}

// yield lets other goroutines run, and the loops too if they have events. The runtime would not look for those while
// every processor has work, which is how a wide fan-out leaves them. It checks this loop, and the others in turn.
func (l *loop) yield() {
	l.poller.unparkIfReady()
	if all := l.group.loops; len(all) > 1 {
		all[l.yields.Add(1)%uint32(len(all))].poller.unparkIfReady()
	}
	runtime.Gosched()
}

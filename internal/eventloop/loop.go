package eventloop

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
)

const (
	// longTurn is the time from which a connection takes its next turn on a goroutine of its own.
	longTurn = 2 * time.Millisecond
	// A round's output is written early once it has waited for maxOutputWait, or comes to maxRoundWrites.
	maxOutputWait  = 500 * time.Microsecond
	maxRoundWrites = 256
	// maxRoundTurns bounds a hold of the mutex in which every turn is left to a goroutine.
	maxRoundTurns = 256
	// maxRound is the time after which the rest of a round is left to goroutines, and so to all cores.
	maxRound = 4 * time.Millisecond
	// maxWideFlushes is how many of a connection's turns may have wide output that is being written. The second
	// lets a message join the writes of the one before it. After that the connection waits for its subscribers.
	maxWideFlushes = 2
)

// loop is one poller and its sockets. A round gives a turn to each that is ready, and then writes their output.
type loop struct {
	poller *poller
	group  *Group // its loops are fixed before the first socket is added
	helper helper
	yields atomic.Uint32 // of wide flushes
	// mayBlock means that other goroutines have a processor while the worker keeps its own.
	mayBlock bool

	// mu guards the rest, and the state of the sockets. No other lock is taken under it.
	mu       sync.Mutex
	sockets  []*Socket // by placeOf
	ready    queue
	output   round
	worker   *worker // the one that runs the loop; nil once it has stopped
	sleeping bool    // the worker waits in the poller, and has not been signalled
	// newestWide has, for each source, the wide output that was started last, until it is written.
	newestWide map[*Socket]*wideOutput
	watchdog
}

// worker is a goroutine that runs a loop, until that stops or another takes over.
type worker struct {
	*loop
	events   events
	turn     Turn
	flushing round
	pace
}

func startLoop(p *poller, g *Group) *loop {
	l := &loop{poller: p, group: g, mayBlock: runtime.GOMAXPROCS(0) > 1, newestWide: map[*Socket]*wideOutput{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.startWorkerLocked()
	return l
}

func (l *loop) startWorkerLocked() {
	l.worker = &worker{loop: l}
	l.group.running.Go(l.worker.run)
}

func (l *loop) stop() {
	l.mu.Lock()
	l.worker = nil
	l.mu.Unlock()
	l.poller.signal()
}

// placeOf follows from how the group deals out the descriptors by their numbers.
func (l *loop) placeOf(fd int32) int { return int(fd) / len(l.group.loops) }

func (l *loop) add(s *Socket) error {
	place := l.placeOf(s.fd.number)
	l.mu.Lock()
	if missing := place + 1 - len(l.sockets); missing > 0 {
		l.sockets = append(l.sockets, make([]*Socket, missing)...)
	}
	l.sockets[place] = s
	l.mu.Unlock()
	return l.poller.add(s.fd.number)
}

// scheduleLocked queues a socket that waits, if what it waits for has come.
func (l *loop) scheduleLocked(s *Socket) {
	if s.place == waiting && s.dueLocked() {
		s.place = queued
		l.ready.push(s)
	}
}

// unlockAndSignal follows scheduleLocked on any goroutine but the worker.
func (l *loop) unlockAndSignal() {
	wakes := l.sleeping && l.ready.length > 0
	l.sleeping = l.sleeping && !wakes
	if l.mu.Unlock(); wakes {
		l.poller.signal()
	}
}

func (w *worker) run() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.flushLocked() && w.worker == w {
		w.pollLocked()
		if !w.serveReadyLocked() {
			return
		}
	}
}

// serveReadyLocked gives a turn to each socket that is ready now, and reports false if another worker has taken over.
func (w *worker) serveReadyLocked() bool {
	began := steady.Now()
	now, flushed := began, began
	for range min(w.ready.length, maxRoundTurns) {
		s := w.ready.pop()
		if s.place = running; s.long || w.blocked > 0 || now-began > maxRound {
			w.group.running.Go(s.serveApart)
			continue
		}
		s.woken, s.interrupted = false, false
		w.beginStepLocked()
		next := s.handler.Serve(&w.turn)
		before := now
		now = steady.Now()
		if !w.endStepLocked() {
			s.endTurnApartLocked(&w.turn, next, now-before)
			s.leaveLocked()
			w.unlockAndSignal()
			w.mu.Lock()
			return false
		}
		s.next, s.long = next, now-before >= longTurn
		w.output.take(&w.turn, s)
		s.leaveLocked()
		if w.output.writes >= maxRoundWrites || now-flushed > maxOutputWait {
			if !w.flushLocked() {
				return false
			}
			now = steady.Now()
			flushed = now
		}
	}
	return true
}

// flushLocked writes the output so far, and reports false if another worker has taken over meanwhile.
func (w *worker) flushLocked() bool {
	if r := &w.output; r.writes == 0 && r.log == nil && len(r.wide) == 0 {
		return true
	}
	w.output, w.flushing = w.flushing, w.output
	w.beginStepLocked()
	w.flush(&w.flushing)
	return w.endStepLocked()
}

// queue is sockets in the order in which they became ready. Each is in it at most once.
type queue struct {
	first, last *Socket
	length      int
}

func (q *queue) push(s *Socket) {
	if q.length++; q.last == nil {
		q.first = s
	} else {
		q.last.behind = s
	}
	q.last = s
}

func (q *queue) pop() *Socket {
	s := q.first
	if q.first, s.behind = s.behind, nil; q.first == nil {
		q.last = nil
	}
	q.length--
	return s
}

package forward

import (
	"context"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// readSize bounds the frames that one hold of the lock takes in, but for a single large one.
const readSize = 64 << 10

// socketWire is a Wire on a real connection. All that is sent while one write is under way shares the next.
type socketWire struct {
	runner  *Runner
	ctx     context.Context
	cancel  context.CancelFunc
	ready   chan struct{}
	backlog atomic.Int64

	mu     sync.Mutex
	queued []byte
}

func (r *Runner) newWire() *socketWire {
	w := &socketWire{runner: r, ready: make(chan struct{}, 1)}
	w.ctx, w.cancel = context.WithCancel(r.ctx)
	return w
}

func (w *socketWire) Send(frames []byte) {
	w.backlog.Add(int64(len(frames)))
	w.mu.Lock()
	w.queued = append(w.queued, frames...)
	w.mu.Unlock()
	signal(w.ready)
}

func (w *socketWire) Backlog() int { return int(w.backlog.Load()) }

func (w *socketWire) Close() { w.cancel() }

// run carries both directions until either ends. Heartbeats start before open, which may have to wait for the lock.
func (w *socketWire) run(conn net.Conn, open func() *Stream) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer w.cancel()
	helpers.Go(func() { w.write(conn) })
	helpers.Go(func() { w.beat(conn) })

	stream := open()
	defer stream.Closed()
	buffer := make([]byte, readSize)
	for {
		size, err := conn.Read(buffer)
		if size > 0 {
			stream.Receive(buffer[:size])
		}
		if err != nil {
			return
		}
	}
}

func (w *socketWire) write(conn net.Conn) {
	defer w.cancel()
	var frames []byte
	for {
		select {
		case <-w.ready:
		case <-w.ctx.Done():
			return
		}
		runtime.Gosched() // so that clients which are ready to run share this write
		w.mu.Lock()
		frames, w.queued = w.queued, frames
		w.mu.Unlock()
		if len(frames) == 0 {
			continue
		}
		if _, err := conn.Write(frames); err != nil {
			return
		}
		if w.backlog.Add(-int64(len(frames))); len(frames) > keptBuffer {
			signal(w.runner.wake)
		}
		frames = emptied(frames)
	}
}

// beat sends heartbeats until the wire is closed, and then closes conn, which ends a read or write that waits.
func (w *socketWire) beat(conn net.Conn) {
	defer conn.Close()
	ticker := time.NewTicker(HeartbeatEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if w.Backlog() < keptBuffer { // or they would pile up for a peer that reads nothing
				w.Send(w.runner.Heartbeat())
			}
		case <-w.ctx.Done():
			return
		}
	}
}

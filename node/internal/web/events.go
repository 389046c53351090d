package web

import (
	"bufio"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// eventBufferSize is all that a stream holds of a message, however large that is.
	eventBufferSize = 32 << 10
	// writeStep is the most that a client must take within ioTimeout.
	writeStep = 256 << 10
)

var eventBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, eventBufferSize) }}

// eventStream writes Server-Sent Events. The response is untouched until the first
// thing is added. Once a write has failed, the rest are dropped.
type eventStream struct {
	w           http.ResponseWriter
	control     *http.ResponseController
	interrupted atomic.Bool

	// Owned by the request's goroutine.
	buffer    *bufio.Writer // nil between a flush and the next addition
	started   bool
	lastAdded time.Time // when the buffer was last taken
	err       error
}

func newEventStream(w http.ResponseWriter) *eventStream {
	return &eventStream{w: w, control: http.NewResponseController(w)}
}

func (s *eventStream) out() *bufio.Writer {
	if s.buffer == nil {
		s.buffer, s.lastAdded = eventBuffers.Get().(*bufio.Writer), time.Now()
		s.buffer.Reset((*response)(s))
	}
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	}
	return s.buffer
}

func (s *eventStream) add(text string) { _, _ = s.out().WriteString(text) } // s.err keeps the error

// Write adds events that are encoded already.
func (s *eventStream) Write(events []byte) (int, error) { return s.out().Write(events) }

// comment adds a line that browsers ignore. No blank line follows: in a response that
// has had no id, that would make a browser forget its Last-Event-ID.
func (s *eventStream) comment(text string) { s.add(":" + text + "\n") }

func (s *eventStream) quietFor() time.Duration { return time.Since(s.lastAdded) }

// flush sends what was added, and starts the response if nothing has.
func (s *eventStream) flush() error {
	if s.started && s.buffer == nil {
		return s.err
	}
	_ = s.out().Flush() // s.err keeps the error
	s.buffer.Reset(nil)
	eventBuffers.Put(s.buffer)
	if s.buffer = nil; s.mayWrite() {
		s.err = s.control.Flush()
	}
	return s.err
}

// end is the last call. No interrupt may follow it.
func (s *eventStream) end() {
	timeout := ioTimeout
	if s.interrupted.Load() {
		timeout = closeGrace
	}
	_ = s.flush()
	_ = s.control.SetWriteDeadline(time.Now().Add(timeout)) // for the end of the response
}

// interrupt makes the current write and all later ones fail. Any goroutine may call it.
func (s *eventStream) interrupt() {
	s.interrupted.Store(true)
	_ = s.control.SetWriteDeadline(time.Now())
}

// mayWrite renews the deadline before it looks for an interrupt, so that it cannot undo one.
func (s *eventStream) mayWrite() bool {
	if s.err == nil {
		_ = s.control.SetWriteDeadline(time.Now().Add(ioTimeout))
		if s.interrupted.Load() {
			s.err = ErrClosed
		}
	}
	return s.err == nil
}

// response is where the buffer's bytes go.
type response eventStream

func (r *response) Write(data []byte) (written int, err error) {
	s := (*eventStream)(r)
	for written < len(data) && s.mayWrite() {
		var n int
		n, s.err = s.w.Write(data[written:min(len(data), written+writeStep)])
		written += n
	}
	return written, s.err
}

package websocket

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

const (
	// A read takes a buffer in proportion to the last one.
	minReadSize = 4 << 10
	maxReadSize = 64 << 10
	// maxBatch is the most requests that are parsed before they run.
	maxBatch = 512
	// maxOutputForPong is the unread output from which pings go unanswered.
	maxOutputForPong = 1 << 20
)

var batches = sync.Pool{New: func() any { return new([]browser.Request) }}

// connection is one client. Its goroutine owns it.
type connection struct {
	server  *Server
	socket  *socket.Conn
	slot    *slots.Slot
	session atomic.Pointer[browser.Session] // nil until it has logged in; writers read it too
	frames  frameReader

	anonymous *anonymous  // nil once it has logged in
	timer     *time.Timer // wakes the goroutine at due
	due       time.Time
	liveness  liveness

	onlyPublished bool // in the last read
}

func (c *connection) wrote() {
	if s := c.session.Load(); s != nil {
		s.Wrote()
	}
}

func (c *connection) serve() {
	for c.readAndRun() {
		// Checking a token or subscribing grows the stack, and the runtime would leave it so for
		// as long as the client idles. A new goroutine starts with a small one.
		if !c.onlyPublished {
			go c.serve()
			return
		}
	}
	c.timer.Stop()
	if s := c.session.Load(); s != nil {
		s.Finish()
		c.socket.Linger()
		s.Remove()
	} else {
		c.endAnonymous()
	}
	c.slot.Release()
	c.server.connections.Done()
}

// readAndRun reports whether to go on.
func (c *connection) readAndRun() bool {
	input, err := c.socket.Read()
	return (err == nil || errors.Is(err, socket.ErrInterrupted)) && c.handle(input)
}

// handle is kept out of the frame of readAndRun, which is part of every idle client's stack.
//
//go:noinline
func (c *connection) handle(input []byte) (more bool) {
	received := len(input)
	pooled := batches.Get().(*[]browser.Request)
	batch := *pooled
	defer func() {
		clear(batch) // it points into the input
		*pooled = batch[:0]
		batches.Put(pooled)
	}()
	for c.onlyPublished = received > 0; ; {
		f, size, fault := c.frames.next(input, c.sizeLimit())
		if fault != nil {
			return c.run(batch, 0) && c.reject(*fault)
		} else if size == 0 {
			break
		}
		c.socket.Consume(size)
		input, c.liveness.heard = input[size:], true
		switch c.onlyPublished = c.onlyPublished && f.op == ws.OpText; f.op {
		case ws.OpClose:
			return c.run(batch, 0) && c.answerClose(f.body)
		case ws.OpPing:
			c.answerPing(f.body)
		case ws.OpText:
			var r browser.Request
			if !parseQuickly(f.body, &r) {
				r = parseRequest(f.body, c.server.options.Tokens)
			}
			if c.onlyPublished = c.onlyPublished && r.Op == browser.Publish; c.anonymous != nil {
				c.logIn(&r)
			} else if batch = append(batch, r); len(batch) == maxBatch {
				if !c.run(batch, received) {
					return false
				}
				clear(batch)
				batch = batch[:0]
			}
		}
		if c.anonymous != nil && c.anonymous.answers > maxAnonymousAnswers {
			return c.reject(browser.Ending{Code: browser.StatusUnauthorized, Text: "too many requests without a valid token"})
		}
	}
	if c.anonymous != nil {
		return c.mayStayAnonymous()
	}
	c.socket.SetReadSize(min(max(minReadSize, 4*received), maxReadSize))
	return c.run(batch, 2*len(input)+cap(c.frames.fragments))
}

// run gives the session its requests and a turn, and reports whether it is still open.
func (c *connection) run(batch []browser.Request, holds int) bool {
	s := c.session.Load()
	if s == nil {
		return true
	}
	for s.Submit(batch, holds); ; c.socket.AwaitWake() {
		result := s.Run()
		if c.checkLiveness(s); result.Next != session.Parked {
			if result.OneOfMany {
				runtime.Gosched() // as for a Redis client: once the others have run there often is input
			}
			return result.Next == session.MoreInput
		}
	}
}

// send writes whole frames past the outbox, which passes on only whole ones too.
func (c *connection) send(frames []byte) {
	var out socket.Buffer
	out.Append(frames)
	c.socket.Enqueue(&out)
	c.socket.Flush()
}

func (c *connection) answerPing(body []byte) {
	if c.anonymous != nil {
		c.anonymous.answers++
	}
	if c.socket.Pending() < maxOutputForPong {
		c.send(jsonpush.AppendFrame(nil, ws.OpPong, body))
	}
}

// answerClose reports false, since the connection ends.
func (c *connection) answerClose(body []byte) bool {
	answer, valid := answerToClose(body)
	if s := c.session.Load(); s != nil && valid {
		s.End(answer)
		return false
	}
	return c.reject(answer)
}

// reject reports false, since the connection ends.
func (c *connection) reject(e browser.Ending) bool {
	if s := c.session.Load(); s != nil {
		s.Reject(e)
	} else {
		c.send(e.AppendFrame(nil))
	}
	return false
}

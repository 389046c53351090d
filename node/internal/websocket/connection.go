package websocket

import (
	"errors"
	"runtime"
	"sync"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

const (
	// maxRead is for a client that has logged in.
	maxRead = 64 << 10
	// maxBatch is the most requests that are parsed before they run.
	maxBatch = 512
	// maxOutputForPong is the unread output from which pings go unanswered.
	maxOutputForPong = 1 << 20
)

// batch is what a connection needs only while it has input.
type batch struct {
	requests []browser.Request
	scratch  headerScratch
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// connection is one client, and the handler of its socket.
type connection struct {
	server  *Server
	socket  socket.Conn
	pool    *slots.Pool     // where it has a place, once it has logged in
	session browser.Session // not open until it has logged in
	frames  frameReader

	anonymous *anonymous // nil once it has logged in
	alarm     alarm      // among the server's logins until then, and its pings after
	batch     *batch     // the requests that the session has yet to finish; nil between batches
	closing   *closing   // what follows that batch; nil while the connection goes on

	// These three tell of the time since the last ping was due.
	backlogAt int64 // the bytes written by then if more were waiting, and otherwise 0
	pinged    bool
	heard     bool // a whole frame

	midRead bool // the last read has more frames than the batch took
}

// closing is the end of a connection that its frames have asked for.
type closing struct {
	browser.Ending
	orderly bool // it answers a well-formed close frame
}

// Serve runs the next batch of requests, or goes on with one.
func (c *connection) Serve(turn *eventloop.Turn) eventloop.Next {
	if c.batch == nil && !c.beginBatch() {
		return eventloop.End
	}
	var result session.Result
	if c.anonymous == nil {
		c.checkLiveness()
		if result = c.session.Turn(turn); result.OneOfMany {
			runtime.Gosched() // as for a Redis client: once the others have run there often is input
		}
	}
	if result.Next != session.MoreInput {
		return result.Next.OnLoop()
	}
	clear(c.batch.requests) // it points into the input
	c.batch.requests = c.batch.requests[:0]
	batches.Put(c.batch)
	if c.batch = nil; c.midRead || c.closing != nil {
		return eventloop.Again
	}
	return eventloop.Input
}

// End implements eventloop.Handler.
func (c *connection) End() {
	if s := &c.session; c.anonymous != nil {
		c.endAnonymous()
	} else {
		c.server.pings.cancel(c)
		if c.closing != nil && c.closing.orderly {
			s.End(c.closing.Ending)
		} else if c.closing != nil {
			s.Reject(c.closing.Ending)
		}
		s.Finish()
		c.socket.Linger()
		s.Remove()
	}
	if c.pool != nil {
		c.pool.Leave()
	}
	c.server.connections.Done()
}

// beginBatch gives the session the next requests, and reports false if the connection ends instead.
func (c *connection) beginBatch() bool {
	if c.closing != nil {
		return false
	}
	if !c.midRead {
		if _, err := c.socket.Read(); err != nil && !errors.Is(err, socket.ErrInterrupted) {
			return false
		}
	}
	received := len(c.socket.Unread())
	c.batch = batches.Get().(*batch)
	for c.midRead = true; c.midRead && len(c.batch.requests) < maxBatch; {
		c.midRead = c.takeFrame() && c.closing == nil
	}
	if c.anonymous == nil && c.midRead {
		c.session.Submit(c.batch.requests, received)
	} else if c.anonymous == nil {
		c.session.Submit(c.batch.requests, 2*len(c.socket.Unread())+cap(c.frames.fragments))
	} else if c.closing == nil {
		c.checkAnonymous()
	}
	return true
}

// takeFrame deals with the next frame, or adds its request to the batch. It reports false if there is none.
func (c *connection) takeFrame() bool {
	f, size, fault := c.frames.next(c.socket.Unread(), c.sizeLimit(), &c.batch.scratch)
	if fault != nil {
		c.reject(*fault)
	}
	if size == 0 {
		return false
	}
	c.socket.Consume(size)
	switch c.heard = true; f.op {
	case ws.OpClose:
		answer, valid := answerToClose(f.body)
		c.closing = &closing{answer, valid}
	case ws.OpPing:
		c.answerPing(f.body)
	case ws.OpText:
		var r browser.Request
		if !parseQuickly(f.body, &r) {
			r = parseRequest(f.body, c.server.options.Tokens)
		}
		if c.anonymous != nil {
			c.logIn(&r)
		} else {
			c.batch.requests = append(c.batch.requests, r)
		}
	}
	if c.anonymous != nil && c.anonymous.answers > maxAnonymousAnswers {
		c.reject(browser.Ending{Code: browser.StatusUnauthorized, Text: "too many requests without a valid token"})
	}
	return true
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

// reject ends the connection after the requests so far.
func (c *connection) reject(e browser.Ending) { c.closing = &closing{Ending: e} }

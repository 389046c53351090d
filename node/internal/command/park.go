package command

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// Wait is what a command parks its client for.
type Wait struct {
	For engine.Event
	// Timeout counts from the first time that the command gives one. 0 is none.
	Timeout time.Duration
	// Then runs when the wait ends. If it is nil, the command's own handler runs again.
	// It must take arguments from Args anew, since they may have moved.
	Then Handler
	// Holds is the memory that Then keeps, which counts as the client's.
	Holds int
	// Restate, unless nil, rewrites the arguments so that another leader waits for the same thing.
	Restate func(args [][]byte)
}

// Park is the one way for a command to wait. If it reports true, the handler returns
// without a reply, and runs again after the event or the timeout. If it reports false,
// the handler must answer: the timeout has passed, or the command is inside another.
//
// A handler that runs again checks its condition again, and parks again if that does
// not hold. The client's later commands wait, and so does nobody else.
func (c *Context) Park(w Wait) bool {
	if c.Nested() || !c.State.Park(c.Client, w.For, w.Timeout) {
		return false
	}
	c.wait = w
	return true
}

// Await parks until a channel yields nil or an error reply, and then calls done or fails. The command must not be Nested.
func (c *Context) Await(result <-chan error, done Handler) {
	var err error
	c.Park(Wait{For: engine.Received(c.State, result, &err), Then: func(c *Context) {
		if err != nil {
			c.Fail(err.Error())
		} else {
			done(c)
		}
	}})
}

// TakeWait returns the argument of a Park that has just succeeded.
func (c *Context) TakeWait() (w Wait) {
	w, c.wait = c.wait, Wait{}
	return w
}

// Repeat calls step until it reports false, and then calls done unless that is nil. It
// parks for the client's next turn whenever the time budget is spent, so it must be the
// last thing that a handler does. Arguments stay in place meanwhile.
func (c *Context) Repeat(step func() (more bool), done Handler) {
	for step() {
		if !c.Nested() && c.State.Budget().Spent() {
			c.nextTurn(func(c *Context) { c.Repeat(step, done) })
			return
		}
	}
	if done != nil {
		done(c)
	}
}

// Each is Repeat over some of the arguments. It stops without calling done if visit reports false.
func (c *Context) Each(args [][]byte, visit func(arg []byte) bool, done Handler) {
	for i, arg := range args {
		if i > 0 && !c.Nested() && c.State.Budget().Spent() {
			c.nextTurn(func(c *Context) { c.Each(args[i:], visit, done) })
			return
		}
		if !visit(arg) {
			return
		}
	}
	if done != nil {
		done(c)
	}
}

// nextTurn keeps a Wait out of its callers' frames. SUBSCRIBE runs below those, and if it
// outgrew a stack of 4 KB, every idle subscriber would keep one of 8.
//
//go:noinline
func (c *Context) nextTurn(then Handler) { c.Park(Wait{For: engine.NextTurn(), Then: then}) }

package node

import (
	"errors"
	"runtime"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

const (
	// maxBatchOutput ends a batch early, so that a pipeline of large replies is
	// written, and checked against the limits, as it goes.
	maxBatchOutput = 1 << 20
	// keptArgs is the longest argument list that is kept for reuse.
	keptArgs = 1024
)

// next is what a client's goroutine does after a batch.
type next uint8

const (
	readMore next = iota
	runMore
	hangUp
)

// serve is a client's only goroutine. It takes the lock itself.
func (c *client) serve() {
	n := c.node
	for c.readAndRun() {
	}
	for subscribed := true; subscribed; {
		n.mesh.Lock()
		c.finish()
		subscribed = c.subscribed()
		n.mesh.Unlock()
	}

	c.socket.Linger()

	n.mesh.Lock()
	c.abort() // drops what was still held back when the connection broke
	delete(n.clients, c.id)
	delete(n.closers, c)
	n.mesh.Unlock()
	n.serving.Done()
}

// readAndRun runs the commands of one read, and reports whether to go on. It
// takes the lock itself.
func (c *client) readAndRun() bool {
	n := c.node
	if c.crowded {
		// Its reply has only just left, so a read now would find nothing and
		// the poller would have to wake it. After the others' turn there often is input.
		runtime.Gosched()
	}
	input, err := c.socket.Read()
	if err != nil && !errors.Is(err, socket.ErrInterrupted) {
		return false
	}
	for {
		now := time.Now()
		n.mesh.Lock()
		consumed, then := c.runBatch(input, now)
		paused, unsaved := c.paused, c.awaits > n.safe
		n.mesh.Unlock()
		if unsaved {
			n.disk.Flush()
			n.disk.AwaitRoom()
		}

		c.socket.Consume(consumed)
		input = input[consumed:]
		if then != runMore {
			return then == readMore
		}
		if paused != nil {
			paused()
		}
	}
}

// runBatch runs the whole commands in input, parsed in place, until one has to wait.
func (c *client) runBatch(input []byte, now time.Time) (consumed int, then next) {
	n := c.node
	version, head := n.mesh.VersionLocked(), n.mesh.HeadLocked()
	c.lastActive, n.current = now, c
	n.keys.SetTime(now.UnixMilli())
	limits := n.limits

	c.resume()
	for c.runnable() && consumed < len(input) {
		if c.out.Staged() > maxBatchOutput {
			then = runMore
			break
		}
		limits.Unauthenticated = c.needsAuth()
		args, size, err := c.parser.Next(input[consumed:], n.args, &limits)
		if err != nil {
			c.refuseInput(err)
		}
		if size == 0 {
			break
		}
		if consumed += size; len(args) > 0 {
			if n.args = args; cap(args) > keptArgs {
				n.args = nil
			}
			c.dispatch(args)
			clear(args) // or they would pin the read buffer
		} else if c.replies == skipNextReply {
			c.replies = repliesOn // as in Redis, an empty command is the one skipped
		}
	}

	n.current = nil
	if c.crowded = n.mesh.HeadLocked() != head && n.crowd.add(c.id, consumed, now); c.crowded {
		n.mesh.ExpectMoreLocked()
	}
	n.disk.EndLocked() // starts a save or rewrite that the batch asked for
	n.noteSafe()
	n.stats.inputBytes += uint64(consumed)
	c.unparsed = len(input) - consumed
	if then != runMore && c.paused == nil {
		c.checkInputLimit()
	}
	// A change of subscriptions is confirmed only when every peer knows of it.
	// The output waits for that, not the reader, so pipelined changes share a round trip.
	if changed := n.mesh.VersionLocked(); changed != version {
		c.out.Hold(outbox.Gate{Interest: changed})
	}
	switch {
	case c.closing:
		return consumed, hangUp
	case c.paused != nil:
		return consumed, runMore
	}
	return consumed, then
}

func (c *client) runnable() bool {
	return !c.closing && c.paused == nil && c.blocked == nil && !c.node.stopping
}

// resume completes the command for which the client was paused or blocked, if it can.
func (c *client) resume() {
	then := c.onResume
	c.paused, c.onResume = nil, nil
	switch {
	case c.closing || c.node.stopping:
	case then != nil:
		then()
	case c.blocked != nil:
		c.retryBlocked()
	}
}

// pause stops the client until a wait has returned. It reads nothing meanwhile,
// so its input stays in place and TCP pushes back on the sender.
func (c *client) pause(wait, then func()) { c.paused, c.onResume = wait, then }

// replyLater writes a reply outside the dispatch of a command.
func (c *client) replyLater(muted bool, write func()) {
	c.node.broker.Settle()
	c.out.BeginReply(muted)
	write()
	c.out.EndReply()
}

func (c *client) refuseInput(err error) {
	c.replyLater(c.replies != repliesOn, func() { c.out.Error("ERR " + err.Error()) })
	c.count(closedForProtocol)
	c.finish()
}

func (c *client) checkInputLimit() {
	if held := c.unparsed + c.transaction.size() + c.watcher.Bytes(); held > int(c.node.config.ClientQueryBufferLimit) && !c.closing {
		c.count(closedForInput)
		c.finish()
	}
}

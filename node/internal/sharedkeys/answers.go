package sharedkeys

import (
	"cmp"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

// answers is a Link as package forward sees it.
type answers struct{ *Link }

func (l answers) Notice(frame []byte) { l.keys.state.Invalidate(l.client, frame) }

func (l answers) Done(result forward.Result) {
	if result.Outcome == forward.ClusterDown && l.putOffRefusal() {
		return
	}
	state := l.keys.state
	previous := state.SwitchTo(l.client)
	switch result.Outcome {
	case forward.Answered:
		l.keys.control.noteAnswer()
		l.deliver(result)
	case forward.Interrupted:
		if l.interrupted {
			l.writeInterruption()
		} else if !l.closed {
			state.Finish(l.client) // it has hung up
		}
	case forward.ClusterDown:
		l.refuseRest()
	case forward.Unknown:
		l.giveUp(!result.Traced)
	}
	if l.interrupted && l.answered == 0 { // it had yet to begin, and is not sent again
		l.writeInterruption()
	}
	switch state.SwitchTo(previous); {
	case result.Traced:
	case l.answered < len(l.items) && !l.closed:
		l.submit()
	default:
		l.finish()
	}
}

// giveUp closes the client after the replies so far, since any reply to the next command would be a guess.
func (l *Link) giveUp(answerLost bool) {
	if answerLost && l.publishes {
		l.keys.newsLost = true
	}
	if !l.closed {
		l.keys.state.Dismiss(l.client, engine.ClosedUnsaved)
	}
}

// beginReply starts the reply to the next item, and returns the item. endReply must follow.
func (l *Link) beginReply() (*item, *reply.Writer) {
	it := &l.items[l.answered]
	if l.answered++; l.closed {
		return it, &l.keys.origin.discarded
	}
	l.client.Out.BeginReply(it.muted)
	return it, &l.client.Out.Reply
}

func (l *Link) endReply(w *reply.Writer) {
	if w == &l.client.Out.Reply {
		l.client.Out.EndReply()
	}
}

// writeStatuses gives the replies that waited only for those before them.
func (l *Link) writeStatuses() {
	for l.answered < len(l.items) && !l.items[l.answered].step.Forwards() {
		it, w := l.beginReply()
		if it.step == Begin {
			w.OK()
		} else {
			w.Status("QUEUED")
		}
		l.endReply(w)
	}
}

func (l *Link) writeInterruption() {
	_, w := l.beginReply()
	switch l.ending {
	case engine.TimedOut:
		w.NullArray()
	case engine.Interrupted:
		w.Error(engine.ErrUnblocked.Error())
		l.keys.state.Stats.Errors.Add(engine.ErrUnblocked.Error())
	}
	l.endReply(w)
}

func (l *Link) noteWatch(it *item, epoch forward.Epoch) {
	switch {
	case it.step == Transaction:
		l.watchedIn = 0
	case it.watches && epoch == failedWatch:
		l.watchedIn = epoch
	case it.watches:
		l.watchedIn = cmp.Or(l.watchedIn, epoch)
	}
}

func (l *Link) deliver(result forward.Result) {
	state, r := l.keys.state, reader{rest: result.Answer}
	state.Budget().Charge(len(result.Answer))
	for r.more() {
		switch {
		case r.skip(tagPush):
			if frame := r.string(); !l.closed {
				state.Invalidate(l.client, frame)
			}
		case l.answered == len(l.items):
			r.fail()
		default:
			l.deliverNext(&r, result.Epoch)
			l.writeStatuses()
		}
	}
	if r.malformed {
		l.giveUp(true)
	} else if result.Replayed && !l.closed {
		state.InvalidateAll(l.client)
	}
}

// deliverNext gives one command's reply, and publishes its messages as one record.
func (l *Link) deliverNext(r *reader, epoch forward.Epoch) {
	state := l.keys.state
	it, w := l.beginReply()
	l.noteWatch(it, epoch)
	if it.step != Transaction && r.skip(tagReply) {
		w.EncodedBytes(r.string())
	} else {
		state.BeginAtomic(engine.NoKeys)
		if it.step == Transaction {
			l.finishExec(r, it.queue, w)
		} else {
			w.EncodedBytes(l.publishUpToReply(r))
		}
		state.EndAtomic()
	}
	l.endReply(w)
}

// publishUpToReply publishes a command's messages, and returns its reply.
func (l *Link) publishUpToReply(r *reader) []byte {
	state := l.keys.state
	for {
		if r.skip(tagDenied) {
			l.takeDenial(r)
		} else if !r.skip(tagMessage) {
			break
		} else if msg := r.message(); !r.malformed {
			state.Publish(&msg, false)
		}
	}
	switch {
	case r.skip(tagReply):
		return r.string()
	case !r.skip(tagTooLarge):
		r.fail()
	case !l.closed:
		state.Kill(l.client, engine.ClosedForReplies)
	}
	return nil
}

var execCall = [][]byte{[]byte("exec")}

// finishExec is this node's part of an EXEC, which is where the EXEC itself is counted and shown.
func (l *Link) finishExec(r *reader, queue *multi.Queue, w *reply.Writer) {
	c := &l.keys.origin.context
	c.Client, c.Reply = l.client, w
	c.RunNested(c.Table.Find(execCall[0]), execCall, func(c *command.Context) {
		if r.skip(tagRan) {
			l.finishTransaction(c, r, queue)
		} else {
			w.EncodedBytes(l.publishUpToReply(r))
		}
	})
	c.Client, c.Reply = nil, nil
}

// finishTransaction puts the leader's replies together with those of the commands that stay here, which run now.
func (l *Link) finishTransaction(c *command.Context, r *reader, queue *multi.Queue) {
	w := c.Reply
	w.Array(queue.Len())
	for id, args := range queue.All() {
		spec := c.Table.ByID(id)
		if onLeader(spec, args) {
			c.ShowForwarded(spec, args)
			w.EncodedBytes(l.publishUpToReply(r))
			continue
		}
		if travels(spec, args) {
			l.publishUpToReply(r)
		}
		if !l.closed || spec.Flags.Has(command.Publishes) {
			c.Call(spec, args)
		}
	}
}

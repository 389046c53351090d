package sharedkeys

import (
	"math"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

const (
	errClusterDown = "CLUSTERDOWN no majority of the voters can be reached; the command had no effect"
	errBehindWrite = "CLUSTERDOWN not published, since it was pipelined behind a write that no majority of the voters could take"
)

const (
	// A pipeline has ended once quietReads reads in a row, of readTime each, have brought nothing. One long read
	// would not do: a busy node may spend it all before it gets to the socket.
	quietReads = 5
	readTime   = 10 * time.Millisecond
	// maxPipelineTime ends the wait for a client that never stops sending.
	maxPipelineTime = time.Second
	// maxPipelineBytes is how far a client may be ahead of a refused write. Past it, it is closed after the refusal.
	maxPipelineBytes = 64 << 20
)

// refusal keeps a client from announcing a write that got CLUSTERDOWN. The error is held back while the rest of the
// pipeline is read. All that has come by then was sent without knowledge of it, and may not publish.
type refusal struct {
	due   bool // the batch has ended, and its errors have yet to be written
	began time.Time
	quiet int // reads in a row that brought nothing

	behind bool // the running command is in that pipeline
	input  int  // the bytes of it that have yet to run
}

// putOffRefusal follows a CLUSTERDOWN. It reports false if the errors can be written at once.
func (l *Link) putOffRefusal() bool {
	writes := slices.ContainsFunc(l.items[l.answered:], func(it item) bool { return !it.repeatable })
	if !writes || l.closed || l.keys.state.Stopping() {
		return false
	}
	l.refusal = refusal{due: true, began: time.Now(), input: -1}
	l.wake()
	return true
}

// ReadsPipeline is called when the client is woken, with the size of its input that has yet to run. It reports
// whether it has parked the client again, to read more. If not, it may have closed it.
func (l *Link) ReadsPipeline(input int) bool {
	if l == nil || !l.refusal.due {
		return false
	}
	state, r := l.keys.state, &l.refusal
	if r.quiet++; input != r.input {
		r.quiet, r.input = 0, input
	}
	switch {
	case l.client.Conn.HungUp():
		r.input = math.MaxInt // it has sent all that it ever will
	case r.quiet < quietReads && input <= maxPipelineBytes && time.Since(r.began) < maxPipelineTime:
		return state.Park(l.client, state.Reading(readTime), 0)
	}
	r.due, r.behind = false, true
	l.refuseRest()
	if l.finish(); input > maxPipelineBytes {
		state.Dismiss(l.client, engine.ClosedForInput)
	}
	return false
}

// NoteCommand comes before each command that is taken from the input, with its size there.
func (l *Link) NoteCommand(size int) {
	if l != nil && l.refusal.behind {
		l.refusal.behind = l.refusal.input > 0
		l.refusal.input -= size
	}
}

// announcesRefused reports whether a command that is about to run may publish, and is behind a refused write.
func announcesRefused(c *command.Context, spec *command.Spec) bool {
	l, _ := c.Client.Link.(*Link)
	return l != nil && l.refusal.behind && c.FlagsOf(spec).Has(command.Publishes)
}

func (l *Link) refuseRest() {
	for l.answered < len(l.items) {
		it, w := l.beginReply()
		w.Error(errClusterDown)
		l.keys.state.Stats.Errors.Add(errClusterDown)
		l.endReply(w)
		l.noteWatch(it, failedWatch)
		l.writeStatuses()
	}
}

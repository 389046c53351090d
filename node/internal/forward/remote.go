package forward

import (
	"bytes"
	"slices"
)

// Remote is the leader's handle on a connection.
type Remote struct {
	attachment *attachment
	id         uint64
	session    Session // nil until a batch runs
	stage      stage

	// Its latest batch.
	number, flags, since uint64
	request              Request // while it is queued
	size                 int
	written              int    // the size of the entry's effects before it could have added to them
	rewritten            []byte // while it runs
}

type stage uint8

const (
	idle stage = iota
	queued
	running
	blocked
	closed
)

// Origin is the name of the connection's node.
func (r *Remote) Origin() string { return r.attachment.stream.name }

func (r *Remote) run() {
	a := r.attachment
	n, request := a.leader.node, r.request
	r.request = Request{}
	if r.flags&flagDoubtful != 0 {
		if kept, found := n.replica.records.find(a.stream.boot, r.number); found {
			r.end(Answered, kept.epoch, kept.answer)
			return
		}
		if n.replica.records.mayHaveForgotten(a.stream.boot, r.since) {
			r.end(Unknown, 0, nil)
			return
		}
	}
	if r.flags&flagInterrupted != 0 {
		r.end(Interrupted, 0, nil)
		return
	}
	if r.session == nil {
		r.session = n.host.Open(r)
	}
	r.stage, r.written = running, n.Written()
	if r.session.Run(request); r.stage == running {
		r.stage, r.written = blocked, 0
		a.hold(held{kind: frameBlocked, conn: r.id, number: r.number, data: r.rewritten})
	}
	r.rewritten = nil
}

// Answer ends the batch with a copy of these parts, joined. All its effects must have been written, and no Flush
// may have come since: the record of the answer has to be in the same entry.
func (r *Remote) Answer(parts ...[]byte) {
	if r.stage != running && r.stage != blocked {
		return
	}
	a := r.attachment
	n, answer := a.leader.node, slices.Concat(parts...)
	wrote := r.flags&flagReadOnly == 0 && n.Written() > r.written
	kept := record{epoch: a.epoch, answer: answer}
	if len(answer) > n.limits.originRecords/2 {
		kept = record{} // which counts as forgotten
	}
	if wrote {
		a.leader.entry.addRecord(a.stream.boot, r.number, kept)
		kept.position = n.replica.records.position + 1
		n.replica.records.add(a.stream.boot, r.number, kept, n.awake)
	}
	switch {
	case len(answer) > MaxBatch:
		r.end(Unknown, 0, nil)
	case wrote:
		r.end(Answered, a.epoch, answer)
	default:
		r.end(Answered, 0, answer)
	}
}

func (r *Remote) end(outcome Outcome, recorded Epoch, answer []byte) {
	r.stage = idle
	r.attachment.hold(held{kind: frameAnswer, conn: r.id, number: r.number, outcome: outcome, recorded: recorded, data: answer})
}

// Rewrite gives the commands that a later leader must run in place of a batch that is about to block, such as an
// XREAD with its $ resolved. It is called within Run.
func (r *Remote) Rewrite(commands []byte) {
	if r.stage == running && len(commands) <= MaxBatch {
		r.rewritten = bytes.Clone(commands)
	}
}

// Notify sends a copy of notice to the Client, once the writes so far are committed.
func (r *Remote) Notify(notice []byte) {
	if r.stage != closed && !r.attachment.ended {
		r.attachment.hold(held{kind: frameNotice, conn: r.id, data: bytes.Clone(notice)})
	}
}

func (r *Remote) interrupt() {
	switch r.stage {
	case queued:
		r.flags |= flagInterrupted
	case blocked:
		r.end(Interrupted, 0, nil)
		r.session.Unblock()
	}
}

func (r *Remote) close() {
	if r.stage, r.request = closed, (Request{}); r.session != nil {
		r.session.Close()
	}
}

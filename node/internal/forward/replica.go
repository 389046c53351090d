package forward

import (
	"fmt"
	"io"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// replica is a voter's records and keys as consensus sees them. A leader's are ahead of the log by its undecided
// proposals, and stay so after it is deposed, until those commit or the state is rebuilt.
type replica struct {
	node    *Node
	records *records

	ledTerm        uint64
	undecided      queue[int] // the sizes of the proposals of that term
	undecidedBytes int
	// void means that the state is not that of the log, and waits for Restore.
	void bool
	// failure is why an entry could not be applied. Only Restore has a way to report it.
	failure error

	awaited queue[awaitedFate]
}

// Machine returns what consensus must be started with. Its methods take the lock themselves.
func (n *Node) Machine() consensus.Machine { return &n.replica }

// committed is the last position that is known to be committed.
func (r *replica) committed() uint64 { return r.records.position - uint64(r.undecided.len()) }

func (r *replica) proposed(term uint64, size int) {
	r.undecided.push(size)
	r.undecidedBytes += size
	r.records.position++
	r.records.noteTerm(term)
}

func (r *replica) Apply(entries []consensus.Entry) {
	n := r.node
	n.enter()
	defer n.leave()
	for i, e := range entries {
		if i > 0 && n.lock.Spent() {
			n.leave()
			n.enter()
		}
		switch {
		case r.void:
			return
		case r.undecided.len() == 0:
			if err := r.apply(e); err != nil {
				r.failure = fmt.Errorf("entry %d of the log cannot be applied: %w", e.Index, err)
				r.rebuild()
			}
		case e.Term != r.ledTerm:
			r.rebuild()
		case len(e.Data) > 0:
			r.undecidedBytes -= r.undecided.pop()
		}
	}
}

func (r *replica) apply(e consensus.Entry) error {
	if len(e.Data) > 0 {
		effects, err := r.records.applyEntry(e.Data, r.node.awake)
		if err != nil {
			return err
		}
		if err := r.node.host.Apply(effects); err != nil {
			return err
		}
	}
	r.records.noteTerm(e.Term)
	return nil
}

func (r *replica) rebuild() {
	r.discard()
	r.node.log.Rebuild()
}

func (r *replica) discard() {
	r.announceFates()
	r.void, r.undecided, r.undecidedBytes = true, queue[int]{}, 0
}

func (r *replica) Lead(term uint64) {
	n := r.node
	n.enter()
	defer n.leave()
	r.announceFates()
	r.ledTerm = term
	n.leader = &leader{node: n, cluster: n.log.Status().Cluster, term: term}
	n.host.Lead()
	n.leader.announceToAll()
}

func (r *replica) Follow() {
	n := r.node
	n.enter()
	defer n.leave()
	if l := n.leader; l != nil {
		if len(l.entry.effects) > 0 { // the host did not flush its last hold
			l.propose()
		}
		n.leader = nil
		l.resign()
		if n.host.Follow(); l.undoing && !r.void {
			r.rebuild()
		}
	}
}

func (r *replica) Confirmed(term, round uint64) {
	n := r.node
	n.enter()
	defer n.leave()
	if l := n.leader; l != nil && l.term == term {
		l.confirmed = max(l.confirmed, round)
	}
}

func (r *replica) Snapshot(mark func()) consensus.Capture {
	n := r.node
	n.enter()
	defer n.leave()
	if r.void || n.Written() > 0 || n.leader == nil && r.undecided.len() > 0 {
		return nil
	}
	keys := n.host.Snapshot()
	if keys == nil {
		return nil
	}
	mark()
	return r.records.capture(keys)
}

func (r *replica) Restore(snapshot io.Reader) error {
	n := r.node
	n.enter()
	r.discard()
	failure, now := r.failure, n.awake
	n.leave()
	if failure != nil {
		return failure
	}

	restored := newRecords(&n.limits)
	if snapshot != nil {
		if err := restored.decode(snapshot, now); err != nil {
			return fmt.Errorf("the snapshot cannot be read: %w", err)
		}
	}
	if err := n.host.Restore(snapshot); err != nil {
		return err
	}
	n.enter()
	defer n.leave()
	r.records, r.void = restored, false
	return nil
}

func (r *replica) tick() {
	r.records.expire(r.node.awake)
	r.abandonFates()
}

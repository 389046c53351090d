package forward

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// awaitedFate is a call of AfterCommit.
type awaitedFate struct {
	termEnd // the last proposal that counts, if the fate is not known yet
	known   bool
	fate    Fate
	done    func(Fate)
}

// AfterCommit calls done once, in a Flush, when the fate of all that the keys now hold is known, also if the
// node has been deposed by then. Calls keep their order. It is for keyspace events, and for saving the keys.
func (n *Node) AfterCommit(done func(Fate)) {
	r := &n.replica
	w := awaitedFate{termEnd: termEnd{r.ledTerm, r.records.position}, done: done}
	switch {
	case r.void:
		w.known, w.fate = true, Dropped
	case n.Written() > 0:
		w.position++
	case r.undecided.len() == 0:
		w.known, w.fate = true, Committed
	}
	r.awaited.push(w)
	n.due = true
}

func (r *replica) announceFates() {
	for r.awaited.len() > 0 {
		fate, known := r.fateOf(r.awaited.first())
		if !known {
			return
		}
		r.awaited.pop().done(fate)
	}
}

func (r *replica) fateOf(w *awaitedFate) (fate Fate, known bool) {
	switch {
	case w.known || r.void:
		return w.fate, w.known
	case r.undecided.len() > 0 || r.node.leader != nil:
		return Committed, w.position <= r.committed()
	}
	// The state is all committed, though it may have come from a snapshot, or still be catching up after one.
	terms := r.records.terms
	over := len(terms) > 0 && terms[len(terms)-1].term > w.term
	switch i := slices.IndexFunc(terms, func(end termEnd) bool { return end.term == w.term }); {
	case i < 0:
		return Untraced, over
	case w.position <= terms[i].position:
		return Committed, true
	}
	return Dropped, over
}

// abandonFates ends the wait on a node that will be given no more entries.
func (r *replica) abandonFates() {
	n := r.node
	if r.awaited.len() == 0 || n.leader != nil {
		return
	}
	// A voter that was removed while it was cut off may never be told so by consensus.
	removed := n.origin.healthy() && !slices.ContainsFunc(n.known.Load().voters, func(v consensus.Voter) bool { return v.Name == n.config.Name })
	if status := n.log.Status(); removed || status.Cluster == 0 || status.Role == consensus.RoleFailed {
		r.untrace()
	}
}

func (r *replica) untrace() {
	for i := range r.awaited.all() {
		if w := &r.awaited.all()[i]; !w.known {
			w.known, w.fate = true, Untraced
		}
	}
}

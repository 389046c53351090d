// Package consensus keeps one log of opaque entries on a few voters, with go.etcd.io/raft/v3. It owns the log and
// its snapshots on disk, the founding of a cluster, who votes, and the hand-over of leadership.
//
// A [Core] decides everything and has no goroutine, clock, socket or file of its own. A [Runner] gives it real
// ones, and package sim gives it simulated ones. Every node of a cluster runs one, since any may be made a voter.
package consensus

import "io"

// MaxEntry is the most data that one entry holds. A larger proposal is dropped.
const MaxEntry = 1<<31 - 1<<20

// Entry is a committed entry of the log.
type Entry struct {
	Term, Index uint64
	// Data is what was proposed. It may be kept, and must not be changed. It is empty in the entries that
	// consensus makes for itself, such as a term's first.
	Data []byte
}

// Log is what a Machine asks of consensus. Any goroutine may call it, and no call blocks or calls the Machine.
type Log interface {
	// Propose appends data, which must not be empty and now belongs to the log, as one entry. The proposals of a
	// term keep their order. If one is dropped, so are all later ones of that term, and Follow is called.
	Propose(term uint64, data []byte)
	// Confirm asks a majority whether this node still leads in term, in a round that starts after the call.
	// Rounds must rise within a term. The answer is Confirmed, with this round or a later one, or else Follow.
	Confirm(term, round uint64)
	// Rebuild makes the Machine get Restore and then every committed entry after that snapshot again. Calls of
	// Apply and Confirmed that were under way may still come first. Lead and Snapshot do not, if Rebuild is
	// called from within a method of the Machine.
	Rebuild()
	// Status describes the cluster as this node sees it.
	Status() Status
}

// Machine is the state that the log describes. It is called in order from one goroutine, and may block: that
// costs no election. A node that holds no log makes no calls.
type Machine interface {
	// Apply is given committed entries, the node's own proposals too, with no gap in their indexes. The slice
	// is only lent.
	Apply(entries []Entry)
	// Lead says that the node leads in term. The whole log has been applied, with that term's first entry.
	// It is called at most once for a term.
	Lead(term uint64)
	// Follow ends Lead: the Machine must propose no more. Earlier proposals may still commit. They have either
	// all been decided or been replaced by a snapshot once Apply gives an entry of a later term, or Restore is
	// called. Before a hand-over, what was proposed until Follow returns is still appended.
	Follow()
	// Confirmed says that the node still led in term after Confirm was called with round. Everything that was
	// committed by then has been applied.
	Confirmed(term, round uint64)
	// Snapshot captures the state after the entries applied so far. Between Lead and Follow it is instead the
	// state after every proposal made so far, and is used only if they all commit: Snapshot must then call
	// mark at the instant of the capture, under the lock that orders its calls of Propose. It may always do so.
	//
	// It returns nil if it cannot capture now, as when a deposed leader holds writes that are still undecided.
	// It is also called once, before anything else, on the voter whose keys seed a new cluster.
	Snapshot(mark func()) Capture
	// Restore replaces the whole state with what a Capture wrote. A nil reader means no keys. It comes before
	// the first Apply, after Rebuild, when the leader sends a snapshot, and with nil when the node stops being
	// a voter. It never comes between Lead and Follow. An error stops the voter.
	Restore(snapshot io.Reader) error
}

// Capture is a state that no later change affects. Its methods are called from another goroutine than the Machine's.
type Capture interface {
	// Encode writes the state. It is called at most once.
	Encode(w io.Writer) error
	// Release is called once, last, whether or not Encode was.
	Release()
}

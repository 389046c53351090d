package forward

import (
	"errors"
	"math"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// leader runs batches for one term, proposes their effects, and holds their answers until they are safe.
type leader struct {
	node          *Node
	cluster, term uint64

	waiting queue[*attachment] // with batches that have yet to run, which take turns
	entry   entry              // of this hold
	overrun []*attachment      // whose streams must be closed

	held      queue[held]
	heldBytes int
	// One round of confirmation is under way at a time, and all that is held meanwhile shares the next.
	asked, confirmed uint64
	announced        uint64 // the position that origins last heard
	undoing          bool
}

// held is a frame that may show what the keys held when it was made. That is safe once those writes are committed,
// and the node is known to have still led afterwards. The commit of any later entry proves both.
type held struct {
	to       *attachment
	kind     frameKind
	outcome  Outcome
	conn     uint64
	number   uint64
	recorded Epoch
	data     []byte

	next  uint64 // the position of the first entry that is proposed after it
	round uint64 // the first that starts after it, or noRound if only the commit of that entry will do
}

const noRound = math.MaxUint64

// Leading reports whether the node is between Host.Lead and Host.Follow.
func (n *Node) Leading() bool { return n.leader != nil }

// Write copies effects to the end of this hold's entry. It does nothing unless the node leads.
func (n *Node) Write(effects []byte) {
	if l := n.leader; l != nil {
		l.entry.effects, n.due = append(l.entry.effects, effects...), true
	}
}

// Written is the size of the effects in this hold's entry. Zero means that the next Write starts an entry.
func (n *Node) Written() int {
	if n.leader == nil {
		return 0
	}
	return len(n.leader.entry.effects)
}

// Congested reports that the log is far behind, so that writes which can wait, such as expiry, should.
func (n *Node) Congested() bool { return n.replica.undecidedBytes+n.Written() >= n.limits.uncommitted }

func (l *leader) flush() {
	l.closeOverrun()
	l.release()
	l.runBatches()
	if len(l.entry.effects) > 0 {
		l.propose()
	} else if all := l.held.all(); len(all) > 0 && l.asked == l.confirmed {
		if last := &all[len(all)-1]; last.round > l.asked && last.next > l.node.replica.records.position {
			l.asked++
			l.node.log.Confirm(l.term, l.asked)
		}
	}
	if l.undoing {
		l.undoIfIdle()
	}
}

func (l *leader) closeOverrun() {
	for len(l.overrun) > 0 {
		a := l.overrun[0]
		l.overrun = l.overrun[1:]
		a.stream.close(errors.New("the origin does not keep up with its answers and notices"))
	}
}

// runBatches takes one batch from each origin in turn, until the hold or a bound is used up.
func (l *leader) runBatches() {
	n := l.node
	for skipped := 0; skipped < l.waiting.len() && !l.undoing && !n.Congested() && l.heldBytes < n.limits.held; {
		if n.ranBatch && (len(l.entry.effects) >= n.limits.entry || n.lock.Spent()) {
			n.transport.Wake()
			return
		}
		a := l.waiting.pop()
		switch {
		case a.ended:
			continue
		case a.full():
			skipped++
		default:
			skipped, n.ranBatch = 0, true
			a.runNext()
		}
		if a.batches.len() > 0 {
			l.waiting.push(a)
		}
	}
}

func (l *leader) propose() {
	n := l.node
	data := l.entry.seal()
	n.replica.proposed(l.term, len(data))
	for i, h := range slices.Backward(l.held.all()) {
		if h.round <= l.asked || h.next < n.replica.records.position {
			break
		}
		// It may show this entry's writes, and a round can end before they are on disk.
		l.held.all()[i].round = noRound
		if len(data) > consensus.MaxEntry && h.recorded != 0 && !h.to.ended {
			// The log drops the entry and this node is deposed. Sent again, the batch would depose the next leader too.
			h.to.stream.send(frameAnswer, nil, uint64(h.to.epoch), h.conn, h.number, uint64(Unknown), 0)
		}
	}
	n.log.Propose(l.term, data)
}

func (l *leader) hold(h held) {
	h.next, h.round = l.node.replica.records.position+1, l.asked+1
	l.held.push(h)
	l.heldBytes += len(h.data) + overhead
	h.to.heldBytes += len(h.data) + overhead
	l.node.due = true
}

func (l *leader) release() {
	committed := l.node.replica.committed()
	for l.held.len() > 0 {
		if h := l.held.first(); committed < h.next && (committed+1 < h.next || l.confirmed < h.round) {
			return
		}
		h := l.held.pop()
		l.heldBytes -= len(h.data) + overhead
		h.to.heldBytes -= len(h.data) + overhead
		switch s, epoch := h.to.stream, uint64(h.to.epoch); {
		case h.to.ended:
		case h.kind == frameAnswer:
			s.send(h.kind, h.data, epoch, h.conn, h.number, uint64(h.outcome), uint64(h.recorded))
		case h.kind == frameBlocked:
			s.send(h.kind, h.data, epoch, h.conn, h.number)
		default:
			s.send(h.kind, h.data, epoch, h.conn)
		}
	}
}

// announce tells an origin that this node leads, and how far its answers have got.
func (l *leader) announce(s *Stream) {
	if l.release(); s.attachment == nil || !s.attachment.overrun {
		s.send(frameLead, nil, l.cluster, l.term, l.node.replica.committed())
	}
}

func (l *leader) announceToAll() {
	l.announced = l.node.replica.committed()
	for _, s := range l.node.callers {
		if s.greeted {
			l.announce(s)
		}
	}
}

// announceProgress lets origins tell their batches from those whose records are forgotten later.
func (l *leader) announceProgress() {
	if l.announced != l.node.replica.committed() {
		l.announceToAll()
	}
}

// resign tells each origin which of its batches may yet have an effect, and drops all that it holds for them.
func (l *leader) resign() {
	l.closeOverrun()
	doubtful := map[*attachment][]byte{}
	for _, h := range l.held.all() {
		if h.recorded != 0 || h.outcome == Unknown {
			doubtful[h.to] = appendNumbers(doubtful[h.to], h.number)
		}
	}
	for _, s := range slices.Clone(l.node.callers) {
		if !s.greeted {
			continue
		}
		if a := s.attachment; a != nil {
			s.send(frameEnded, doubtful[a], l.term, uint64(a.epoch))
			a.end()
		} else {
			s.send(frameEnded, nil, l.term, 0)
		}
		s.sendHeartbeat() // the successor may have become a voter since the last
	}
}

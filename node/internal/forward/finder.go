package forward

import (
	"slices"
	"time"
)

const (
	// wantedFor is how long a stream is kept after its node was last named as a voter or leader.
	wantedFor = 2 * time.Second
	// The least time between two dials of a node, without a leader and with one.
	redialSearching, redialAttached = 100 * time.Millisecond, 500 * time.Millisecond
	// membersAsked is how many other nodes are asked at a time while no voter that is known leads.
	membersAsked = 3
)

// finder keeps a stream open to every voter, so that a new leader can announce itself at once.
type finder struct {
	node       *Node
	peers      []*peer
	nextMember int
}

type peer struct {
	stream            *Stream
	dialled, lastWant time.Duration
}

// offer is a node's claim to lead. The zero value is none.
type offer struct {
	cluster, term uint64
	position      uint64 // up to which it has sent all answers
}

// want keeps a stream to the named node for a while.
func (f *finder) want(name string) {
	n := f.node
	if i := slices.IndexFunc(f.peers, func(p *peer) bool { return p.stream.name == name }); i >= 0 {
		f.peers[i].lastWant = n.awake
	} else if name != "" && len(f.peers) < maxPeers && !n.stopped {
		f.peers = append(f.peers, &peer{stream: n.dial(name), dialled: n.awake, lastWant: n.awake})
	}
}

func (f *finder) wantAll(h *heartbeat) {
	f.want(h.leader)
	for _, voter := range h.voters {
		f.want(voter.Name)
	}
}

// learn takes in a heartbeat. While the origin has a leader with a majority, only that one is believed.
func (f *finder) learn(from *Stream, h *heartbeat) {
	n := f.node
	fromLeader := from == n.origin.stream
	if fromLeader || n.origin.stream == nil && h.term > n.known.Load().term {
		n.known.Store(h)
	}
	if fromLeader || !n.origin.healthy() {
		f.wantAll(h)
	}
}

func (f *finder) tick(heartbeatDue bool) {
	n := f.node
	f.want(n.config.Name)
	redial := redialAttached
	if !n.origin.healthy() {
		redial = redialSearching
		f.wantAll(n.known.Load())
		if heartbeatDue {
			f.askMembers()
		}
	}
	f.peers = slices.DeleteFunc(f.peers, func(p *peer) bool {
		unwanted := n.awake-p.lastWant > wantedFor && p.stream != n.origin.stream
		if unwanted {
			p.stream.close(nil)
		}
		return unwanted
	})
	for _, p := range f.peers {
		if p.stream.checkSilence(); p.stream.closed && n.awake-p.dialled >= redial {
			p.stream, p.dialled = n.dial(p.stream.name), n.awake
		}
		if own := p.stream.twin; own != nil && heartbeatDue {
			own.sendHeartbeat()
		}
	}
}

// refresh dials again, at once, every node that is not being heard. One that has just restarted may be the next leader.
func (f *finder) refresh() {
	n := f.node
	for _, p := range f.peers {
		if s := p.stream; s.closed || s.twin == nil && (!s.greeted || n.awake-s.heard > 2*HeartbeatEvery) {
			s.close(nil)
			p.stream, p.dialled = n.dial(s.name), n.awake
		}
	}
}

// askMembers finds the voters when all that this node knew have been replaced.
func (f *finder) askMembers() {
	members := f.node.transport.Members()
	for range min(membersAsked, len(members)) {
		f.nextMember = (f.nextMember + 1) % len(members)
		f.want(members[f.nextMember])
	}
}

// better returns the stream of a leader to which the origin should attach, or nil. It never goes back to an earlier
// term: that leader could run a batch that a later one has already been sent.
func (f *finder) better() (best *Stream) {
	o := &f.node.origin
	var foreign *Stream
	for _, p := range f.peers {
		switch s := p.stream; {
		case s.closed || s.offer.term == 0 || s == o.stream && s.offer.term == o.offer.term:
		case s.offer.cluster != o.offer.cluster:
			foreign = s
		case s.offer.term < o.offer.term || s.offer.term == o.offer.term && o.stream != nil:
		case best == nil || s.offer.term > best.offer.term:
			best = s
		}
	}
	if best == nil && o.stream == nil {
		return foreign
	}
	return best
}

func (f *finder) closeAll() {
	for _, p := range f.peers {
		p.stream.close(nil)
	}
}

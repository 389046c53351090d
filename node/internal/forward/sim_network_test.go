package forward_test

import (
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// socket is one end of a simulated TCP connection. A cut delays its bytes and loses none, and those sent before
// Close still arrive, however late.
type socket struct {
	owner  *process
	peer   *socket
	stream *forward.Stream
	closed bool

	segments [][]byte // on their way to the peer; nil is the end of the connection
	backlog  int
	stalled  time.Duration // until then
}

const retransmitAfter = 200 * time.Millisecond

// Dial reaches the process that runs now. If there is none, it is refused or hears nothing.
func (p *process) Dial(name string, stream *forward.Stream) forward.Wire {
	near := p.newSocket()
	near.stream = stream
	if far := p.run.processes[name]; far != nil && !far.ended {
		near.peer = far.newSocket()
		near.peer.peer = near
	} else if p.run.Rand.IntN(2) == 0 {
		p.After(p.run.Latency(), stream.Closed)
	}
	return near
}

func (p *process) newSocket() *socket {
	s := &socket{owner: p}
	p.sockets = append(p.sockets, s)
	return s
}

func (s *socket) Send(frames []byte) {
	if s.closed || s.peer == nil {
		return
	}
	frames = slices.Clone(frames)
	if random := s.owner.run.Rand; random.IntN(8) == 0 {
		split := 1 + random.IntN(len(frames)-1)
		s.queue(frames[:split])
		frames = frames[split:]
	}
	s.queue(frames)
}

func (s *socket) Backlog() int { return s.backlog }

func (s *socket) Close() {
	if !s.closed && s.peer != nil {
		s.queue(nil)
	}
	s.closed = true
}

func (s *socket) queue(segment []byte) {
	s.backlog += len(segment)
	if s.segments = append(s.segments, segment); len(s.segments) == 1 {
		s.owner.run.After(s.owner.run.Latency(), s.transmit)
	}
}

func (s *socket) transmit() {
	r, peer := s.owner.run, s.peer
	switch {
	case peer.owner.ended || s.owner.ended && !s.owner.closesSockets:
	case r.Now() < s.stalled || !r.Connected(s.owner.Name, peer.owner.Name):
		r.After(retransmitAfter, s.transmit)
	default:
		for _, segment := range s.segments {
			peer.owner.After(0, func() { peer.receive(segment) })
		}
		s.segments, s.backlog = nil, 0
	}
}

func (s *socket) receive(segment []byte) {
	if s.stream == nil {
		s.stream = s.owner.node.Accept(s)
	}
	if segment == nil {
		s.stream.Closed()
	} else {
		s.stream.Receive(segment)
	}
}

// reset ends the connection at this end. The other hears of it after what is on its way.
func (s *socket) reset() {
	if s.stream != nil {
		s.owner.After(0, s.stream.Closed)
	}
}

func (p *process) beat() {
	p.sockets = slices.DeleteFunc(p.sockets, func(s *socket) bool { return s.closed })
	heartbeat := p.node.Heartbeat()
	for _, s := range p.sockets {
		if s.stream != nil {
			s.Send(heartbeat)
		}
	}
	p.After(forward.HeartbeatEvery, p.beat)
}

package forward

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
)

// Wire is the sending half of an ordered, reliable connection. Its methods neither block nor call the Node.
type Wire interface {
	// Send queues a copy of whole frames.
	Send(frames []byte)
	// Backlog is how much of them the network has yet to take. When much of it has gone, call [Node.Work].
	Backlog() int
	// Close ends the connection. What is queued may be lost.
	Close()
}

// Stream is a Node's end of a connection. Its exported methods are for one goroutine, and take the lock themselves.
type Stream struct {
	// Fixed.
	node    *Node
	dialled bool // by this node, which is the origin on it

	// Owned by that goroutine.
	partial []byte // the start of a frame

	// Guarded by the lock.
	wire    Wire    // nil between a node and itself
	twin    *Stream // the other end in that case
	out     []byte
	spare   []byte
	name    string // of the other node
	boot    uint64
	greeted bool
	closed  bool
	heard   time.Duration

	offer      offer       // if dialled: the other node's claim to lead
	attachment *attachment // if not: the epoch that the other node has here
}

// Accept returns the Stream for a connection that another node dialled. It takes the lock itself.
func (n *Node) Accept(wire Wire) *Stream {
	n.enter()
	defer n.leave()
	s := &Stream{node: n, wire: wire}
	n.accept(s)
	return s
}

func (n *Node) accept(s *Stream) {
	n.callers = append(n.callers, s)
	if s.greet(); n.stopped || len(n.callers) > maxCallers {
		s.close(nil)
	}
}

func (n *Node) dial(name string) *Stream {
	s := &Stream{node: n, dialled: true, name: name}
	if name == n.config.Name {
		s.twin = &Stream{node: n, twin: s}
		n.accept(s.twin)
	} else {
		s.wire = n.transport.Dial(name, s)
	}
	s.greet()
	return s
}

func (s *Stream) greet() {
	config := &s.node.config
	s.heard = s.node.awake
	s.send(frameHello, appendBytes(nil, config.Name), protocolVersion, config.Boot)
}

// Receive takes the next bytes of the connection, which are only lent.
func (s *Stream) Receive(data []byte) {
	buffered := len(s.partial) > 0
	if buffered {
		s.partial = append(withRoom(s.partial, len(data)), data...)
		data = s.partial
	}
	whole, err := wholeFrames(data)

	n := s.node
	n.enter()
	if s.handle(data[:whole]); err != nil {
		s.close(err)
	}
	closed := s.closed
	n.leave()

	if closed {
		s.partial = nil
	} else if whole > 0 || !buffered {
		s.partial = append(emptied(s.partial), data[whole:]...)
	}
}

// withRoom grows the start of a large frame in few steps, which append does not, and by what has come, not by
// what the header announces.
func withRoom(partial []byte, more int) []byte {
	if len(partial) < frameHeader || cap(partial)-len(partial) >= more {
		return partial
	}
	size, _ := bodySize(partial) // checked when it came
	return slices.Grow(partial, more+min(3*len(partial), frameHeader+size-len(partial)))
}

// Closed says that the connection has ended, or could not be made.
func (s *Stream) Closed() {
	s.node.enter()
	defer s.node.leave()
	s.close(nil)
}

func (s *Stream) handle(frames []byte) {
	s.heard = s.node.awake
	for len(frames) > 0 && !s.closed {
		kind, body, rest := cutFrame(frames)
		if err := s.handleFrame(kind, &body); err != nil {
			s.close(fmt.Errorf("frame of kind %d: %w", kind, err))
		}
		frames = rest
	}
	s.node.origin.noteHeard(s)
}

var errUnexpected = errors.New("not expected here")

func (s *Stream) handleFrame(kind frameKind, f *fields) error {
	switch {
	case kind == frameHello && !s.greeted:
		return s.handleHello(f)
	case kind == frameHeartbeat && (!s.greeted || !s.dialled):
		return nil
	case !s.greeted:
		return errUnexpected
	case s.dialled:
		return s.node.origin.handle(s, kind, f)
	case kind == frameAttach:
		return s.handleAttach(f)
	case s.attachment != nil:
		return s.attachment.handle(kind, f)
	case kind > frameAttach && kind <= frameAcknowledge:
		return nil // of an epoch that has ended, as the origin has been told
	}
	return errUnexpected
}

func (s *Stream) handleHello(f *fields) error {
	if version := f.number(); version != protocolVersion {
		return fmt.Errorf("the peer forwards by protocol %d and this node by %d: run the same release on both", version, protocolVersion)
	}
	boot, name := f.number(), f.name()
	if err := f.end(); err != nil {
		return err
	}
	if s.boot, s.greeted = boot, true; !s.dialled {
		s.name = name
		s.sendHeartbeat()
		if l := s.node.leader; l != nil {
			l.announce(s)
		}
	}
	return nil
}

// output returns the buffer to which frames are appended, and has it sent in the next Flush.
func (s *Stream) output() []byte {
	if n := s.node; len(s.out) == 0 {
		n.unflushed, n.due = append(n.unflushed, s), true
	}
	return s.out
}

func (s *Stream) send(kind frameKind, tail []byte, numbers ...uint64) {
	s.out = appendFrame(s.output(), kind, tail, numbers...)
}

func (s *Stream) sendHeartbeat() { s.out = append(s.output(), s.node.Heartbeat()...) }

func (s *Stream) backlog() int {
	if s.wire == nil {
		return len(s.out)
	}
	return len(s.out) + s.wire.Backlog()
}

func (n *Node) flushStreams() {
	// Frames to the node itself may lengthen the list.
	for i := 0; i < len(n.unflushed); i++ {
		s := n.unflushed[i]
		frames := s.out
		s.out, s.spare = s.spare, nil
		switch {
		case s.closed:
		case s.twin != nil:
			s.twin.handle(frames)
		default:
			s.wire.Send(frames)
		}
		s.spare = emptied(frames)
	}
	clear(n.unflushed)
	n.unflushed = n.unflushed[:0]
}

func (s *Stream) checkSilence() {
	if s.twin == nil && s.node.awake-s.heard > maxSilence {
		s.close(nil)
	}
}

// close ends the stream and its epoch. The cause is nil unless the peer is at fault.
func (s *Stream) close(cause error) {
	if s.closed {
		return
	}
	n := s.node
	s.closed, n.due = true, true
	if cause != nil && n.awake >= n.quietUntil {
		n.quietUntil = n.awake + 10*time.Second
		n.config.Logger.Error("closed a stream of forwarded commands", zap.String("peer", s.name), zap.Error(cause))
	}
	if s.twin != nil {
		s.twin.close(nil)
	} else {
		s.wire.Close()
	}
	if s.dialled {
		n.origin.streamClosed(s)
		return
	}
	n.callers = slices.DeleteFunc(n.callers, func(other *Stream) bool { return other == s })
	if s.attachment != nil {
		s.attachment.end()
	}
}

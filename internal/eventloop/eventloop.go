// Package eventloop serves many connections from a few goroutines, on Linux. A connection that waits has no
// goroutine, and the output of all those that are ready at once is written after the last has had its turn.
//
// A loop keeps only short work. A connection whose turns are long gets a goroutine for as long as it has input, a wide
// fan-out is written in the background, and a turn that blocks keeps its goroutine while a new one takes the loop over.
package eventloop

import (
	"net"
	"runtime"
	"sync"
)

// Next is what a handler waits for after a turn.
type Next uint8

const (
	// Input asks for a turn when the socket has input, or is woken.
	Input Next = iota
	// Wake asks for a turn only when the socket is woken.
	Wake
	// Again asks for another turn, after those of the others that are ready.
	Again
	// End asks for the call of Handler.End.
	End
)

// Handler is the reader of a connection. One goroutine at a time calls it.
type Handler interface {
	// Serve takes one turn. Once it has left output to the Turn, it must not wait for anything.
	Serve(*Turn) Next
	// End is the last call, on a goroutine of its own.
	End()
}

// Group is the loops of one node. A nil Group has none, and adopts nothing.
type Group struct {
	loops   []*loop
	running sync.WaitGroup // every goroutine of the loops
}

// maxLoops is more than it takes to keep a node's one lock busy.
const maxLoops = 16

// New starts a loop for every two cores. The other cores are left to long turns, wide fan-outs, the disk and the
// kernel's share of the traffic. On a system without epoll it returns errors.ErrUnsupported.
func New() (*Group, error) { return newGroup(min(max(runtime.GOMAXPROCS(0)/2, 1), maxLoops)) }

func newGroup(loops int) (*Group, error) {
	g := new(Group)
	for range loops {
		p, err := newPoller()
		if err != nil {
			g.Close()
			return nil, err
		}
		g.loops = append(g.loops, startLoop(p, g))
	}
	return g, nil
}

// Adopt moves a TCP or Unix socket to one of the loops, closes conn and returns a *Socket. Any other
// connection is returned as it is, and so is one for which the system has no descriptor to spare.
func (g *Group) Adopt(conn net.Conn) net.Conn {
	if g == nil {
		return conn
	}
	fd, err := duplicate(conn)
	if err != nil {
		return conn
	}
	l := g.loops[int(fd)%len(g.loops)]
	s := newSocket(l, fd, conn)
	if err := l.add(s); err != nil {
		s.Close()
		return conn
	}
	conn.Close()
	return s
}

// Close ends the loops and waits for their goroutines. Every Handler.End must have returned.
func (g *Group) Close() {
	if g == nil {
		return
	}
	for _, l := range g.loops {
		l.stop()
	}
	g.running.Wait()
	for _, l := range g.loops {
		l.poller.close()
	}
}

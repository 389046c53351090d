//go:build unix

package upgrade_test

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// network forwards TCP streams to nodes, and can lose what they carry. It
// forwards no UDP, for which memberlist falls back on TCP.
type network struct {
	mu       sync.Mutex
	dropping bool
	open     []net.Conn
}

// route returns the flags of a node whose peers reach it through the network.
func (n *network) route(t *testing.T) []string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := strconv.Itoa(redistest.FreePort(t))
	t.Cleanup(func() {
		listener.Close()
		n.reset()
	})
	go func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			to, err := net.Dial("tcp", "127.0.0.1:"+port)
			if err != nil {
				from.Close()
				continue
			}
			n.mu.Lock()
			n.open = append(n.open, from, to)
			n.mu.Unlock()
			go n.forward(from, to)
			go n.forward(to, from)
		}
	}()
	return []string{"--gossip-port", port, "--advertise", listener.Addr().String()}
}

func (n *network) forward(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		size, err := from.Read(buffer)
		n.mu.Lock()
		dropping := n.dropping
		n.mu.Unlock()
		if err == nil && !dropping {
			_, err = to.Write(buffer[:size])
		}
		if err != nil {
			return
		}
	}
}

// drop loses all bytes until reset.
func (n *network) drop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dropping = true
}

// reset closes every stream, and lets new ones work.
func (n *network) reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.open {
		conn.Close()
	}
	n.open, n.dropping = nil, false
}

// flow is numbered messages from one node to a subscriber on another.
type flow struct {
	from           *server
	subscriber     *redistest.Client
	channel        string
	sent, received int
}

func newFlow(from, to *server) *flow {
	f := &flow{from: from, subscriber: to.dial(), channel: from.Address}
	f.subscriber.Do("SUBSCRIBE", f.channel)
	return f
}

func (f *flow) publish() {
	for range 100 {
		f.sent++
		f.from.run(fmt.Sprint("PUBLISH ", f.channel, " ", f.sent))
	}
}

// check publishes more, and expects every message so far, once and in order.
func (f *flow) check() {
	f.from.t.Helper()
	for f.publish(); f.received < f.sent; {
		f.received++
		f.subscriber.Expect(fmt.Sprintf(`*["message" %q "%d"]`, f.channel, f.received))
	}
}

func TestVersionsResumeAfterAResetOrAFreeze(t *testing.T) {
	inBothOrders(t, func(t *testing.T, first, second version) {
		var wire network
		a := first.start(t, append(wire.route(t), "--link-timeout", "500ms")...)
		b := second.start(t, append(wire.route(t), "--link-timeout", "500ms", "--join", a.Mesh)...)
		awaitLinks(t, a, b)
		toB, toA := newFlow(a, b), newFlow(b, a)
		toB.check()
		toA.check()

		wire.drop()
		toB.publish()
		toA.publish()
		wire.reset()
		toB.check()
		toA.check()

		for frozen, f := range map[*server]*flow{b: toB, a: toA} {
			awaitLinks(t, a, b)
			must(t, frozen.Signal(syscall.SIGSTOP))
			f.publish()
			redistest.Eventually(t, "the link to time out", func() bool { return f.from.meshFigure("links") == 0 })
			f.publish()
			must(t, frozen.Signal(syscall.SIGCONT))
			toB.check()
			toA.check()
		}
		if opened := a.meshFigure("links_opened"); opened < 4 {
			t.Errorf("the link opened %d times, so it was not broken three times", opened)
		}
		expectNoGaps(t, a, b)
	})
}

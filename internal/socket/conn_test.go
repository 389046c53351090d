package socket

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testReadSize = 4 << 10
	// overfull is more than the kernel takes for a peer that does not read.
	overfull = 12 << 20
)

// wrapped hides a TCP connection's type, and so takes the portable path.
type wrapped struct{ *net.TCPConn }

type pair struct {
	*Conn
	peer    net.Conn
	peerTCP *net.TCPConn
	writes  atomic.Int64 // calls of onWrite
}

func onEveryPath(t *testing.T, test func(*testing.T, *pair)) {
	for _, path := range []string{"direct", "portable", "loop", "direct TLS", "portable TLS", "loop TLS"} {
		t.Run(path, func(t *testing.T) { test(t, newPair(t, path)) })
	}
}

func newPair(t *testing.T, path string) *pair {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	peer, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	must(t, err)
	t.Cleanup(func() { peer.Close() })
	must(t, errors.Join(peer.SetReadBuffer(256<<10), peer.SetDeadline(time.Now().Add(redistest.Patience))))
	conn, err := listener.Accept()
	must(t, err)
	p, portable := &pair{peer: peer, peerTCP: peer}, strings.HasPrefix(path, "portable")
	if portable {
		conn = wrapped{conn.(*net.TCPConn)}
	}
	if strings.HasPrefix(path, "loop") {
		loops, err := eventloop.New()
		if err != nil {
			conn.Close()
			t.Skip("this platform has no event loop:", err)
		}
		t.Cleanup(loops.Close)
		conn = loops.Adopt(conn)
	}
	if strings.HasSuffix(path, "TLS") {
		p.peer, conn = shakeHands(t, peer, conn, LargeStep)
	}
	p.Conn = new(Conn)
	p.Init(conn, testReadSize, func() { p.writes.Add(1) })
	t.Cleanup(p.Close)
	if !portable && p.direct == nil && p.onLoop == nil {
		t.Skip("this platform has no direct path")
	}
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *pair) add(data []byte) {
	var b Buffer
	b.Append(data)
	p.Enqueue(&b)
}

func (p *pair) send(data []byte) {
	p.add(data)
	p.Flush()
}

func TestWakeBelowWakesTheReaderWhenLittleIsPending(t *testing.T) {
	for name, queue := range map[string]func(*pair, []byte){
		"plain": (*pair).add,
		"after an unencoded chunk": func(p *pair, data []byte) {
			chunk := NewUnencodedChunk(data[:1], nil, func(to io.Writer, data []byte) error {
				_, err := to.Write(data)
				return err
			})
			defer chunk.Release()
			var b Buffer
			b.Share(chunk)
			b.Append(data[1:])
			p.Enqueue(&b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryPath(t, func(t *testing.T, p *pair) {
				const low = 1 << 10
				queue(p, make([]byte, overfull))
				p.WakeBelow(low)
				waiter := &roomWaiter{conn: p.Conn, low: low, ended: make(chan struct{})}
				p.Serve(waiter)
				p.Flush()
				_, err := io.CopyN(io.Discard, p.peer, overfull)
				must(t, err)
				select {
				case <-waiter.ended:
				case <-time.After(redistest.Patience):
					t.Fatalf("no wake with %d bytes pending", p.Pending())
				}
			})
		})
	}
}

// roomWaiter is a reader that ends in its first turn with less than low bytes pending.
type roomWaiter struct {
	conn  *Conn
	low   int64
	ended chan struct{}
}

func (w *roomWaiter) Serve(*eventloop.Turn) eventloop.Next {
	if w.conn.Pending() < w.low {
		return eventloop.End
	}
	return eventloop.Wake
}

func (w *roomWaiter) End() { close(w.ended) }

func TestReadKeepsWhatIsNotConsumed(t *testing.T) {
	onEveryPath(t, func(t *testing.T, p *pair) {
		sent := randomBytes(1, 4<<20)
		go func() {
			_, _ = p.peer.Write(sent) // a failure shows as missing input
			p.peer.Close()
		}()
		sizes, consumed := []int{1, 100, testReadSize - 1, 3 * testReadSize, 7, 1<<20 + 1, 2}, 0
		for i := 0; ; {
			input, err := p.Read()
			if err != nil {
				if !errors.Is(err, io.EOF) || !bytes.Equal(input, sent[consumed:]) {
					t.Fatalf("ended with %v and %d bytes left, want EOF and %d", err, len(input), len(sent)-consumed)
				}
				return
			}
			if held := p.input.capacity(); held > 16*max(len(input), testReadSize) {
				t.Fatalf("%d bytes of input take %d", len(input), held)
			}
			for ; len(input) >= sizes[i]; i = (i + 1) % len(sizes) {
				if !bytes.HasPrefix(sent[consumed:], input[:sizes[i]]) {
					t.Fatalf("wrong input at %d", consumed)
				}
				p.Consume(sizes[i])
				input, consumed = input[sizes[i]:], consumed+sizes[i]
			}
		}
	})
}

func TestAQuietReaderWaitsWithLittleMemoryEvenAfterABurst(t *testing.T) {
	for _, path := range []string{"portable", "portable TLS"} {
		p := newPair(t, path)
		p.SetMaxRead(512 << 10)
		for _, size := range []int{4 << 20, 1} {
			go func() { _, _ = p.peer.Write(make([]byte, size)) }() // a failure shows as missing input
			for left := size; left > 0; {
				input, err := p.Read()
				must(t, err)
				p.Consume(len(input))
				left -= len(input)
			}
		}
		p.Interrupt()
		if _, err := p.Read(); !errors.Is(err, ErrInterrupted) {
			t.Fatal(err)
		}
		if held := p.inbound().capacity(); held > 8*QuietRead {
			t.Errorf("%s: it holds %d bytes", path, held)
		}
	}
}

func TestInterruptLeavesTheConnectionIntact(t *testing.T) {
	onEveryPath(t, func(t *testing.T, p *pair) {
		expect := func(want string, wantErr error) {
			t.Helper()
			if got, err := p.Read(); string(got) != want || !errors.Is(err, wantErr) {
				t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
			}
		}
		p.Interrupt()
		expect("", ErrInterrupted)
		_, _ = p.peer.Write([]byte("a"))
		expect("a", nil)
		go p.Interrupt()
		expect("a", ErrInterrupted)
		_, _ = p.peer.Write([]byte("b"))
		expect("ab", nil)
	})
}

func TestFlushNeverWaitsForThePeer(t *testing.T) {
	onEveryPath(t, func(t *testing.T, p *pair) {
		sent := randomBytes(2, overfull)
		for piece := range slices.Chunk(sent, 40_000) {
			p.send(piece)
		}
		if p.Pending() == 0 {
			t.Fatal("the socket never filled")
		}
		got := make([]byte, len(sent))
		_, err := io.ReadFull(p.peer, got)
		must(t, err)
		if !bytes.Equal(got, sent) {
			t.Fatal("the output changed on its way")
		}
		redistest.Eventually(t, "the counts to settle", func() bool { return p.Pending() == 0 && p.Written() == overfull && p.writes.Load() > 0 })
	})
}

func TestConcurrentFlushesKeepTheQueuesOrder(t *testing.T) {
	onEveryPath(t, func(t *testing.T, p *pair) {
		const senders, each = 4, 3000
		var lock sync.Mutex
		var next uint32
		var sending sync.WaitGroup
		defer sending.Wait()
		for range senders {
			sending.Go(func() {
				for range each {
					batch := NewBatch()
					lock.Lock()
					p.add(binary.BigEndian.AppendUint32(nil, next))
					next++
					batch.Add(p.Conn, p.Pending())
					lock.Unlock()
					batch.Flush()
				}
			})
		}
		got := make([]uint32, senders*each)
		must(t, binary.Read(p.peer, binary.BigEndian, got))
		for i, n := range got {
			if n != uint32(i) {
				t.Fatalf("number %d is %d", i, n)
			}
		}
	})
}

func TestFinishDeliversEverythingDespiteUnreadInput(t *testing.T) {
	onEveryPath(t, func(t *testing.T, p *pair) {
		p.add(make([]byte, overfull))
		p.Finish()
		p.send([]byte("too late"))
		var lingering sync.WaitGroup
		defer lingering.Wait()
		lingering.Go(p.Linger)
		_, err := p.peer.Write(make([]byte, overfull))
		must(t, err)
		if n, err := io.Copy(io.Discard, p.peer); n != overfull || err != nil {
			t.Errorf("got %d bytes and %v, want %d", n, err, overfull)
		}
	})
}

func TestEveryEndReleasesAStuckWriter(t *testing.T) {
	for name, end := range map[string]func(*pair){
		"abort":      func(p *pair) { p.Abort(); p.Flush() },
		"close":      func(p *pair) { p.Close() },
		"peer reset": func(p *pair) { _ = p.peerTCP.SetLinger(0); p.peer.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			onEveryPath(t, func(t *testing.T, p *pair) {
				p.send(make([]byte, overfull))
				p.send([]byte("queued behind it"))
				end(p)
				p.Linger()
				p.send([]byte("too late"))
				if p.Pending() != 0 || p.Written() >= overfull {
					t.Errorf("%d bytes pending and %d written", p.Pending(), p.Written())
				}
			})
		})
	}
}

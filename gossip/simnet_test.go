package gossip

import (
	"bytes"
	"context"
	"errors"
	"log"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/memberlist"
)

var (
	errSimRefused = syscall.ECONNREFUSED
	errSimReset   = errors.New("connection reset")
)

// simNet is an in-memory network for a synctest bubble. Each machine has one
// address and listens on DefaultPort.
type simNet struct {
	latency time.Duration
	window  int // bytes in flight in one direction of a stream

	mu       sync.Mutex // guards the machines and streams too
	machines map[netip.Addr]*machine
	faults   map[simPath]pathFault
	names    map[string][]netip.Addr
	streams  map[*simConn]bool // ends that are not closed
}

// simPath is one direction between two addresses.
type simPath struct{ from, to netip.Addr }

func (p simPath) String() string { return p.from.String() + ">" + p.to.String() }

type pathFault uint8

const (
	// dropsAll loses packets, and holds up streams until it is lifted.
	dropsAll pathFault = iota + 1
	// dropsLarge holds up a stream at its first write above simMTU, as a path
	// with a wrong MTU does. Handshakes without a key fit.
	dropsLarge
)

const simMTU = 1000

func newSimNet(latency time.Duration, window int) *simNet {
	return &simNet{
		latency: latency, window: window, machines: map[netip.Addr]*machine{},
		faults: map[simPath]pathFault{}, names: map[string][]netip.Addr{}, streams: map[*simConn]bool{},
	}
}

// change alters the network, and has every stream look at it again.
func (n *simNet) change(alter func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	alter()
	for c := range n.streams {
		c.wake()
	}
}

func (n *simNet) breakPath(from, to netip.Addr, fault pathFault) {
	n.change(func() { n.faults[simPath{from, to}] = fault })
}

func (n *simNet) cut(a, b netip.Addr) {
	n.breakPath(a, b, dropsAll)
	n.breakPath(b, a, dropsAll)
}

func (n *simNet) heal() { n.change(func() { clear(n.faults) }) }

// reset aborts the streams between two addresses, and loses what is in flight.
func (n *simNet) reset(a, b netip.Addr) {
	n.change(func() {
		for c := range n.streams {
			if c.machine.addr == a && c.other.machine.addr == b {
				c.wasReset, c.other.wasReset = true, true
			}
		}
	})
}

func (n *simNet) setName(name string, addrs ...netip.Addr) {
	n.change(func() { n.names[name] = addrs })
}

// machine is one run of a host. It implements network and memberlist.Transport.
type machine struct {
	net      *simNet
	addr     netip.Addr
	packets  chan *memberlist.Packet
	accepted chan net.Conn

	listening bool
	// A frozen machine takes connections, but reads, writes and closes nothing.
	// Its timers do run: a bubble cannot stop the clock for some goroutines only.
	frozen bool
	dead   bool // lost power, so that its streams fall silent
}

func (n *simNet) newMachine(addr netip.Addr) *machine {
	h := &machine{net: n, addr: addr, packets: make(chan *memberlist.Packet, 64), accepted: make(chan net.Conn, 2*maxPendingHandshakes)}
	n.change(func() { n.machines[addr] = h })
	return h
}

func (h *machine) setFrozen(frozen bool) { h.net.change(func() { h.frozen = frozen }) }
func (h *machine) powerOff()             { h.net.change(func() { h.dead = true }) }

func (h *machine) carriesLocked(to netip.Addr, size int) bool {
	fault := h.net.faults[simPath{h.addr, to}]
	return !h.dead && fault != dropsAll && (fault != dropsLarge || size <= simMTU)
}

func (h *machine) listen(netip.AddrPort, *log.Logger) (memberlist.Transport, uint16, error) {
	h.net.change(func() { h.listening = true })
	return h, DefaultPort, nil
}

func (h *machine) lookup(_ context.Context, host string) ([]netip.Addr, error) {
	h.net.mu.Lock()
	defer h.net.mu.Unlock()
	if addrs := h.net.names[host]; len(addrs) > 0 {
		return addrs, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

func (h *machine) dial(ctx context.Context, addr string) (net.Conn, error) {
	const retransmit = time.Second
	for wait := 2 * h.net.latency; pause(ctx, wait); wait = retransmit {
		if conn, err := h.connect(netip.MustParseAddrPort(addr).Addr()); conn != nil || err != nil {
			return conn, err
		}
	}
	return nil, ctx.Err()
}

// connect returns neither a connection nor an error if nothing answers.
func (h *machine) connect(to netip.Addr) (net.Conn, error) {
	h.net.mu.Lock()
	defer h.net.mu.Unlock()
	there := h.net.machines[to]
	switch {
	case there == nil || h.frozen || !h.carriesLocked(to, 0) || !there.carriesLocked(h.addr, 0):
		return nil, nil
	case !there.listening || len(there.accepted) == cap(there.accepted):
		return nil, errSimRefused
	}
	near, far := newSimConnLocked(h), newSimConnLocked(there)
	near.other, far.other = far, near
	there.accepted <- far
	return near, nil
}

func (h *machine) WriteTo(packet []byte, addr string) (time.Time, error) {
	to, packet := netip.MustParseAddrPort(addr).Addr(), bytes.Clone(packet)
	time.AfterFunc(h.net.latency, func() {
		h.net.mu.Lock()
		defer h.net.mu.Unlock()
		there := h.net.machines[to]
		if there != nil && !there.dead && !there.frozen && !h.frozen && h.carriesLocked(to, len(packet)) && len(there.packets) < cap(there.packets) {
			there.packets <- &memberlist.Packet{Buf: packet, From: h.netAddr(), Timestamp: time.Now()}
		}
	})
	return time.Now(), nil
}

func (h *machine) netAddr() net.Addr {
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(h.addr, DefaultPort))
}

func (h *machine) FinalAdvertiseAddr(ip string, port int) (net.IP, int, error) {
	return net.ParseIP(ip).To4(), port, nil
}

func (h *machine) PacketCh() <-chan *memberlist.Packet { return h.packets }
func (h *machine) StreamCh() <-chan net.Conn           { return h.accepted }

func (h *machine) DialTimeout(string, time.Duration) (net.Conn, error) {
	return nil, errors.New("the mesh must dial through its network")
}

func (h *machine) Shutdown() error {
	h.net.change(func() { h.listening = false })
	for {
		select {
		case conn := <-h.accepted:
			conn.Close()
		default:
			return nil
		}
	}
}

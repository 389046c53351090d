package gossip

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"syscall"
	"time"
)

const (
	firstRetry = 20 * time.Millisecond
	// relaysPerAttempt is how many members are asked to relay before the direct
	// path has its next turn.
	relaysPerAttempt = 2
	// fullRatePeers is how many peers without a link are dialled at the full rate. More share that rate,
	// or the dials that follow an overload would keep the overload going.
	fullRatePeers = 8
)

// route is a way to reach a peer: through the named member at addr, or directly
// if via is empty.
type route struct {
	addr netip.AddrPort
	via  string
}

// dialPlan is what to do next about a peer's link.
type dialPlan struct {
	wait     time.Duration
	routes   []route // to try in order after the wait
	replaces uint64
}

// keepLinked is the goroutine that dials a peer whenever it lacks a direct
// link, until the peer has left or is forgotten.
func (m *Mesh) keepLinked(p *peer) {
	for failures := 0; ; {
		m.Lock()
		gone, plan := p.forgotten || p.state == left, m.planLocked(p, failures)
		m.Unlock()
		if gone {
			return
		}
		var due <-chan time.Time
		if len(plan.routes) > 0 {
			due = time.After(plan.wait)
		}
		select {
		case <-m.ctx.Done():
			return
		case <-p.redial:
			failures = 0
		case <-due:
			if m.attempt(p, plan) {
				failures = 0
			} else {
				failures++
			}
		}
	}
}

func (m *Mesh) planLocked(p *peer, failures int) dialPlan {
	timeout := m.config.LinkTimeout
	plan := dialPlan{replaces: p.generation}
	direct := route{addr: p.addr}
	if p.link != nil {
		if p.link.via != "" {
			plan.wait, plan.routes = jitter(max(p.relayPeriod, timeout)), []route{direct}
		}
		return plan
	}
	if tries := failures + p.shortLivedLinks; tries > 0 {
		longest := min(timeout/2, time.Second)
		if p.state == retired {
			longest *= 4
		}
		plan.wait = jitter(min(firstRetry<<min(tries-1, 10), longest))
		if excess := m.unlinkedLocked() - fullRatePeers; excess > 0 {
			plan.wait += rand.N(2*longest*time.Duration(excess)/fullRatePeers + 1)
		}
	}
	if relays := m.relayRoutesLocked(p); p.stalledDirect && failures == 0 && len(relays) > 0 {
		plan.routes = []route{relays[0], direct}
	} else {
		plan.routes = append([]route{direct}, relays...)
	}
	return plan
}

// unlinkedLocked counts the peers that may be running and have no link.
func (m *Mesh) unlinkedLocked() (peers int) {
	for _, p := range m.peers {
		if p.link == nil && p.state != left && p.state != retired {
			peers++
		}
	}
	return peers
}

func jitter(d time.Duration) time.Duration { return d - rand.N(d/4+1) }

// relayRoutesLocked picks, at random, members with a direct link that is alive.
func (m *Mesh) relayRoutesLocked(p *peer) (routes []route) {
	for _, l := range m.links {
		if l.via == "" && l.peer.name != p.name && m.nowLocked()-l.heardAt < m.config.LinkTimeout/2 {
			routes = append(routes, route{addr: l.peer.addr, via: l.peer.name})
		}
	}
	rand.Shuffle(len(routes), func(i, j int) { routes[i], routes[j] = routes[j], routes[i] })
	return routes[:min(len(routes), relaysPerAttempt)]
}

// attempt tries a plan's routes, and reports whether the plan is done with:
// a link opened, from either side, or none is needed any more.
func (m *Mesh) attempt(p *peer, plan dialPlan) (done bool) {
	var accepted bool // the peer agreed to a link
	var busy bool     // it runs, but cannot take a link now
	var gone bool     // its address answers, but the boot no longer runs there
	for _, r := range plan.routes {
		m.Lock()
		done = p.generation != plan.replaces || p.state == left
		m.Unlock()
		if done {
			return true
		}
		began := m.uptime()
		request := hello{Purpose: toLink, Target: p.boot, Replaces: plan.replaces, Via: r.via}
		err := m.reach(m.ctx, r, request, func(stream net.Conn, answer hello) error {
			accepted = true
			return m.adopt(stream, answer, request, began)
		})
		if err == nil {
			return true
		}
		m.logHandshake(r.addr.String(), err)
		busy = busy || errors.Is(err, refusedBusy)
		gone = gone || r.via == "" && (errors.Is(err, refusedBoot) || errors.Is(err, syscall.ECONNREFUSED))
		if errors.Is(err, refusedLeft) {
			// This is how a leaving node learns that its goodbye arrived.
			m.Lock()
			m.setStateLocked(p, left)
			m.Unlock()
			return true
		}
	}
	m.Lock()
	// A stream that ends after the hellos was usually superseded by the peer's own dial, so Start goes on waiting.
	p.dialFailed = p.dialFailed || !accepted
	p.endedBeforeInterest = p.endedBeforeInterest || gone && !accepted && m.wantedSince == never
	if !p.unreachable && !accepted && !busy && p.link == nil && p.generation == plan.replaces {
		p.unreachable = true
		m.membersChangedLocked()
	}
	m.Unlock()
	return false
}

// routeOf returns the route that a link takes.
func (m *Mesh) routeOf(l *link) route {
	for _, relay := range m.openLinks() {
		if relay.peer.name == l.via {
			return route{addr: relay.peer.addr, via: l.via}
		}
	}
	return route{addr: l.peer.addr}
}

// reach makes a request of its target by a route, and goes on if it is accepted.
func (m *Mesh) reach(ctx context.Context, r route, request hello, then func(stream net.Conn, answer hello) error) error {
	return m.dial(ctx, r.addr, func(conn net.Conn) (err error) {
		if r.via != "" {
			_ = conn.SetDeadline(time.Now().Add(m.config.LinkTimeout))
			if conn, _, err = m.call(conn, hello{Purpose: toRelay, Target: request.Target, Service: request.Service}); err != nil {
				return err
			}
		}
		stream, answer, err := m.call(conn, request)
		if err != nil {
			return err
		}
		return then(stream, answer)
	})
}

// dial connects and runs a handshake, each within half the link timeout. It
// closes the connection if the handshake fails or ctx ends meanwhile.
func (m *Mesh) dial(ctx context.Context, addr netip.AddrPort, handshake func(net.Conn) error) error {
	timeout := m.config.LinkTimeout / 2
	// TCP repeats a lost SYN only after a second, by when the log of a saturated
	// link has stopped holding its publishers. A new connection is quicker.
	conn, err := m.connect(ctx, addr, timeout/4)
	if cause := net.Error(nil); errors.As(err, &cause) && cause.Timeout() {
		conn, err = m.connect(ctx, addr, timeout*3/4)
	}
	if err != nil {
		return err
	}
	limitUnsent(conn)
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(timeout))
	err = handshake(conn)
	if !stop() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
	}
	return err
}

func (m *Mesh) connect(ctx context.Context, addr netip.AddrPort, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return m.network.dial(ctx, addr.String())
}

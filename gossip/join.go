package gossip

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

const (
	// startWait bounds how long Start waits for the first links.
	startWait = 3 * time.Second
	// joinInterval is the pause between rounds of joining.
	joinInterval = time.Second
	// lookupRetry is the pause, at the start, before a name that did not resolve is tried again.
	lookupRetry = 200 * time.Millisecond
	// parallelJoins bounds the addresses tried at once.
	parallelJoins = 64
	// parallelMerges bounds those of them with which whole member lists are exchanged at once. The
	// first exchange usually makes the others needless; more than one keeps a slow peer from holding them up.
	parallelMerges = 3
)

// keepJoining is the goroutine that joins for ever, since memberlist does not
// heal a long partition by itself. It closes attempted after the first round that
// resolves every name or finds a member, or when the start-up wait is over: DNS
// may learn of a service only after its first nodes have started.
func (m *Mesh) keepJoining(starting context.Context, attempted chan<- struct{}) {
	for !m.joinRound() && m.memberlist.NumMembers() == 1 && starting.Err() == nil {
		if !pause(m.ctx, lookupRetry) {
			break
		}
	}
	close(attempted)
	for pause(m.ctx, jitter(joinInterval)) {
		m.joinRound()
	}
}

// joinRound joins every seed, resolved afresh, that is not a linked member, and
// every linked peer that memberlist has lost. The peers' diallers find those
// that are lost altogether. It reports whether every seed resolved.
func (m *Mesh) joinRound() (resolved bool) {
	var lost []netip.AddrPort
	var handled sync.Map // of netip.AddrPort
	handled.Store(m.addr, true)
	m.Lock()
	leaving := m.leaving
	for _, l := range m.links {
		if l.peer.member {
			handled.Store(l.peer.addr, true)
		} else if l.via == "" {
			lost = append(lost, l.peer.addr)
		}
	}
	m.Unlock()
	if leaving {
		return true
	}

	var joins errgroup.Group
	joins.SetLimit(parallelJoins)
	try := func(addrs []netip.AddrPort) {
		for _, addr := range addrs {
			if _, done := handled.LoadOrStore(addr, true); !done {
				joins.Go(func() error { m.join(addr); return nil })
			}
		}
	}
	var lookups errgroup.Group
	for _, seed := range m.config.Join {
		lookups.Go(func() error {
			ctx, cancel := context.WithTimeout(m.ctx, startWait)
			defer cancel()
			addrs, err := m.resolve(ctx, seed, DefaultPort)
			if err != nil && m.ctx.Err() == nil {
				m.sampledLogger.Warn("cannot resolve a name to join; will keep trying", zap.String("name", seed), zap.Error(err))
			}
			try(addrs)
			return err
		})
	}
	try(lost)
	resolved = lookups.Wait() == nil
	_ = joins.Wait() // join logs its own errors
	return resolved
}

// join asks who is at an address before it lets memberlist in, since the
// handshake can name a mismatch where memberlist would only drop the stream.
func (m *Mesh) join(addr netip.AddrPort) {
	var there hello
	err := m.dial(m.ctx, addr, func(conn net.Conn) (err error) {
		defer conn.Close()
		_, there, err = m.call(conn, hello{Purpose: toProbe})
		return err
	})
	if err == nil {
		err = m.merge(addr, there.Boot)
	}
	if _, refused := errors.AsType[refusal](err); refused {
		m.logHandshake(addr.String(), err)
	} else if err != nil && m.ctx.Err() == nil {
		m.sampledLogger.Info("cannot join an address; will keep trying", zap.Stringer("address", addr), zap.Error(err))
	}
}

// merge exchanges member lists with a boot, unless it has become a member by the time that its turn comes.
func (m *Mesh) merge(addr netip.AddrPort, boot bootID) (err error) {
	m.merges <- struct{}{} // each exchange ends with memberlist's TCPTimeout, or with the mesh
	defer func() { <-m.merges }()
	m.Lock()
	m.applyMemberEventsLocked()
	p := m.peers[boot]
	needless := boot == m.boot || m.leaving || p != nil && (p.member || p.state == left)
	m.Unlock()
	if needless {
		return nil
	}
	if _, err = m.memberlist.Join([]string{addr.String()}); err == nil {
		m.merged.Store(true)
	}
	return err
}

// AwaitJoiners gives the running peers that name this node as their seed time to
// find it, after Start. It returns at once if the node has joined a peer itself, and has a link.
func (m *Mesh) AwaitJoiners(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*joinInterval)
	defer cancel()
	m.Lock()
	joined := m.merged.Load() && len(m.links) > 0
	m.Unlock()
	if !joined {
		m.await(ctx, func() bool { return m.firstLinksTriedLocked() && m.knowsPeersOfALinkLocked() })
	}
}

// knowsPeersOfALinkLocked reports whether some peer has told of its own links, and all are to nodes that this one
// knows. A peer that finds this node opens a link before it passes its member list on.
func (m *Mesh) knowsPeersOfALinkLocked() bool {
	known := map[string]bool{m.boot.String(): true}
	for boot := range m.peers {
		known[boot.String()] = true
	}
	return slices.ContainsFunc(m.links, func(l *link) bool {
		for boot := range l.paths {
			if !known[boot] {
				return false
			}
		}
		return len(l.paths) > 0
	})
}

// firstLinksTriedLocked reports whether every known peer is linked, or a dial
// to it has failed.
func (m *Mesh) firstLinksTriedLocked() bool {
	m.applyMemberEventsLocked()
	for _, p := range m.peers {
		m.retireIfReplacedLocked(p)
		if l := p.link; l != nil && !l.established || l == nil && p.state < failed && !p.dialFailed {
			return false
		}
	}
	return true
}

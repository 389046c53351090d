package gossip

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// leaveBroadcastWait bounds the wait for memberlist to tell others of a leave.
const leaveBroadcastWait = time.Second

// Leave sends every peer what it still lacks and a goodbye, waiting for them
// until ctx ends, and then leaves the membership. Nothing may be published
// from here on. Close must follow, and not run at the same time.
func (m *Mesh) Leave(ctx context.Context) {
	if m.memberlist == nil || m.ctx.Err() != nil {
		return
	}
	m.Lock()
	m.leaving = true
	for _, l := range m.links {
		l.markDirty()
	}
	m.Unlock()

	var missed []string
	m.await(ctx, func() (drained bool) {
		missed, drained = missed[:0], true
		for _, p := range m.peers {
			// A failed peer is not worth waiting for, but may only be cut off.
			reachable := p.state == joined || p.link != nil
			if reachable || p.state == failed {
				missed = append(missed, p.name)
			}
			drained = drained && !reachable
		}
		return drained
	})
	if len(missed) > 0 {
		m.logger.Warn("leaving without a goodbye to some peers; they will report a gap", zap.Strings("peers", missed))
	}
	// A timeout means only that others find out by probing.
	_ = m.memberlist.Leave(leaveBroadcastWait)
}

// Close stops the mesh and waits for its goroutines. Without Leave, peers see a crash.
func (m *Mesh) Close() {
	m.cancel()
	m.Lock()
	m.leaving = true
	for len(m.links) > 0 {
		m.links[0].close(errClosed)
	}
	m.trimLocked() // no tick will come to release publishers
	m.Unlock()
	if m.memberlist != nil {
		_ = m.memberlist.Shutdown() // it logs its errors and returns nil
	}
	m.workers.Wait()
}

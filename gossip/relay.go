package gossip

import (
	"errors"
	"net"
	"time"
)

// maxRelays bounds the links of other members that pass through one node. Each
// takes two goroutines and two buffers of relayBuffer.
const (
	maxRelays   = 512
	relayBuffer = 64 << 10
)

// serviceIdleTimeout ends a service's relayed stream, which may rightly be silent in one direction.
const serviceIdleTimeout = 10 * time.Minute

// relay splices a stream through to a member with which this node has a direct
// link. The two ends then shake hands with each other as on any stream.
func (m *Mesh) relay(stream net.Conn, request hello) error {
	refuse := func(err error) error { return errors.Join(refusedRelay, err, m.answer(stream, refusedRelay)) }
	l := m.linkTo(request.Target)
	if l == nil || l.via != "" {
		return refuse(nil)
	}
	select {
	case m.relays <- struct{}{}:
		defer func() { <-m.relays }()
	default:
		return refuse(errors.New("too many relays"))
	}
	// By twice the link timeout, the two ends have closed a silent link.
	idleTimeout := 2 * m.config.LinkTimeout
	if request.Service != "" {
		idleTimeout = serviceIdleTimeout
	}
	err := m.dial(m.ctx, l.peer.addr, func(onward net.Conn) error {
		if err := m.answer(stream, ""); err != nil {
			return err
		}
		m.workers.Go(func() { m.splice(stream, onward, idleTimeout) })
		m.splice(onward, stream, idleTimeout)
		return nil
	})
	if err != nil {
		return refuse(err)
	}
	return nil
}

// splice copies one direction, and ends both when it fails or is silent for too long.
func (m *Mesh) splice(to, from net.Conn, idleTimeout time.Duration) {
	defer to.Close()
	defer from.Close()
	buffer := make([]byte, relayBuffer)
	for {
		_ = from.SetReadDeadline(time.Now().Add(idleTimeout))
		n, readErr := from.Read(buffer)
		_ = to.SetWriteDeadline(time.Now().Add(idleTimeout))
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

package gossip

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

var errSuperseded = errors.New("another link to the peer opened meanwhile")

// accept serves a stream that began with streamMagic. It calls identified once the
// other side has sent its hello, or failed to.
func (m *Mesh) accept(conn net.Conn, identified func()) {
	began := m.uptime()
	limitUnsent(conn)
	stream, request, err := m.listen(conn)
	identified()
	if err == nil {
		switch request.Purpose {
		case toProbe:
			err = m.answer(stream, "")
		case toRelay:
			err = m.relay(stream, request)
		case toFetch:
			err = m.acceptFetch(stream, request)
		case toService:
			err = m.acceptService(stream, request)
		case toLink:
			if err = m.acceptLink(stream, request, began); err == nil {
				return
			}
		default:
			err = fmt.Errorf("unknown purpose %.60q", request.Purpose)
		}
	}
	conn.Close()
	m.logHandshake(conn.RemoteAddr().String(), err)
}

func (m *Mesh) acceptLink(stream net.Conn, request hello, began time.Duration) error {
	reason := m.linkRefusal(request)
	if err := m.answer(stream, reason); err != nil {
		return err
	}
	if reason != "" {
		return reason
	}
	return m.adopt(stream, request, request, began)
}

// linkRefusal returns the reason to refuse a link, or nothing.
func (m *Mesh) linkRefusal(request hello) refusal {
	switch {
	case request.Target != m.boot || request.Boot == m.boot:
		return refusedBoot
	case m.busyFor() > m.config.LinkTimeout/2:
		// The dialler would give up first, and each of its tries would queue for the lock.
		return refusedBusy
	}
	m.Lock()
	defer m.Unlock()
	if p := m.peers[request.Boot]; p != nil && p.state == left {
		return refusedLeft
	}
	return ""
}

// leads reports whether this node decides which stream is the link to a peer.
// Either side may dial, so both may at once; the one with the lower boot id
// numbers each stream that it takes, and the other follows the highest number.
func (m *Mesh) leads(peer bootID) bool { return m.boot < peer }

// adopt makes a stream the link to the peer that introduced itself on it.
func (m *Mesh) adopt(stream net.Conn, peer, request hello, began time.Duration) (err error) {
	var generation uint64
	hasRevision1, startedBy := min(peer.Revision, m.revision) >= 1, m.uptime()-max(peer.Uptime, 0)
	if !m.leads(peer.Boot) {
		if !hasRevision1 {
			// Such a peer encodes its whole table before it sends the generation.
			_ = stream.SetDeadline(time.Now().Add(m.config.LinkTimeout))
		}
		if err := binary.Read(stream, binary.LittleEndian, &generation); err != nil {
			return err
		}
	}
	_ = stream.SetDeadline(time.Time{})
	if host, ok := m.lock.(loopLock); ok {
		stream = socket.Adopt(host.EventLoops(), stream)
	}
	defer func() {
		if err != nil {
			stream.Close() // the caller's is no longer the socket
		}
	}()

	m.Lock()
	defer m.Unlock()
	if m.ctx.Err() != nil {
		return errClosed
	}
	p := m.peerLocked(peer.Boot, peer.Name, peer.Addr)
	p.clientPort, p.startedBy = peer.ClientPort, min(p.startedBy, startedBy)
	m.compareServicesLocked(p, peer.Services)
	switch {
	case p.state == left:
		return refusedLeft
	case !m.leads(p.boot):
		if generation <= p.generation {
			return errSuperseded
		}
	case p.link != nil && p.link.generation > request.Replaces:
		return errSuperseded
	default:
		m.generation++
		generation = m.generation
	}
	m.openLinkLocked(p, stream, linkTerms{
		generation: generation, via: request.Via, handshakeAt: began,
		hasRevision1: hasRevision1, takesFacts: min(peer.Revision, m.revision) >= factsRevision,
		takesPresence: min(peer.Revision, m.revision) >= presenceRevision,
	})
	return nil
}

// logHandshake logs a failed handshake, as a warning if the nodes' settings disagree.
func (m *Mesh) logHandshake(address string, err error) {
	if err == nil {
		return
	}
	switch reason, _ := errors.AsType[refusal](err); reason {
	case refusedVersion, refusedKey, refusedNoKey, refusedCluster:
		m.sampledLogger.Warn("peer refused: "+string(reason), zap.String("address", address), zap.Error(err))
	default:
		m.logger.Debug("handshake failed", zap.String("address", address), zap.Error(err))
	}
}

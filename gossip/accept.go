package gossip

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"
)

var errSuperseded = errors.New("another link to the peer opened meanwhile")

// accept serves a stream that began with streamMagic. It calls greeted once the
// handshake no longer depends on a stranger.
func (m *Mesh) accept(conn net.Conn, greeted func()) {
	began := m.uptime()
	limitUnsent(conn)
	stream, request, err := m.listen(conn)
	greeted()
	if err == nil {
		switch request.Purpose {
		case toProbe:
			err = m.answer(stream, "")
		case toRelay:
			err = m.relay(stream, request.Target)
		case toKeeper:
			err = m.acceptKeeper(stream, request)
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
	var reason refusal
	m.Lock()
	if request.Target != m.boot || request.Boot == m.boot {
		reason = refusedBoot
	} else if p := m.peers[request.Boot]; p != nil && p.state == left {
		reason = refusedLeft
	}
	m.Unlock()
	if err := m.answer(stream, reason); err != nil {
		return err
	}
	if reason != "" {
		return reason
	}
	return m.adopt(stream, request, request, began)
}

// leads reports whether this node decides which stream is the link to a peer.
// Either side may dial, so both may at once; the one with the lower boot id
// numbers each stream that it takes, and the other follows the highest number.
func (m *Mesh) leads(peer bootID) bool { return m.boot < peer }

// adopt makes a stream the link to the peer that introduced itself on it.
func (m *Mesh) adopt(stream net.Conn, peer, request hello, began time.Duration) error {
	var generation uint64
	if !m.leads(peer.Boot) {
		if err := binary.Read(stream, binary.LittleEndian, &generation); err != nil {
			return err
		}
	}
	_ = stream.SetDeadline(time.Time{})

	m.Lock()
	defer m.Unlock()
	if m.ctx.Err() != nil {
		return errClosed
	}
	p := m.peerLocked(peer.Boot, peer.Name, peer.Addr)
	p.clientPort = peer.ClientPort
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
	m.openLinkLocked(p, stream, generation, request.Via, began)
	return nil
}

// logHandshake logs a failed handshake: loudly if the nodes' settings disagree.
func (m *Mesh) logHandshake(address string, err error) {
	if err == nil {
		return
	}
	switch reason, _ := errors.AsType[refusal](err); reason {
	case refusedVersion, refusedKey, refusedNoKey, refusedCluster:
		m.seldom.Warn("peer refused: "+string(reason), zap.String("address", address), zap.Error(err))
	default:
		m.logger.Debug("handshake failed", zap.String("address", address), zap.Error(err))
	}
}

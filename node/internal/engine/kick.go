package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/token"
)

// A stream to the kick service carries the length of a sub in 2 bytes and the sub, and is answered
// with the number of clients closed in 4. Both numbers are little-endian.
const (
	// kickService names the mesh's service, and the fact by which a node says that it has it.
	kickService = "kick"
	// kickTimeout bounds the wait for a peer, the dial included.
	kickTimeout = 2 * time.Second
)

// holder is the clients of this node whose tokens have one sub.
type holder struct {
	sub     string
	clients []*Client
}

// AddHolder records, until its connection has closed, that it holds a token with this sub.
func (s *State) AddHolder(c *Client, sub string) {
	s.removeHolder(c)
	h, found := s.holders.Get(sub)
	if !found {
		h = &holder{sub: sub}
		s.holders.Put(sub, h)
	}
	m := c.asMember()
	m.holder, m.holderPlace = h, int32(len(h.clients))
	h.clients = append(h.clients, c)
}

// Holders counts this node's clients whose tokens have this sub.
func (s *State) Holders(sub string) int {
	if h, found := s.holders.Get(sub); found {
		return len(h.clients)
	}
	return 0
}

func (s *State) removeHolder(c *Client) {
	if c.member == nil || c.member.holder == nil {
		return
	}
	h := c.member.holder
	last := len(h.clients) - 1
	h.clients[last].member.holderPlace = c.member.holderPlace
	h.clients[c.member.holderPlace] = h.clients[last]
	h.clients[last], h.clients, c.member.holder = nil, h.clients[:last], nil
	if last == 0 {
		s.holders.Delete(h.sub)
	}
}

// KickResult is the outcome of Kick.
type KickResult struct {
	Closed int
	// Unreached names, in order, the members that may still have such clients.
	Unreached []string
}

// Kick closes the clients whose tokens have a sub of at most token.MaxSubjectBytes bytes, on every node. The result comes within seconds.
func (s *State) Kick(sub string) <-chan KickResult {
	var peers []string
	members := s.mesh.MembersLocked()
	for _, m := range members {
		// A peer whose facts are known to lack the service is of an earlier release, and takes no tokens.
		factsKnown := m.State == gossip.StateAlive || m.Facts != nil
		if m.Name != members[0].Name && (!factsKnown || m.Facts[kickService] != "") {
			peers = append(peers, m.Name)
		}
	}
	e, result := s.engine, make(chan KickResult, 1)
	e.helpers.Go(func() { result <- e.kickEverywhere(sub, slices.Compact(peers)) })
	return result
}

func (e *Engine) kickEverywhere(sub string, peers []string) (result KickResult) {
	closed, errs := make([]int, len(peers)), make([]error, len(peers))
	var asking sync.WaitGroup
	for i, peer := range peers {
		asking.Go(func() { closed[i], errs[i] = e.kickOn(peer, sub) })
	}
	result.Closed = e.kickHere(sub)
	asking.Wait()
	for i, peer := range peers {
		if result.Closed += closed[i]; errs[i] != nil {
			result.Unreached = append(result.Unreached, peer)
			e.state.options.SampledLogger.Warn("MESH KICK got no answer from a peer", zap.String("peer", peer), zap.Error(errs[i]))
		}
	}
	return result
}

func (e *Engine) kickHere(sub string) (closed int) {
	s := e.acquire(duringScript, false)
	defer e.Release()
	h, found := s.holders.Get(sub)
	if !found {
		return 0
	}
	// The copy keeps a user who reconnects as fast as this closes from making it last.
	for _, c := range slices.Clone(h.clients) {
		if !c.closing {
			s.Dismiss(c, ClosedByKick)
			closed++
		}
		s.budget.Charge(killWork)
		e.YieldIfSpent()
	}
	return closed
}

func (e *Engine) kickOn(peer, sub string) (int, error) {
	deadline := time.Now().Add(kickTimeout)
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	stream, err := e.kicks.Dial(ctx, peer)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	_ = stream.SetDeadline(deadline)
	if _, err := stream.Write(append(binary.LittleEndian.AppendUint16(nil, uint16(len(sub))), sub...)); err != nil {
		return 0, err
	}
	var closed uint32
	err = binary.Read(stream, binary.LittleEndian, &closed)
	return int(closed), err
}

// serveKicks lets peers close this node's token holders. The mesh must not have started.
func (e *Engine) serveKicks(mesh *gossip.Mesh) {
	e.kicks = mesh.OptionalService(kickService)
	e.kicks.Handle(func(stream net.Conn) {
		_ = stream.SetDeadline(time.Now().Add(kickTimeout))
		if sub, err := readKick(stream); err == nil { // the peer reports any failure
			_ = binary.Write(stream, binary.LittleEndian, uint32(e.kickHere(sub)))
		}
	})
	_ = mesh.SetFactLocked(kickService, "1") // it is within the limits on facts
}

func readKick(stream io.Reader) (string, error) {
	var size uint16
	if err := binary.Read(stream, binary.LittleEndian, &size); err != nil {
		return "", err
	}
	if size > token.MaxSubjectBytes {
		return "", fmt.Errorf("a sub of %d bytes, where %d is the most", size, token.MaxSubjectBytes)
	}
	sub := make([]byte, size)
	_, err := io.ReadFull(stream, sub)
	return string(sub), err
}

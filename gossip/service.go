package gossip

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

// nextRouteAfter is how long a route to a service is tried alone, before the next is tried beside it.
const nextRouteAfter = 100 * time.Millisecond

// Service is a kind of stream that members open to each other by name. Its streams use the mesh's
// port and key, but not its links. None of its methods takes or waits for the mesh's lock.
type Service struct {
	mesh     *Mesh
	name     string
	optional bool // it is left out of the hello
	serve    atomic.Pointer[func(net.Conn)]
}

// Service declares a service, before Start. A node that has services and a peer that has none still
// carry each other's messages, and log an error.
func (m *Mesh) Service(name string) *Service {
	if m.services[name] == nil {
		m.services[name] = &Service{mesh: m, name: name}
	}
	return m.services[name]
}

// OptionalService is Service for one that a peer may lack. Peers are not told of it, since they take
// any service in a hello to mean that keys are shared.
func (m *Mesh) OptionalService(name string) *Service {
	s := m.Service(name)
	s.optional = true
	return s
}

// Handle gives each incoming stream to serve, in a goroutine of its own. Until then they are refused.
// A stream is closed when serve returns or the mesh closes, and Close waits for serve.
func (s *Service) Handle(serve func(net.Conn)) { s.serve.Store(&serve) }

// Members names the other members that are linked, or that memberlist takes for alive.
func (s *Service) Members() []string {
	names := s.mesh.directory.alive()
	for _, l := range s.mesh.openLinks() {
		names = append(names, l.peer.name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == s.mesh.config.Name })
}

// Dial opens a stream to the service on the named member, whatever memberlist thinks of its health.
// The stream has no deadline, and is the caller's to close.
func (s *Service) Dial(ctx context.Context, member string) (net.Conn, error) {
	ways := s.waysTo(member)
	if len(ways) == 0 {
		return nil, fmt.Errorf("no member of the mesh is named %q", member)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.mesh.ctx, cancel)()

	var attempts sync.WaitGroup
	var winner atomic.Pointer[net.Conn]
	errs, failed := make([]error, len(ways)), make(chan struct{}, len(ways))
	for i, w := range ways {
		if i > 0 {
			select {
			case <-ctx.Done():
				continue
			case <-failed:
			case <-time.After(nextRouteAfter):
			}
		}
		attempts.Go(func() {
			var stream net.Conn
			if stream, errs[i] = s.open(ctx, w, member); errs[i] != nil {
				failed <- struct{}{}
			} else if winner.CompareAndSwap(nil, &stream) {
				cancel()
			} else {
				stream.Close()
			}
		})
	}
	attempts.Wait()
	if stream := winner.Load(); stream != nil {
		return socket.Direct(*stream), nil
	}
	return nil, fmt.Errorf("reach %s on %s: %w", s.name, member, errors.Join(errs...))
}

// way is a route, with the boot that a relay is asked for.
type way struct {
	route
	boot bootID
}

// waysTo lists a member's addresses, the likeliest first, and the relay that its link takes, if it does.
func (s *Service) waysTo(member string) (ways []way) {
	for _, addr := range s.mesh.directory.addresses(member) {
		ways = append(ways, way{route: route{addr: addr}})
	}
	for _, l := range s.mesh.openLinks() {
		if l.peer.name == member && l.via != "" {
			ways = append(ways, way{s.mesh.routeOf(l), l.peer.boot})
		}
	}
	return ways
}

func (s *Service) open(ctx context.Context, w way, member string) (opened net.Conn, err error) {
	request := hello{Purpose: toService, Service: s.name, Member: member, Target: w.boot, Via: w.via}
	err = s.mesh.reach(ctx, w.route, request, func(stream net.Conn, _ hello) error {
		opened = stream
		return stream.SetDeadline(time.Time{})
	})
	return opened, err
}

func (m *Mesh) acceptService(stream net.Conn, request hello) error {
	var reason refusal
	s := m.services[request.Service]
	switch {
	case request.Member != m.config.Name:
		reason = refusedMember
	case s == nil || s.serve.Load() == nil:
		reason = refusedService
	}
	if err := m.answer(stream, reason); err != nil {
		return err
	}
	if reason != "" {
		return reason
	}
	_ = stream.SetDeadline(time.Time{})
	(*s.serve.Load())(socket.Direct(stream))
	return nil
}

// serviceNames lists the services that are not optional.
func (m *Mesh) serviceNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.services)), func(name string) bool { return m.services[name].optional })
}

// compareServicesLocked logs, once for each boot, a peer that differs in whether it has services. Shared
// keys are the program's only ones that are not optional.
func (m *Mesh) compareServicesLocked(p *peer, theirs []string) {
	if here, there := len(m.serviceNames()) > 0, len(theirs) > 0; here != there && !p.servicesDiffer {
		p.servicesDiffer = true
		m.logger.Error("nodes disagree on whether keys are shared, so their clients see different keys; give every node the same --shared-keys",
			zap.String("peer", p.name), zap.Bool("shared_here", here), zap.Bool("shared_there", there))
	}
}

// Package webhost is the engine as the HTTP port sees it. Its methods take the
// engine's lock themselves, and never hold it while a request is read or written.
package webhost

import (
	"net/netip"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// Options are what a Host needs.
type Options struct {
	Engine   *engine.Engine
	Sessions *session.Dispatcher
	Gateway  *browser.Gateway
	// Ready reports whether the node is serving clients. It must not take the lock.
	Ready func() bool
	// Addr is that of the HTTP port.
	Addr netip.AddrPort
	// CertificateExpiry is called without the lock. Without TLS it is nil, or returns the zero time.
	CertificateExpiry func() time.Time
}

// Host implements web.Node, which describes the methods.
type Host struct {
	options  Options
	engine   *engine.Engine
	rankings rankings
}

var _ web.Node = (*Host)(nil)

// New returns a host. It has no goroutines, so it needs no closing.
func New(options Options) *Host { return &Host{options: options, engine: options.Engine} }

// Ready implements web.Node.
func (h *Host) Ready() bool { return h.options.Ready() }

// Stuck implements web.Node.
func (h *Host) Stuck() bool { return h.engine.Stuck() }

// MaxMessageBytes implements web.Node.
func (h *Host) MaxMessageBytes() int64 {
	s := h.engine.AcquireOrBusy()
	defer h.engine.Release()
	return int64(s.Settings().Parser.MaxBulk)
}

// CatchingUp implements web.Node.
func (h *Host) CatchingUp() bool {
	s := h.engine.AcquireOrBusy()
	defer h.engine.Release()
	keys := s.SharedKeysFigures()
	return keys != nil && keys.CatchingUp(s.Settings().Name)
}

// Figures implements web.Node.
func (h *Host) Figures() (f *figures.Figures) {
	h.engine.DoOrBusy(func(s *engine.State) { f = s.Figures() })
	if expiry := h.options.CertificateExpiry; expiry != nil {
		f.Server.CertificateExpiry = expiry()
	}
	return f
}

// Details implements web.Node.
func (h *Host) Details() (d web.Details) {
	d.Channels, d.Slowest = h.rankings.get(h.engine)
	var events []engine.MeshEvent
	h.engine.DoOrBusy(func(s *engine.State) {
		if events = s.RecentEvents(); len(s.PeersWithOtherUsers) > 0 {
			d.Warnings = append(d.Warnings, "Users or passwords differ between this node and "+strings.Join(s.PeersWithOtherUsers, ", ")+
				". Compare ACL LIST, and give every node the same.")
		}
	})
	for _, e := range events {
		d.Events = append(d.Events, web.Event{Time: e.Time, Event: string(e.Type), Node: e.Node, Reason: string(e.Reason), Boot: e.Boot})
	}
	return d
}

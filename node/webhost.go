package node

import (
	"net/netip"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/version"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// webHost is the node as its HTTP port sees it. Its methods take the lock themselves.
type webHost struct{ *Node }

func (h webHost) Ready() bool { return h.ready.Load() }

func (h webHost) TakeSocket(open int64) bool {
	return open < h.sockets.maxClients.Load()+spareHTTPConnections && h.sockets.take(h.sockets.forHTTP)
}

func (h webHost) ReleaseSocket() { h.sockets.release() }

func (h webHost) Admits(password string) (admitted, required bool) {
	h.mesh.Lock()
	want := h.config.RequirePass
	h.mesh.Unlock()
	return passwordMatches(want, []byte(password)), want != ""
}

func (h webHost) Figures() web.Figures {
	var expiry time.Time
	if h.certificates != nil {
		expiry = h.certificates.Expiry() // it reads files, so not under the lock
	}
	h.mesh.Lock()
	defer h.mesh.Unlock()
	c, s, mesh, disk := &h.config, &h.stats, h.mesh.StatsLocked(), h.disk.StatusLocked()
	f := web.Figures{
		Name: c.Name, Cluster: c.ClusterName, Version: version.String(), UptimeSeconds: int64(time.Since(h.started).Seconds()),

		Clients: len(h.clients) + h.followers, MaxClients: c.MaxClients, Subscriptions: h.broker.Subscriptions(),
		Connections: s.connections, RejectedConnections: s.rejectedConnections, FailedLogins: s.failedLogins,
		Commands: s.commands, Published: s.published, Delivered: s.delivered, ClosedClients: map[string]uint64{},

		Sent: mesh.MessagesSent, Received: mesh.MessagesReceived, BytesSent: mesh.BytesSent, BytesReceived: mesh.BytesReceived,
		LinksOpened: mesh.LinksOpened, Replays: mesh.Replays, Gaps: mesh.Gaps, ReplayLogBytes: mesh.LogBytes, PublishersHeld: h.full(),

		KeysBytes: h.keys.Memory(), MaxMemory: int64(c.MaxMemory), LogEnabled: disk.LogEnabled, LogBytes: disk.LogSize,
		WritesRefused: h.disk.RefusalLocked() != nil, SaveFailing: disk.Save.Failures > 0, RewriteFailing: disk.Rewrite.Failures > 0,
		LastSave: disk.LastSave, ChangesSinceSave: disk.ChangesSinceSave, CertificateExpiry: expiry,
	}
	if h.history != nil {
		f.HistoryMessages, f.HistoryBytes = h.history.Size()
	}
	for reason := range closeReasons {
		f.ClosedClients[reason.String()] = s.closed[reason]
	}
	for db := range keyspace.Databases {
		f.Keys += h.keys.DB(db).Len()
	}
	for _, m := range h.members() {
		f.Members = append(f.Members, web.Member{
			Name: m.Name, Boot: m.Boot, MeshAddr: m.Addr.String(), ClientAddr: netip.AddrPortFrom(m.Addr.Addr(), m.ClientPort).String(),
			State: string(m.State), Path: m.Path, RoundTripUS: m.RoundTrip.Microseconds(), Lag: m.Lag, Subscriptions: m.Subscriptions, Links: m.Links,
		})
	}
	return f
}

const (
	// rankingSize is the length of the status page's tables.
	rankingSize = 10
	// rankingShare keeps the scans for those tables to this fraction of the
	// time, however many channels there are and however many people watch.
	rankingShare = 200
	keptEvents   = 50
)

// overview is what the node keeps for the status page.
type overview struct {
	web.Details
	staleAt time.Time
}

func (o *overview) record(e gossip.Event) {
	event := web.Event{Time: time.Now(), Event: string(e.Type), Node: e.Node, Reason: string(e.Reason)}
	// A new slice, since a response may still be reading the old one.
	o.Events = append([]web.Event{event}, o.Events[:min(len(o.Events), keptEvents-1)]...)
}

func (h webHost) Details() web.Details {
	h.mesh.Lock()
	defer h.mesh.Unlock()
	if began := time.Now(); began.After(h.overview.staleAt) {
		h.overview.Channels, h.overview.Slowest = h.busiestChannels(), h.slowestSubscribers()
		h.overview.staleAt = began.Add(rankingShare * time.Since(began))
	}
	return h.overview.Details
}

func (n *Node) busiestChannels() (top []web.Channel) {
	for kind, label := range [...]string{gossip.Channel: "channel", gossip.Shard: "shard", gossip.Pattern: "pattern"} {
		for name := range n.clusterTopics(gossip.Kind(kind)) {
			subscribers := n.clusterSubscribers(gossip.Kind(kind), []byte(name))
			top = rank(top, web.Channel{Name: name, Kind: label, Subscribers: subscribers}, func(a, b web.Channel) bool {
				return a.Subscribers > b.Subscribers || a.Subscribers == b.Subscribers && a.Name < b.Name
			})
		}
	}
	return top
}

func (n *Node) slowestSubscribers() (top []web.Laggard) {
	for _, c := range n.clients {
		if pending := c.out.Pending(); pending > 0 && c.subscribed() {
			top = rank(top, web.Laggard{ID: c.id, Addr: c.socket.RemoteAddr().String(), Name: c.name, PendingBytes: pending},
				func(a, b web.Laggard) bool { return a.PendingBytes > b.PendingBytes })
		}
	}
	return top
}

// rank inserts an item in a sorted list that it holds to rankingSize.
func rank[T any](top []T, item T, before func(a, b T) bool) []T {
	place := len(top)
	for place > 0 && before(item, top[place-1]) {
		place--
	}
	if place == rankingSize {
		return top
	}
	return slices.Insert(top[:min(len(top), rankingSize-1)], place, item)
}
